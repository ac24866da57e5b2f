package engine

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/group"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// restore brings the stores up to the present end of their changelogs. For a
// standby it goes on following them until ctx ends.
func (r *runner) restore(ctx context.Context, role group.Role) error {
	if err := r.openStores(); err != nil {
		return err
	}
	r.replayed = 0
	replays := make([]*replay, len(r.stores))
	for i, part := range r.stores {
		// The end counts open transactions, which may be a former owner's last commit.
		tp := graph.TopicPartition{Topic: part.spec.Changelog, Partition: r.id.Partition}
		log, err := r.admin.LogRange(ctx, tp, false)
		if err != nil {
			return err
		}
		cp := part.Checkpoint()
		if why := r.stale(ctx, part, log); why != "" {
			if err := r.wipe(part, why); err != nil {
				return err
			}
			cp = state.Checkpoint{}
		}
		if cp.Offset == 0 {
			cp = state.Checkpoint{TopicID: log.TopicID, Offset: log.Start, Current: r.cfg.Now()}
		}
		if err := part.Advance(cp, cp.Offset >= log.End); err != nil {
			return storeError(part, err)
		}
		replays[i] = &replay{tp: tp, from: cp.Offset, end: log.End, apply: r.applier(part, log.End)}
	}
	err := r.threads[role.Thread].restorer.read(ctx, replays, func() (follow bool) {
		r.current.Store(true)
		if role.Kind == group.Standby {
			r.setServing(group.Standby)
			r.member.CaughtUp()
		}
		return role.Kind == group.Standby
	})
	if errors.Is(err, kerr.OffsetOutOfRange) {
		r.setServing(group.Unassigned)
		for _, part := range r.stores {
			err = errors.Join(err, r.wipe(part, "a changelog no longer has the offset to read"))
		}
	}
	return err
}

// stale returns why replaying the end of log would not give the right state, or "".
func (r *runner) stale(ctx context.Context, part *store, log admin.LogRange) string {
	switch cp := part.Checkpoint(); {
	case cp.Offset == 0:
		return ""
	case cp.TopicID != log.TopicID:
		return "its changelog was recreated"
	case cp.Offset < log.Start || cp.Offset > log.End:
		return "its changelog no longer has the offset of its checkpoint"
	// The last offset may be the marker of the store's own last transaction.
	case cp.Offset < log.End-markers(r.cfg.ExactlyOnce) && r.cfg.Now().Sub(cp.Current) > r.admin.TombstoneRetention(ctx, part.spec.Changelog):
		return "deletions that it has not seen may have been compacted away"
	default:
		return ""
	}
}

// markers is how many offsets a commit takes in a log after its last record.
func markers(exactlyOnce bool) int64 {
	if exactlyOnce {
		return 1
	}
	return 0
}

// applier returns a function that replays a changelog into part.
func (r *runner) applier(part *store, end int64) func([]*kgo.Record) error {
	return func(records []*kgo.Record) error {
		var n int64
		for _, rec := range records {
			if isChange(rec) {
				part.Replay(rec.Key, rec.Value)
				n++
			}
		}
		r.replayed += n
		r.cfg.Counters.Add(task.Stats{Restored: n})
		cp := part.Checkpoint()
		cp.Offset = records[len(records)-1].Offset + 1
		if cp.Offset >= end {
			cp.Current = r.cfg.Now()
		}
		return storeError(part, part.Advance(cp, cp.Offset >= end))
	}
}
