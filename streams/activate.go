package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// runActive restores the task and lends it to its thread, until ctx ends or the
// thread gives it back.
func (t *task) runActive(ctx context.Context, d duty) error {
	if !t.member.hold(t.id, d) {
		<-ctx.Done()
		return nil
	}
	defer t.member.release(t.id)

	// Offsets come first. Once they are stable no former owner can commit, so the
	// changelogs then hold all the state that goes with them.
	inputs := make([]*input, len(t.sub.inputs))
	for i, in := range t.sub.inputs {
		var err error
		if inputs[i], err = t.locate(ctx, d, in); err != nil {
			return err
		}
	}
	began := time.Now()
	if err := t.restore(ctx, d); err != nil {
		return err
	}
	if len(t.stores) > 0 {
		t.logger.Info("streams: restored", "task", taskID(t.id), "records", t.replayed, "took", time.Since(began).Round(time.Millisecond))
	}
	a := &activeTask{
		pipeline: newPipeline(&builder{settings: t.settings}, t.sub, taskID(t.id), t.stores),
		session:  d.session,
		inputs:   inputs,
	}
	a.run = t.ctx
	for {
		t.setServing(activeDuty)
		err := t.threads[d.thread].lend(ctx, a)
		if !errors.Is(err, errForeignWrites) {
			return err
		}
		if err := t.reassert(ctx, d); err != nil {
			return err
		}
	}
}

// locate finds where to go on reading an input.
func (t *task) locate(ctx context.Context, d duty, planned plannedInput) (*input, error) {
	tp := TopicPartition{planned.topic, t.id.Partition}
	committed, err := t.admin.committed(ctx, t.applicationID, tp)
	if err != nil {
		return nil, err
	}
	log, err := t.admin.logRange(ctx, tp, true)
	if err != nil {
		return nil, err
	}
	in := &input{plannedInput: planned, tp: tp, topicID: log.topicID, position: committed, committed: committed, end: log.end}
	end := log.end
	if committed > end { // as it may be, behind an open transaction
		if end, err = t.admin.listOffset(ctx, tp, latest, false); err != nil {
			return nil, err
		}
	}
	if committed >= log.start && committed <= end {
		return in, nil
	}
	reset := t.offsetReset
	if planned.writer != nil || planned.table {
		reset = "earliest" // all of it is needed
	}
	if reset == "none" {
		return nil, fatal(fmt.Errorf("%v has no usable committed offset, and auto.offset.reset is none", tp))
	}
	if committed >= 0 {
		t.logger.Warn("streams: the committed offset is no longer in the log, so records were lost",
			"partition", tp, "committed", committed, "start", log.start, "end", end)
	}
	if reset != "latest" {
		in.position, in.committed = log.start, log.start
		return in, nil
	}
	// Without a commit, a failure would skip to a later end.
	in.position = log.end
	err = t.member.commitOffsets(ctx, t.admin.client, d.session, []*input{in})
	in.committed = in.position
	return in, err
}

// errForeignWrites reports records in a task's changelog that it did not write.
var errForeignWrites = errors.New("a former owner wrote to the changelog")

// reassert mends the changelogs after errForeignWrites. Without transactions
// nothing stops a write that a paused owner had under way, and its old values
// would win in the next restore. Every key written since the checkpoint is
// written again with its value here.
func (t *task) reassert(ctx context.Context, d duty) error {
	t.logger.Warn("streams: overwriting a former owner's late writes", "task", taskID(t.id))
	var replays []*replay
	for _, part := range t.stores {
		tp := TopicPartition{part.changelog, t.id.Partition}
		log, err := t.admin.logRange(ctx, tp, false)
		if err != nil {
			return err
		}
		cp := part.Checkpoint()
		replays = append(replays, &replay{tp: tp, from: cp.Offset, end: log.end, apply: func(records []*kgo.Record) error {
			for _, r := range records {
				if isChange(r) {
					value, err := part.Get(r.Key)
					if err != nil {
						return storeError(part, err)
					}
					part.Put(r.Key, value, time.Time{})
					part.Mark()
				}
			}
			part.seen = records[len(records)-1].Offset + 1
			return nil
		}})
	}
	return t.threads[d.thread].restorer.read(ctx, replays, func() bool { return false })
}
