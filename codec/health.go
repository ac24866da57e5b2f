package codec

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	failuresBeforeRest = 5
	firstRest          = time.Second
	longestRest        = time.Minute
)

// health rests a provider that keeps failing on good input, and lets one batch
// through after each rest to see whether it has recovered. While the provider
// works it costs one atomic load.
type health struct {
	logger   *slog.Logger
	failures atomic.Int32 // in a row, up to failuresBeforeRest

	retryAt atomic.Pointer[time.Time] // nil unless resting

	mu   sync.Mutex // orders failures and recoveries
	rest time.Duration
}

func (h *health) resting() bool { return h.retryAt.Load() != nil }

// ready reports whether the provider should get the next batch.
func (h *health) ready() bool {
	at := h.retryAt.Load()
	if at == nil {
		return true
	}
	if time.Now().Before(*at) {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.retryAt.Load() != at {
		return false
	}
	h.rest = min(2*h.rest, longestRest)
	h.retryAt.Store(new(time.Now().Add(h.rest)))
	return true
}

// inconclusive keeps a retry open when its batch said nothing of the provider.
func (h *health) inconclusive() {
	if !h.resting() {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.resting() {
		h.rest = max(h.rest/2, firstRest)
		h.retryAt.Store(new(time.Now()))
	}
}

func (h *health) succeeded() {
	if h.failures.Load() == 0 {
		return
	}
	h.mu.Lock()
	h.failures.Store(0)
	recovered := h.retryAt.Swap(nil) != nil
	h.mu.Unlock()
	if recovered {
		h.logger.Info("kpress: a rested provider works again")
	}
}

func (h *health) failed(cause error) {
	h.mu.Lock()
	rest := !h.resting() && h.failures.Add(1) == failuresBeforeRest
	if rest {
		h.rest = firstRest
		h.retryAt.Store(new(time.Now().Add(h.rest)))
	}
	h.mu.Unlock()
	if rest {
		h.logger.Warn("kpress: a provider keeps failing; its batches go to the next one until it recovers", "error", cause)
	}
}
