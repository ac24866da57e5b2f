package producer

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
)

// A dispatcher runs continuations away from the client's goroutines. Each
// partition has a queue, and a goroutine for as long as that has work.
type dispatcher struct {
	logger *slog.Logger

	mu     sync.Mutex
	queues map[topicPartition]*queue
	idle   chan struct{} // if not nil, closed when queues is next empty
}

type topicPartition struct {
	topic     string
	partition int32
}

type queue struct{ calls []call }

type call struct {
	handle *Handle
	fn     func(Result, error)
}

func newDispatcher(logger *slog.Logger) *dispatcher {
	return &dispatcher{logger: logger, queues: map[topicPartition]*queue{}}
}

// run queues fn for h, which is done. It never blocks.
func (d *dispatcher) run(h *Handle, fn func(Result, error)) {
	key := topicPartition{h.record.Topic, h.record.Partition}
	d.mu.Lock()
	defer d.mu.Unlock()
	q := d.queues[key]
	if q == nil {
		q = new(queue)
		d.queues[key] = q
		go d.drain(key, q, nil)
	}
	q.calls = append(q.calls, call{h, fn})
}

// drain makes the calls given, and then those of q until there are none.
func (d *dispatcher) drain(key topicPartition, q *queue, calls []call) {
	drained := false
	defer func() {
		if drained {
			return
		}
		// A call has panicked or called runtime.Goexit.
		if p := recover(); p != nil {
			d.logger.Error("producer: a continuation panicked",
				"topic", key.topic, "partition", key.partition, "panic", p, "stack", string(debug.Stack()))
		}
		go d.drain(key, q, calls[1:])
	}()
	for {
		for ; len(calls) > 0; calls = calls[1:] {
			h := calls[0].handle
			calls[0].fn(h.result(), h.err)
		}
		if calls = d.take(key, q); calls == nil {
			drained = true
			return
		}
	}
}

// take empties q, or retires it if it is empty.
func (d *dispatcher) take(key topicPartition, q *queue) []call {
	d.mu.Lock()
	defer d.mu.Unlock()
	calls := q.calls
	q.calls = nil
	if calls == nil {
		delete(d.queues, key)
		if len(d.queues) == 0 && d.idle != nil {
			close(d.idle)
			d.idle = nil
		}
	}
	return calls
}

// wait returns once no continuation is queued or running.
func (d *dispatcher) wait(ctx context.Context) error {
	d.mu.Lock()
	if len(d.queues) == 0 {
		d.mu.Unlock()
		return nil
	}
	if d.idle == nil {
		d.idle = make(chan struct{})
	}
	idle := d.idle
	d.mu.Unlock()

	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("producer: continuations are still running: %w", ctx.Err())
	}
}
