package producer

import (
	"context"
	"fmt"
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
	expiry        expiry // for promises alone
}

func (s *sender) send(ctx context.Context, h *Handle) {
	h.size = recordSize(&h.record)
	now := time.Now()
	var err error
	if h.ticket, err = s.admit(ctx, h, now); err != nil {
		h.finish(err)
		return
	}
	if h.record.Timestamp.IsZero() {
		h.record.Timestamp = now
	}
	h.values.Context = ctx
	h.record.Context = &h.values
	s.client.Produce(h.ticket.deadline, &h.record, h.promise)
}

func (s *sender) admit(ctx context.Context, h *Handle, now time.Time) (ticket, error) {
	if err := ctx.Err(); err != nil {
		return ticket{}, fmt.Errorf("producer: the record was not sent: %w", err)
	}
	if h.size > s.buffer.maxBytes {
		return ticket{}, fmt.Errorf("producer: a record of %d bytes for %s is larger than the buffer of %d (buffer.memory): %w",
			h.size, h.record.Topic, s.buffer.maxBytes, kerr.MessageTooLarge)
	}
	t, err := s.buffer.tryAdd(h.size, now)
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
	return s.buffer.add(ctx, h.size, s.stopLingering)
}

// stopLingering sends the batches that are waiting for more records.
func (s *sender) stopLingering() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	_ = s.client.Flush(ended) // it starts the sends, and fails only to wait for them
}

// promise is called by the client, for one record at a time.
func (h *Handle) promise(r *kgo.Record, err error) {
	s := h.sender
	if err != nil {
		err = s.explain(r, err, h.ticket.deadline.Err() != nil)
	} else {
		s.expiry = expiry{}
	}
	h.finish(err)
	s.buffer.remove(h.ticket.serial, h.size)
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
