package producer

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
)

// A sender is the part of a Producer that does not depend on its types.
type sender struct {
	client        *kgo.Client
	codecs        *codec.Set
	buffer        *buffer
	maxBlock      *time.Duration // nil for no limit
	noAcks        bool
	connections   *connections
	continuations *dispatcher
	disconnect    sync.Once

	// expired holds the error of each partition's last overdue record, until a
	// record succeeds there. The client gives an overdue record the error of its
	// last try, and then the same to the records behind it. Only answered uses it.
	expired map[Target]error
}

// send hands h's record to the client, unless it returns an error.
func (s *sender) send(ctx context.Context, h *Handle) error {
	r := &h.record
	size, now := recordSize(r), time.Now()
	if limit := min(s.buffer.maxBytes, math.MaxInt32); size > limit {
		return fmt.Errorf("producer: a record of %d bytes for %s is larger than the buffer's %d (buffer.memory): %w",
			size, r.Topic, limit, kerr.MessageTooLarge)
	}
	t, err := s.admit(ctx, size, now)
	if err != nil {
		return err
	}
	if r.Timestamp.IsZero() {
		r.Timestamp = now
	}
	r.Context, h.serial, h.size = &h.values, t.serial, int32(size)
	s.client.Produce(t.deadline, r, answered)
	return nil
}

// answered is called by the client, for one record at a time.
func answered(r *kgo.Record, err error) {
	h := handleOf(r)
	s := h.sender
	if err != nil {
		err = s.explain(r, err, s.buffer.isOverdue(h.serial))
	} else if len(s.expired) > 0 {
		delete(s.expired, targetOf(r))
	}
	h.finish(err)
	s.buffer.remove(h.serial, int64(h.size))
}

// admit finds room in the buffer.
func (s *sender) admit(ctx context.Context, size int64, now time.Time) (ticket, error) {
	if err := ctx.Err(); err != nil {
		return ticket{}, fmt.Errorf("producer: the record was not sent: %w", err)
	}
	t, err := s.buffer.tryAdd(size, now)
	if t.deadline != nil || err != nil {
		return t, err
	}
	if s.maxBlock != nil {
		if *s.maxBlock <= 0 {
			return ticket{}, ErrBufferFull
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, *s.maxBlock)
		defer cancel()
	}
	return s.buffer.add(ctx, size, s.stopLingering)
}

// stopLingering sends the batches that are waiting for more records.
func (s *sender) stopLingering() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.client.Flush(ended) // it starts the sends, and fails only to wait for them
}

func (s *sender) flush(ctx context.Context) error {
	// The client's own Flush also waits for later sends, so it may never return.
	flushed, stop := context.WithCancel(ctx)
	defer stop()
	w := s.buffer.watch(stop)
	for flushed.Err() == nil {
		if s.client.Flush(flushed) == nil {
			// A concurrent Send may have its ticket but not yet be in the client.
			select {
			case <-flushed.Done():
			case <-time.After(time.Millisecond):
			}
		}
	}
	if left := s.buffer.unwatch(w); left > 0 {
		return fmt.Errorf("producer: records left unacknowledged: %d%s: %w", left, s.connections.trouble(), ctx.Err())
	}
	return nil
}

func (s *sender) close(ctx context.Context) error {
	s.buffer.close()
	err := s.flush(ctx)
	s.disconnect.Do(s.client.Close)

	// The client fails what is left, but from another goroutine.
	failed := make(chan struct{})
	w := s.buffer.watch(func() { close(failed) })
	<-failed
	s.buffer.unwatch(w)

	if err != nil {
		return err
	}
	return s.continuations.wait(ctx)
}

// recordSize is what r counts for in the buffer.
func recordSize(r *kgo.Record) int64 {
	size := int64(len(r.Key)) + int64(len(r.Value))
	for _, h := range r.Headers {
		size += int64(len(h.Key)) + int64(len(h.Value))
	}
	return size
}
