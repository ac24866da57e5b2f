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

// send hands f to the client, unless it returns an error.
func (s *sender) send(ctx context.Context, f *flight) (err error) {
	f.size = recordSize(&f.record)
	now := time.Now()
	if f.ticket, err = s.admit(ctx, f, now); err != nil {
		return err
	}
	if f.record.Timestamp.IsZero() {
		f.record.Timestamp = now
	}
	f.record.Context = &f.handle.values
	s.client.Produce(f.ticket.deadline, &f.record, f.promise)
	return nil
}

func (s *sender) admit(ctx context.Context, f *flight, now time.Time) (ticket, error) {
	if err := ctx.Err(); err != nil {
		return ticket{}, fmt.Errorf("producer: the record was not sent: %w", err)
	}
	if f.size > s.buffer.maxBytes {
		return ticket{}, fmt.Errorf("producer: a record of %d bytes for %s is larger than the buffer of %d (buffer.memory): %w",
			f.size, f.record.Topic, s.buffer.maxBytes, kerr.MessageTooLarge)
	}
	t, err := s.buffer.tryAdd(f.size, now)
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
	return s.buffer.add(ctx, f.size, s.stopLingering)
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
