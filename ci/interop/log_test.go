package interop

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
)

// Places in a v2 batch.
const (
	lengthEnd = 12 // the length counts what follows it
	crcStart  = 17
	crcEnd    = 21 // the checksum covers what follows it
	codecBits = 0x07
)

// A rawLog is a new topic's one partition, read and written with no codec in between.
type rawLog struct {
	topic  string
	id     [16]byte
	leader *kgo.Broker
}

func newLog(t *testing.T, settings ...string) *rawLog {
	t.Helper()
	topic := harness.Topic(t, harness.Brokers(t), 1, settings...)
	cl := harness.Client(t, harness.Brokers(t))
	topics, err := kadm.NewClient(cl).ListTopics(t.Context(), topic)
	if err != nil {
		t.Fatal(err)
	}
	return &rawLog{topic, topics[topic].ID, cl.Broker(int(topics[topic].Partitions[0].Leader))}
}

// batches returns what the broker has stored.
func (l *rawLog) batches(t *testing.T) []kmsg.RecordBatch {
	t.Helper()
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 32 << 20
	req := kmsg.NewPtrFetchRequest()
	req.Topics = []kmsg.FetchRequestTopic{{Topic: l.topic, TopicID: l.id, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(t.Context(), l.leader)
	if err != nil {
		t.Fatal(err)
	}
	fetched := resp.Topics[0].Partitions[0]
	if err := kerr.ErrorForCode(fetched.ErrorCode); err != nil {
		t.Fatal(err)
	}
	var batches []kmsg.RecordBatch
	for rest := fetched.RecordBatches; len(rest) > 0; {
		var batch kmsg.RecordBatch
		if err := batch.ReadFrom(rest); err != nil {
			t.Fatal(err)
		}
		batches, rest = append(batches, batch), rest[lengthEnd+batch.Length:]
	}
	return batches
}

// offer sends frame as a batch of count records, and returns the broker's refusal.
func (l *rawLog) offer(t *testing.T, typ codec.Type, frame []byte, count int32) error {
	t.Helper()
	batch := kmsg.RecordBatch{
		Magic: 2, Attributes: int16(typ), LastOffsetDelta: count - 1, NumRecords: count, Records: frame,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	batch.Length = int32(len(batch.AppendTo(nil)) - lengthEnd)
	wire := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(wire[crcStart:], crc32.Checksum(wire[crcEnd:], crc32.MakeTable(crc32.Castagnoli)))

	req := kmsg.NewPtrProduceRequest()
	req.Topics = []kmsg.ProduceRequestTopic{{Topic: l.topic, TopicID: l.id, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: wire}}}}
	resp, err := req.RequestWith(t.Context(), l.leader)
	if err != nil {
		t.Fatal(err)
	}
	return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
}

// checkStored checks that the log holds batches, neither split nor merged, and
// returns them as stored. Each must carry typ; if mayBePlain, or no codec.
func (l *rawLog) checkStored(t *testing.T, batches [][]record, typ codec.Type, mayBePlain bool) []kmsg.RecordBatch {
	t.Helper()
	stored := l.batches(t)
	if len(stored) != len(batches) {
		t.Fatalf("the broker stored %d batches, want %d", len(stored), len(batches))
	}
	for i, batch := range stored {
		if int(batch.NumRecords) != len(batches[i]) {
			t.Errorf("batch %d has %d records, want %d", i, batch.NumRecords, len(batches[i]))
		}
		if got := codecOf(batch); got != typ && (got != codec.None || !mayBePlain) {
			t.Errorf("batch %d is stored as %v, want %v", i, got, typ)
		}
	}
	return stored
}

func codecOf(batch kmsg.RecordBatch) codec.Type { return codec.Type(batch.Attributes & codecBits) }
