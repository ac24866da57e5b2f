package codec

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	failuresToOpen = 5
	firstPause     = time.Second
	longestPause   = time.Minute
)

// A breaker is a provider's circuit breaker. It opens when the provider keeps
// failing on good input, and then lets one trial batch through after each pause.
// While the provider works, it costs two atomic loads a batch.
type breaker struct {
	logger   *slog.Logger
	failures atomic.Int32 // in a row, up to failuresToOpen

	retryAt atomic.Pointer[time.Time] // nil unless open

	mu    sync.Mutex // orders failures and recoveries
	pause time.Duration
}

func (b *breaker) isOpen() bool { return b.retryAt.Load() != nil }

// allows reports whether the provider should get the next batch.
func (b *breaker) allows() bool {
	at := b.retryAt.Load()
	if at == nil {
		return true
	}
	if time.Now().Before(*at) {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.retryAt.Load() != at {
		return false // another goroutine has taken this trial
	}
	b.pause = min(2*b.pause, longestPause)
	b.retryAt.Store(new(time.Now().Add(b.pause)))
	return true
}

// inconclusive allows another trial at once: the last batch was declined or
// corrupt, so it did not show whether the provider works.
func (b *breaker) inconclusive() {
	if !b.isOpen() {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isOpen() {
		b.pause = max(b.pause/2, firstPause)
		b.retryAt.Store(new(time.Now()))
	}
}

func (b *breaker) succeeded() {
	if b.failures.Load() == 0 {
		return
	}
	b.mu.Lock()
	b.failures.Store(0)
	recovered := b.retryAt.Swap(nil) != nil
	b.mu.Unlock()
	if recovered {
		b.logger.Info("kpress: a rested provider works again")
	}
}

func (b *breaker) failed(cause error) {
	b.mu.Lock()
	opens := !b.isOpen() && b.failures.Add(1) == failuresToOpen
	if opens {
		b.pause = firstPause
		b.retryAt.Store(new(time.Now().Add(b.pause)))
	}
	b.mu.Unlock()
	if opens {
		b.logger.Warn("kpress: a provider keeps failing; its batches go to the next one until it recovers", "error", cause)
	}
}
