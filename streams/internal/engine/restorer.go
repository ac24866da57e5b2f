package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams/internal/graph"
)

// A restorer reads changelogs for one thread's tasks, in a goroutine of its own
// so that the tasks which are running need not wait.
type restorer struct {
	poller
	replays map[graph.TopicPartition]*replay
}

// A replay is a request to read one partition.
type replay struct {
	tp        graph.TopicPartition
	from, end int64
	apply     func([]*kgo.Record) error

	reached bool
	// events gets nil when the end is reached, and an error if the replay fails.
	events chan<- error
}

// read runs the replays until all have reached their ends, and then calls reached.
// If that returns true, it goes on until ctx ends.
func (r *restorer) read(ctx context.Context, replays []*replay, reached func() (follow bool)) error {
	events := make(chan error, 2*len(replays))
	behind := 0
	for _, p := range replays {
		if p.events, p.reached = events, p.from >= p.end; !p.reached {
			behind++
		}
	}
	if behind == 0 && !reached() {
		return nil
	}
	r.mailbox.call(func() {
		for _, p := range replays {
			r.replays[p.tp] = p
			consumePartition(r.client, p.tp, p.from)
		}
	})
	defer r.mailbox.call(func() {
		for _, p := range replays {
			r.drop(p)
		}
	})
	slow := time.NewTicker(time.Minute)
	defer slow.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-slow.C:
			r.mailbox.call(func() {
				for _, p := range replays {
					if !p.reached {
						r.cfg.Logger.Info("streams: still restoring", "partition", p.tp, "offset", p.from, "end", p.end)
					}
				}
			})
		case err := <-events:
			if behind--; err != nil || behind == 0 && !reached() {
				return err
			}
		}
	}
}

func (r *restorer) drop(p *replay) {
	delete(r.replays, p.tp)
	dropPartition(r.client, p.tp)
}

func (r *restorer) run() {
	defer close(r.mailbox.closed)
	for r.life.ctx.Err() == nil {
		r.mailbox.serve()
		r.poll(func(tp graph.TopicPartition, fetched kgo.FetchPartition) {
			p := r.replays[tp]
			if p == nil {
				return
			}
			var err error
			if len(fetched.Records) > 0 {
				err, p.from = p.apply(fetched.Records), fetched.Records[len(fetched.Records)-1].Offset+1
				if err == nil && !p.reached && p.from >= p.end {
					p.reached = true
					p.events <- nil
				}
			}
			// A log that was cut short no longer matches the store.
			if _, lost := errors.AsType[*kgo.ErrDataLoss](fetched.Err); err == nil && (lost || errors.Is(fetched.Err, kerr.OffsetOutOfRange)) {
				err = fmt.Errorf("reading %v: %w", tp, kerr.OffsetOutOfRange)
			}
			if err != nil {
				r.drop(p)
				p.events <- err
			}
		})
	}
}

func isChange(r *kgo.Record) bool { return !r.Attrs.IsControl() && r.Key != nil }
