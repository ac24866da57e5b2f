package engine

import (
	"context"
	"sync"
	"time"
)

const (
	// commitTimeout is how long a commit may wait for brokers or a rebalance
	// before its work is rolled back and done again.
	commitTimeout = time.Minute
	// stopTimeout is how long the last commit may take, and leaveTimeout what follows it.
	stopTimeout  = 20 * time.Second
	leaveTimeout = 5 * time.Second
)

// A lifecycle tells an instance's goroutines when to stop, and keeps the reason.
type lifecycle struct {
	// ctx ends when work is to stop, and io when the last commit is given up.
	ctx, io          context.Context
	cancel, cancelIO context.CancelFunc

	// failed is closed with the first error.
	failed chan struct{}

	mu  sync.Mutex
	err error
	// stuckErr names a function that has not returned in time.
	stuckErr error
}

func newLifecycle(ctx context.Context) *lifecycle {
	l := &lifecycle{failed: make(chan struct{})}
	l.ctx, l.cancel = context.WithCancel(ctx)
	l.io, l.cancelIO = context.WithCancel(context.WithoutCancel(ctx))
	return l
}

// fail stops the application. The first error is Run's.
func (l *lifecycle) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = err
		close(l.failed)
	}
	l.cancel()
}

func (l *lifecycle) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// giveUp stops the engine for a function that is stuck. That is no failure, since
// the function may yet return.
func (l *lifecycle) giveUp(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stuckErr = err
	l.cancel()
}

func (l *lifecycle) stuck() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stuckErr
}
