package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// mend is called when an active task has been restored. It has the next commit write what a
// changelog lacks and its store has, and fails if both are known to lack something.
func (r *replica) mend(ctx context.Context, t *task.Task) error {
	for _, part := range r.stores {
		var err error
		if part.log.Start > 0 && part.log.Start == part.log.End { // the store is the last copy
			err = part.RewriteRange(state.Range{})
		}
		for key := range part.overwritten {
			err = errors.Join(err, part.Rewrite([]byte(key)))
		}
		if err != nil {
			return storeError(part, err)
		}
		if part.spec.Expires && part.log.Start > 0 {
			if err := r.mendWindows(ctx, t, part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *replica) mendWindows(ctx context.Context, t *task.Task, part *store) error {
	topic := part.spec.Changelog
	lost := fmt.Sprintf("has lost the first %d offsets of partition %d", part.log.Start, r.id.Partition)
	// A store of windows writes its note with its first entry, and never deletes it.
	if note, err := part.Get(state.NoteKey); err != nil {
		return storeError(part, err)
	} else if note == nil {
		return admin.Lost(r.topics.plan, topic, lost)
	}
	coverage, err := part.Coverage(part.log.Start)
	if coverage.Whole || err != nil {
		return storeError(part, err)
	}
	settings, err := r.admin.Settings(ctx, topic)
	retention := settings[topic].Retention()
	if err != nil || retention == admin.Forever {
		return err
	}
	ok, err := t.MendWindows(part.spec, task.CutLog{Start: part.log.Start, End: part.log.End, Retention: retention, Coverage: coverage})
	if !ok {
		return admin.MayHaveLost(r.topics.plan, topic, lost)
	}
	return storeError(part, err)
}

// errForeignWrites reports records in a task's changelog that it did not write.
var errForeignWrites = errors.New("a former owner wrote to the changelog")

// reassert mends the changelogs after errForeignWrites. A restore passes over a
// former owner's late writes, but compaction would keep them. So every key written since the checkpoint is
// written again with its value here.
func (r *replica) reassert(ctx context.Context, from *restorer) error {
	r.cfg.Logger.Warn("streams: overwriting a former owner's late writes", "task", r.id.String())
	var replays []*replay
	for _, part := range r.stores {
		tp := r.changelog(part)
		log, err := r.topics.logRange(ctx, tp, false)
		if err != nil {
			return err
		}
		cp := part.Checkpoint()
		replays = append(replays, &replay{tp: tp, from: cp.Offset, end: log.End, apply: func(records []*kgo.Record, next int64) error {
			for _, rec := range records {
				if !isChange(rec) {
					continue
				}
				if err := part.Rewrite(rec.Key); err != nil {
					return storeError(part, err)
				}
			}
			part.seen = next
			return nil
		}})
	}
	return from.read(ctx, replays, func() bool { return false })
}
