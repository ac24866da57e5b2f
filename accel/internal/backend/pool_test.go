package backend

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
)

func TestValuesAreExclusiveAndFewStayIdle(t *testing.T) {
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
