package backend

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/kpress-go/kpress/internal/cpu"
)

// A Pool holds up to GOMAXPROCS+1 idle values and frees the rest at once. It
// takes no lock. Declare one for the whole process, so that a dropped Codec
// leaves nothing behind.
//
// A sync.Pool does not suit native contexts: it drops values without telling
// anyone, and only when the collector runs, which memory held by C never prompts.
type Pool[T any] struct {
	New  func() (*T, error)
	Free func(*T)

	once  sync.Once
	slots []slot[T]
}

type slot[T any] struct {
	value atomic.Pointer[T]
	_     [56]byte // a cache line each
}

func (p *Pool[T]) allocate() { p.slots = make([]slot[T], runtime.GOMAXPROCS(0)+1) }

// Get returns an idle value, or else a new one.
func (p *Pool[T]) Get() (*T, error) {
	p.once.Do(p.allocate)
	i := cpu.Stripe(len(p.slots))
	for range p.slots {
		if s := &p.slots[i].value; s.Load() != nil {
			if v := s.Swap(nil); v != nil {
				return v, nil
			}
		}
		i = p.next(i)
	}
	return p.New()
}

// Put takes back a value that Get returned.
func (p *Pool[T]) Put(v *T) {
	i := cpu.Stripe(len(p.slots))
	for range p.slots {
		if p.slots[i].value.CompareAndSwap(nil, v) {
			return
		}
		i = p.next(i)
	}
	p.Free(v)
}

func (p *Pool[T]) next(i int) int {
	if i+1 == len(p.slots) {
		return 0
	}
	return i + 1
}
