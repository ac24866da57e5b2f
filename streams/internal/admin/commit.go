package admin

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/streams/internal/graph"
)

// An Offset is a position to commit.
type Offset struct {
	graph.TopicPartition
	TopicID  [16]byte
	At       int64
	Metadata string
}

// A Membership is what a broker checks before it takes a commit.
type Membership struct {
	Group, MemberID string
	Generation      int32
}

// A Transaction names a producer's open transaction.
type Transaction struct {
	ID         string
	ProducerID int64
	Epoch      int16
}

// Commit commits offsets as a member of a group: as a part of txn, unless that is nil.
func Commit(ctx context.Context, cl *kgo.Client, m Membership, txn *Transaction, offsets []Offset) error {
	// A request may name a topic only once.
	topics := map[string][]Offset{}
	for _, o := range offsets {
		topics[o.Topic] = append(topics[o.Topic], o)
	}
	if txn != nil {
		return commitInTransaction(ctx, cl, m, txn, topics)
	}
	req := kmsg.NewPtrOffsetCommitRequest()
	req.Group, req.MemberID, req.Generation = m.Group, m.MemberID, m.Generation
	for topic, offsets := range topics {
		t := kmsg.OffsetCommitRequestTopic{Topic: topic, TopicID: offsets[0].TopicID}
		for _, o := range offsets {
			t.Partitions = append(t.Partitions, kmsg.OffsetCommitRequestTopicPartition{
				Partition: o.Partition, Offset: o.At, Timestamp: -1, LeaderEpoch: -1, Metadata: &o.Metadata,
			})
		}
		req.Topics = append(req.Topics, t)
	}
	resp, err := Request[*kmsg.OffsetCommitResponse](ctx, cl, req)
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
}

func commitInTransaction(ctx context.Context, cl *kgo.Client, m Membership, txn *Transaction, topics map[string][]Offset) error {
	req := kmsg.NewPtrTxnOffsetCommitRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch = txn.ID, txn.ProducerID, txn.Epoch
	req.Group, req.MemberID, req.Generation = m.Group, m.MemberID, m.Generation
	for topic, offsets := range topics {
		t := kmsg.TxnOffsetCommitRequestTopic{Topic: topic}
		for _, o := range offsets {
			t.Partitions = append(t.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{
				Partition: o.Partition, Offset: o.At, LeaderEpoch: -1, Metadata: &o.Metadata,
			})
		}
		req.Topics = append(req.Topics, t)
	}
	resp, err := Request[*kmsg.TxnOffsetCommitResponse](ctx, cl, req)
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
}
