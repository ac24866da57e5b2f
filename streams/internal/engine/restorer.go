package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/graph"
)

// A restorer reads changelogs for one thread's tasks, in a goroutine of its own
// so that the tasks which are running need not wait.
type restorer struct {
	poller
	admin   admin.Client
	replays map[graph.TopicPartition]*replay
}

// A replay is a request to read one partition.
type replay struct {
	tp        graph.TopicPartition
	from, end int64
	// apply is given the records, if any, that come before the offset next.
	apply func(records []*kgo.Record, next int64) error

	reached bool
	// checked is where the replay was at the last look for a stall.
	checked  int64
	position *position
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
	for _, p := range replays {
		p.position = r.cfg.Counters.track(p.tp, true, p.from, p.end)
		defer r.cfg.Counters.untrack(p.tp)
	}
	r.mailbox.call(func() {
		for _, p := range replays {
			r.replays[p.tp], p.checked = p, p.from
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
	stall := time.NewTicker(time.Second)
	defer stall.Stop()
	for {
		if behind == 0 {
			stall.Stop()
			slow.Stop()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-stall.C:
			r.skipGaps(ctx, replays)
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

// skipGaps ends the replays that wait for offsets which have no record.
func (r *restorer) skipGaps(ctx context.Context, replays []*replay) {
	stalled := map[*replay]int64{}
	r.mailbox.call(func() {
		for _, p := range replays {
			if !p.reached && p.from == p.checked {
				stalled[p] = p.from
			}
			p.checked = p.from
		}
	})
	for p, from := range stalled {
		if r.admin.IsGap(ctx, p.tp, from, p.end) {
			r.mailbox.call(func() {
				if r.replays[p.tp] == p && p.from == from {
					r.advance(p, nil, p.end)
				}
			})
		}
	}
}

func (r *restorer) advance(p *replay, records []*kgo.Record, next int64) {
	p.from = next
	p.position.next.Store(next)
	if err := p.apply(records, next); err != nil {
		r.fail(p, err)
	} else if !p.reached && next >= p.end {
		p.reached = true
		p.events <- nil
	}
}

func (r *restorer) fail(p *replay, err error) {
	r.drop(p)
	p.events <- err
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
			if p, n := r.replays[tp], len(fetched.Records); p != nil && n > 0 {
				p.position.sawEnd(fetched.LastStableOffset)
				r.advance(p, fetched.Records, fetched.Records[n-1].Offset+1)
			}
			// A log that was cut short no longer matches the store.
			_, lost := errors.AsType[*kgo.ErrDataLoss](fetched.Err)
			if p := r.replays[tp]; p != nil && (lost || errors.Is(fetched.Err, kerr.OffsetOutOfRange)) {
				r.fail(p, fmt.Errorf("reading %v: %w", tp, kerr.OffsetOutOfRange))
			}
		})
	}
}

func isChange(r *kgo.Record) bool { return !r.Attrs.IsControl() && r.Key != nil }
