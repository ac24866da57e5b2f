package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A changes is what one commit writes to one changelog.
type changes struct {
	task *activeTask
	part *storePart
	// end is the offset after the last record, once the writer is flushed.
	end int64
}

// commit makes the work of all tasks durable, or rolls it all back.
func (th *thread) commit() {
	th.cancelCommit()
	var moved []*input
	var changed []*changes
	for _, a := range th.tasks {
		for _, in := range a.inputs {
			if in.moved() {
				moved = append(moved, in)
			}
		}
		for _, part := range a.stores {
			if len(part.Writes()) > 0 {
				changed = append(changed, &changes{task: a, part: part})
			}
		}
	}
	if len(moved) == 0 && len(changed) == 0 {
		return
	}
	if err := th.commitToKafka(moved, changed); err != nil {
		th.rollback(fmt.Errorf("committing: %w", err))
		return
	}

	returned := map[*activeTask]error{}
	for _, c := range changed {
		cp := c.part.Checkpoint()
		if th.guarantee == AtLeastOnce && c.end-max(cp.Offset, c.part.seen) != int64(len(c.part.Writes())) {
			if returned[c.task] == nil {
				returned[c.task] = errForeignWrites
			}
		} else {
			cp.Offset, cp.Current = c.end, time.Now()
		}
		c.part.seen = 0
		if err := c.part.Commit(cp); err != nil {
			returned[c.task] = storeError(c.part, err)
		}
	}
	for _, in := range moved {
		in.committed = in.position
	}
	th.count(th.uncommitted)
	th.uncommitted = Stats{}
	th.consumed(moved)
	for a, why := range returned {
		th.giveBack(a, why)
	}
}

func (th *thread) commitToKafka(moved []*input, changed []*changes) error {
	ctx, cancel := context.WithTimeout(th.io, commitTimeout)
	defer cancel()
	w, session := th.writer, th.tasks[0].session
	if w == nil {
		return errors.New("there is no producer")
	}
	// No state may be logged for output that was lost: without a transaction, a
	// processor that drops duplicates would never emit it again.
	if th.guarantee == AtLeastOnce && len(changed) > 0 {
		if err := w.flush(ctx); err != nil {
			return err
		}
		if err := th.member.confirm(ctx, w.client, session); err != nil {
			return err
		}
	}
	var arena recordArena
	for _, c := range changed {
		writes := c.part.Writes()
		for i, write := range writes {
			r := arena.new([]byte(write.Key), nil)
			r.Topic, r.Partition, r.Value, r.Timestamp = c.part.changelog, c.task.task.Partition, write.Value, write.Timestamp
			if i < len(writes)-1 {
				w.send(r)
			} else {
				w.sendLast(r, &c.end)
			}
		}
	}
	// Only now is it known that every record was accepted: a client ends a
	// transaction gladly even if one was not.
	if err := w.flush(ctx); err != nil {
		return err
	}
	if w.inTransaction {
		return w.commitTransaction(ctx, session, moved)
	}
	return th.member.commitOffsets(ctx, w.client, session, moved)
}

// asMember runs a request that carries the member's id and generation, again after
// each rebalance that overtakes it.
func (m *member) asMember(ctx context.Context, session int, request func(id string, generation int32) error) error {
	again := func(err error) bool {
		return isPassing(err) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress)
	}
	err := retry(ctx, again, func() error {
		id, generation, err := m.credentials(session)
		if err != nil {
			return err
		}
		return request(id, generation)
	})
	if errors.Is(err, kerr.UnknownMemberID) {
		m.expire(session)
	}
	return err
}

// confirm asks the broker whether the session still stands.
func (m *member) confirm(ctx context.Context, cl *kgo.Client, session int) error {
	return m.asMember(ctx, session, func(id string, generation int32) error {
		req := kmsg.NewPtrHeartbeatRequest()
		req.Group, req.MemberID, req.Generation = m.applicationID, id, generation
		resp, err := ask[*kmsg.HeartbeatResponse](ctx, cl, req)
		if err != nil || resp.ErrorCode == kerr.RebalanceInProgress.Code {
			return err
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
}

// byTopic groups inputs, since a request may name a topic only once.
func byTopic(inputs []*input) map[string][]*input {
	topics := map[string][]*input{}
	for _, in := range inputs {
		topics[in.topic] = append(topics[in.topic], in)
	}
	return topics
}

// commitOffsets commits the inputs' positions outside a transaction.
func (m *member) commitOffsets(ctx context.Context, cl *kgo.Client, session int, inputs []*input) error {
	if len(inputs) == 0 {
		return nil
	}
	return m.asMember(ctx, session, func(id string, generation int32) error {
		req := kmsg.NewPtrOffsetCommitRequest()
		req.Group, req.MemberID, req.Generation = m.applicationID, id, generation
		for topic, inputs := range byTopic(inputs) {
			t := kmsg.OffsetCommitRequestTopic{Topic: topic, TopicID: inputs[0].topicID}
			for _, in := range inputs {
				p := kmsg.NewOffsetCommitRequestTopicPartition()
				p.Partition, p.Offset = in.tp.Partition, in.position
				t.Partitions = append(t.Partitions, p)
			}
			req.Topics = append(req.Topics, t)
		}
		resp, err := ask[*kmsg.OffsetCommitResponse](ctx, cl, req)
		if err != nil {
			return err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode != 0 {
					return kerr.ErrorForCode(p.ErrorCode)
				}
			}
		}
		return nil
	})
}
