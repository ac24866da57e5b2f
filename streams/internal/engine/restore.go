package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/internal/kafka/offsetmeta"
	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// restore brings the stores up to the present end of their changelogs, and calls reached. If
// that returns true, it goes on following them until ctx ends. epoch is that of the last
// owner to commit, or 0 if that is not known.
func (r *replica) restore(ctx context.Context, from *restorer, epoch int64, reached func() (follow bool)) error {
	if err := r.openStores(); err != nil {
		return err
	}
	r.replayed = 0
	replays := make([]*replay, len(r.stores))
	for i, part := range r.stores {
		// The end counts open transactions, which may be a former owner's last commit.
		tp := r.changelog(part)
		log, err := r.topics.logRange(ctx, tp, false)
		if err != nil {
			return err
		}
		// A log that has lost all its records has nothing that a store which was up to date lacks.
		if cp := part.Checkpoint(); cp.TopicID == log.TopicID && cp.Offset > 0 && log.Start == log.End && log.End-cp.Offset == markers(r.cfg.ExactlyOnce) {
			cp.Offset = log.End
			if err := part.Advance(cp, true); err != nil {
				return storeError(part, err)
			}
		}
		part.log = log
		why := r.stale(ctx, part, log)
		if why != "" || part.Checkpoint().Offset == 0 {
			if err := r.checkRebuild(ctx, part, log); err != nil {
				return err
			}
		}
		if why != "" {
			if err := r.wipe(part, why); err != nil {
				return err
			}
		}
		cp := part.Checkpoint()
		if cp.Offset == 0 {
			cp = state.Checkpoint{TopicID: log.TopicID, Offset: log.Start, Current: r.cfg.Now()}
			if part.spec.Expires && log.Start > 0 {
				part.BeginPartialRebuild()
			}
		}
		if err := part.Advance(cp, cp.Offset >= log.End); err != nil {
			return storeError(part, err)
		}
		replays[i] = &replay{tp: tp, from: cp.Offset, end: log.End, apply: r.applier(part, log.End, epoch)}
	}
	err := from.read(ctx, replays, func() (follow bool) {
		r.current.Store(true)
		return reached()
	})
	if errors.Is(err, kerr.OffsetOutOfRange) {
		r.unavailable()
		return errors.Join(err, r.wipeAll(ctx, "a changelog no longer has the offset to read"))
	}
	return err
}

func (r *replica) changelog(part *store) graph.TopicPartition {
	return graph.TopicPartition{Topic: part.spec.Changelog, Partition: r.id.Partition}
}

// wipeAll empties the stores, if all can be rebuilt.
func (r *replica) wipeAll(ctx context.Context, why string) (err error) {
	for _, part := range r.stores {
		// After a passing failure here, the stores must be wiped all the same.
		log, err := r.topics.logRange(ctx, r.changelog(part), false)
		if err == nil {
			err = r.checkRebuild(ctx, part, log)
		}
		if admin.IsFatal(err) {
			return err
		}
	}
	for _, part := range r.stores {
		err = errors.Join(err, r.wipe(part, why))
	}
	return err
}

// checkRebuild fails if a replay of all of log is known not to give the committed
// state. It comes before a wipe, since the local store may be the last copy.
func (r *replica) checkRebuild(ctx context.Context, part *store, log admin.LogRange) error {
	topic := part.spec.Changelog
	if cp := part.Checkpoint(); cp.Offset > 0 && log.End == 0 && admin.Recreated(cp.TopicID, log.TopicID) {
		unrecorded, err := r.hasOffsetsWithoutMetadata(ctx)
		if unrecorded {
			return admin.Lost(r.topics.plan, topic, "was deleted")
		}
		return err
	}
	// An earlier release let old windows expire from their changelog. See mend.
	if log.Start == 0 || part.spec.Expires {
		return nil
	}
	settings, err := r.admin.Settings(ctx, topic)
	if settings[topic].Expires() {
		what := fmt.Sprintf("has cleanup.policy=%s, and partition %d has lost its first %d offsets", settings[topic].CleanupPolicy(), r.id.Partition, log.Start)
		return admin.Lost(r.topics.plan, topic, what)
	}
	if err == nil && settings[topic] == nil {
		r.cfg.Logger.Warn("streams: a changelog has lost its first offsets; unless it is compacted, state is lost", "partition", r.changelog(part), "start", log.Start)
	}
	return err
}

// hasOffsetsWithoutMetadata reports whether the task has read some input under the
// first release, which did not name its changelogs. Only a local store can then tell
// that one was deleted. A reset leaves metadata, or no offset past the start.
func (r *replica) hasOffsetsWithoutMetadata(ctx context.Context) (bool, error) {
	for _, in := range r.sub.Inputs {
		tp := graph.TopicPartition{Topic: in.Topic, Partition: r.id.Partition}
		committed, metadata, err := r.admin.Committed(ctx, r.cfg.ApplicationID, tp)
		if err != nil {
			return false, err
		}
		log, err := r.topics.logRange(ctx, tp, true)
		if err != nil {
			return false, err
		}
		// A repartition topic is purged up to its offset, and a reset deletes it.
		_, ok := offsetmeta.Decode(metadata)
		if !ok && (committed > log.Start || committed > 0 && in.Writer != nil) {
			return true, nil
		}
	}
	return false, nil
}

// stale returns why replaying the end of log would not give the right state, or "".
func (r *replica) stale(ctx context.Context, part *store, log admin.LogRange) string {
	switch cp := part.Checkpoint(); {
	case cp.Offset == 0:
		return ""
	case cp.TopicID != log.TopicID:
		return "its changelog was recreated"
	case cp.Offset < log.Start || cp.Offset > log.End:
		return "its changelog no longer has the offset of its checkpoint"
	// The last offset may be the marker of the store's own last transaction.
	case cp.Offset < log.End-markers(r.cfg.ExactlyOnce) && r.cfg.Now().Sub(cp.Current) > r.tombstoneRetention(ctx, part):
		return "deletions that it has not seen may have been compacted away"
	default:
		return ""
	}
}

func (r *replica) tombstoneRetention(ctx context.Context, part *store) time.Duration {
	settings, _ := r.admin.Settings(ctx, part.spec.Changelog) // with none, it is Kafka's default
	return settings[part.spec.Changelog].TombstoneRetention()
}

// markers is how many offsets a commit takes in a log after its last record.
func markers(exactlyOnce bool) int64 {
	if exactlyOnce {
		return 1
	}
	return 0
}

// applier returns a function that replays a changelog into part.
func (r *replica) applier(part *store, end, committedEpoch int64) func([]*kgo.Record, int64) error {
	return func(records []*kgo.Record, next int64) error {
		var n int64
		cp := part.Checkpoint()
		for _, rec := range records {
			switch epoch := epochOf(rec); {
			case !isChange(rec), part.spec.Expires && state.IsOutdatedCoverage(rec.Key, rec.Value, part.log.Start):
			case isLate(epoch, cp.Epoch, committedEpoch):
				if len(part.overwritten) == 0 {
					// Until the record is overwritten, a restart must come upon it again.
					before := cp
					before.Offset = rec.Offset
					part.SaveCheckpointAs(&before)
					part.overwritten = map[string]bool{}
				}
				part.overwritten[string(rec.Key)] = true
			default:
				cp.Epoch = max(cp.Epoch, epoch)
				delete(part.overwritten, string(rec.Key))
				part.Replay(rec.Key, rec.Value)
				n++
			}
		}
		if len(part.overwritten) == 0 {
			part.SaveCheckpointAs(nil)
		}
		r.replayed += n
		r.cfg.Counters.Add(task.Stats{Restored: n})
		cp.Offset = next
		if cp.Offset >= end {
			cp.Current = r.cfg.Now()
		}
		return storeError(part, part.Advance(cp, cp.Offset >= end))
	}
}
