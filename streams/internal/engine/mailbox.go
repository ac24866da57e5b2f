package engine

import (
	"context"
	"sync"
	"sync/atomic"
)

// A mailbox lets other goroutines run functions in one that mostly waits in a poll.
type mailbox struct {
	// pending is cheap enough to check for each record.
	pending atomic.Bool
	closed  chan struct{}

	mu        sync.Mutex
	calls     []func()
	interrupt context.CancelFunc
}

func newMailbox() *mailbox { return &mailbox{closed: make(chan struct{})} }

// post queues f.
func (m *mailbox) post(f func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls = append(m.calls, f)
	m.pending.Store(true)
	if m.interrupt != nil {
		m.interrupt()
	}
}

// call returns once f has run, or the owner has stopped.
func (m *mailbox) call(f func()) {
	done := make(chan struct{})
	m.post(func() {
		defer close(done)
		f()
	})
	select {
	case <-done:
	case <-m.closed:
	}
}

// serve runs the queued functions.
func (m *mailbox) serve() {
	m.mu.Lock()
	calls := m.calls
	m.calls = nil
	m.pending.Store(false)
	m.mu.Unlock()
	for _, f := range calls {
		f()
	}
}

// untilPost returns a context that ends when there is something to serve.
func (m *mailbox) untilPost(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.interrupt = cancel; len(m.calls) > 0 {
		cancel()
	}
	return ctx, cancel
}
