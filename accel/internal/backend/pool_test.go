package backend

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestValuesAreExclusiveAndFewStayIdle(t *testing.T) { synctest.Test(t, testExclusive) }

func testExclusive(t *testing.T) {
	var live atomic.Int64
	p := Pool[atomic.Bool]{
		New:  func() (*atomic.Bool, error) { live.Add(1); return new(atomic.Bool), nil },
		Free: func(inUse *atomic.Bool) { live.Add(-1); inUse.Store(true) },
	}
	var wg sync.WaitGroup
	for range 64 {
		wg.Go(func() {
			for range 200 {
				inUse, err := p.Get()
				if err != nil || inUse.Swap(true) {
					t.Errorf("got a value that is in use or freed, error %v", err)
					return
				}
				runtime.Gosched()
				inUse.Store(false)
				p.Put(inUse)
			}
		})
	}
	wg.Wait()
	if n := int(live.Load()); n < 1 || n > runtime.GOMAXPROCS(0)+1 {
		t.Errorf("%d idle values", n)
	}
}

func TestABurstIsGivenBackDuringATrickle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var live atomic.Int64
		p := Pool[int]{
			New:  func() (*int, error) { live.Add(1); return new(int), nil },
			Free: func(*int) { live.Add(-1) },
		}
		use := func(atOnce int) {
			held := make([]*int, atOnce)
			for i := range held {
				held[i], _ = p.Get()
			}
			for _, v := range held {
				p.Put(v)
			}
		}
		for range 2 {
			use(64)
			for range 11 {
				time.Sleep(MaxIdle / 10)
				synctest.Wait()
				use(1)
			}
			if n := live.Load(); n != 1 {
				t.Errorf("%d values serve one caller", n)
			}
			time.Sleep(MaxIdle)
			synctest.Wait()
			if n := live.Load(); n != 0 {
				t.Errorf("%d values outlast all use", n)
			}
		}
	})
}
