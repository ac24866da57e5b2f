package producer

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A Result tells where a record was written.
type Result struct {
	Topic     string
	Partition int32     // -1 if the send failed before one was chosen
	Offset    int64     // -1 if the send failed, or with acks=0
	Timestamp time.Time // the record's own, in whole milliseconds
}

// A Handle is the outcome of one send. It is safe for concurrent use, and may be
// dropped if the outcome is of no interest.
//
// The handles of a partition are done in the order of their sends, except that a
// record that is refused outright, such as an oversized one, fails at once.
type Handle struct {
	record kgo.Record // the client's until the handle is done
	values valuesOnly
	sender *sender
	ticket ticket
	size   int64

	mu        sync.Mutex
	finished  bool
	err       error
	listeners *listeners // apart, to keep small the handles that have none
}

type listeners struct {
	done  chan struct{}
	first func(Result, error)
	more  []func(Result, error)
}

// valuesOnly is context.WithoutCancel without its allocation.
type valuesOnly struct{ context.Context }

func (*valuesOnly) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*valuesOnly) Done() <-chan struct{}       { return nil }
func (*valuesOnly) Err() error                  { return nil }

var closedChannel = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done returns a channel that is closed once the record is acknowledged or has
// failed. [Handle.Wait] then returns at once.
func (h *Handle) Done() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.finished {
		return closedChannel
	}
	l := h.listen()
	if l.done == nil {
		l.done = make(chan struct{})
	}
	return l.done
}

// Wait returns the outcome. If ctx ends first, Wait returns its error, but the
// send goes on and the handle can be waited for again.
func (h *Handle) Wait(ctx context.Context) (Result, error) {
	if !h.await(ctx) {
		return Result{Partition: -1, Offset: -1}, gaveUp(ctx)
	}
	return h.result(), h.err
}

// WaitAll waits until all the handles are done, or ctx ends. If any failed, its
// error says how many and wraps the first of their errors.
func WaitAll(ctx context.Context, handles ...*Handle) error {
	var first error
	failed := 0
	for _, h := range handles {
		if !h.await(ctx) {
			return gaveUp(ctx)
		}
		if h.err != nil {
			if failed++; failed == 1 {
				first = h.err
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("producer: %d of %d records failed; the first: %w", failed, len(handles), first)
	}
	return nil
}

// Then calls fn with the outcome once h is done, and returns h.
//
// Continuations run on other goroutines, one at a time and in order for each
// partition. They may block and may send. A slow one delays only the later
// continuations of its partition, which queue up without limit. A panic in one
// is logged and goes no further.
func (h *Handle) Then(fn func(Result, error)) *Handle {
	if fn == nil {
		return h
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.finished {
		h.sender.continuations.run(h, fn)
	} else if l := h.listen(); l.first == nil {
		l.first = fn
	} else {
		l.more = append(l.more, fn)
	}
	return h
}

func (h *Handle) listen() *listeners {
	if h.listeners == nil {
		h.listeners = new(listeners)
	}
	return h.listeners
}

// await reports whether h is done, which counts for more than the end of ctx.
func (h *Handle) await(ctx context.Context) bool {
	done := h.Done()
	if done == closedChannel {
		return true
	}
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return h.Done() == closedChannel
	}
}

func gaveUp(ctx context.Context) error {
	return fmt.Errorf("producer: stopped waiting, but the send goes on: %w", ctx.Err())
}

func (h *Handle) result() Result {
	r := &h.record
	return Result{r.Topic, r.Partition, r.Offset, r.Timestamp}
}

func (h *Handle) finish(err error) {
	// A handle that is kept must not keep the record's bytes.
	r := &h.record
	r.Key, r.Value, r.Headers = nil, nil, nil
	if err != nil || h.sender.noAcks {
		r.Offset = -1
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.finished, h.err = true, err
	l := h.listeners
	if l == nil {
		return
	}
	h.listeners = nil
	if l.done != nil {
		close(l.done)
	}
	if l.first != nil {
		h.sender.continuations.run(h, l.first)
	}
	for _, fn := range l.more {
		h.sender.continuations.run(h, fn)
	}
}
