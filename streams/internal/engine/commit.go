package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// A changes is what one commit writes to one changelog.
type changes struct {
	task *activeTask
	part *store
	// end is the offset after the last record, once the writer is flushed.
	end int64
}

// offsets returns the positions of inputs, to be committed. No other code decides
// what is committed for a task.
func (a *activeTask) offsets(inputs []*task.Input) []admin.Offset {
	var offsets []admin.Offset
	for _, in := range inputs {
		meta := a.topics.metadata(in.Topic)
		meta.StreamTime = a.StreamTime()
		offsets = append(offsets, admin.Offset{TopicPartition: in.TP, TopicID: meta.TopicID, At: in.Position, Metadata: meta.Encode()})
	}
	return offsets
}

// commit makes the work of all tasks durable, or rolls it all back.
func (th *thread) commit() {
	th.cancelCommit()
	var offsets []admin.Offset
	var changed []*changes
	for _, a := range th.tasks {
		offsets = append(offsets, a.offsets(a.Uncommitted())...)
		for _, part := range a.stores {
			if len(part.Writes()) > 0 {
				changed = append(changed, &changes{task: a, part: part})
			}
		}
	}
	if len(offsets) == 0 && len(changed) == 0 {
		return
	}
	began := th.cfg.Now()
	if err := th.commitToKafka(offsets, changed); err != nil {
		th.rollback(fmt.Errorf("committing: %w", err))
		return
	}

	failed := map[*activeTask]error{}
	for _, c := range changed {
		cp := c.part.Checkpoint()
		if !th.cfg.ExactlyOnce && c.end-max(cp.Offset, c.part.seen) != int64(len(c.part.Writes())) {
			if failed[c.task] == nil {
				failed[c.task] = errForeignWrites
			}
		} else {
			cp.Offset, cp.Current = c.end, th.cfg.Now()
		}
		c.part.seen = 0
		if err := c.part.Commit(cp); err != nil {
			failed[c.task] = storeError(c.part, err)
		}
	}
	for _, a := range th.tasks {
		th.purger.consumed(a.Uncommitted())
		a.Committed()
	}
	th.forgetSlowSteps()
	th.cfg.Counters.addCommit(th.takeUncommitted(), th.cfg.Now().Sub(began))
	for a, why := range failed {
		th.remove(a, why)
	}
}

func (th *thread) commitToKafka(offsets []admin.Offset, changed []*changes) error {
	ctx, cancel := context.WithTimeout(th.life.io, commitTimeout)
	defer cancel()
	w, session := th.writer, th.tasks[0].session
	if w == nil {
		return errors.New("there is no producer")
	}
	// No state may be logged for output that was lost: without a transaction, a
	// processor that drops duplicates would never emit it again.
	if !th.cfg.ExactlyOnce && len(changed) > 0 {
		if err := w.flush(ctx); err != nil {
			return err
		}
		if err := th.member.Confirm(ctx, w.client, session); err != nil {
			return err
		}
	}
	var arena task.Arena
	for _, c := range changed {
		writes := c.part.Writes()
		for i, write := range c.part.InLogOrder() {
			r := arena.NewRecord([]byte(write.Key), nil)
			r.Topic, r.Partition, r.Value, r.Timestamp = c.part.spec.Changelog, c.task.Partition, write.Value, write.Timestamp
			th.timestamps.fit(r)
			if i < len(writes)-1 {
				w.send(r)
			} else {
				w.sendLast(r, &c.end)
			}
		}
	}
	// Only now is it known that every record was accepted: the client would
	// commit a transaction even if one was not.
	if err := w.flush(ctx); err != nil {
		return err
	}
	return w.commit(ctx, th.member, session, offsets)
}
