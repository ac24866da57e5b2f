package franz_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
)

// newZeros returns a topic of batches of zeros, all of which fit in one fetch.
func newZeros(t *testing.T, brokers int, partitions, batches int32, batchSize int) *topic {
	cluster := kfake.MustCluster(kfake.NumBrokers(brokers), kfake.SeedTopics(partitions, "t"))
	t.Cleanup(cluster.Close)
	tp := &topic{t: t, brokers: cluster.ListenAddrs()}
	writer := tp.client(kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(int32(2*batchSize)),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	value := make([]byte, batchSize)
	for i := range batches {
		if err := writer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: i % partitions, Value: value}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	return tp
}

func TestOptsBoundAFetch(t *testing.T) {
	set, err := codec.NewSet(codec.None)
	if err != nil {
		t.Fatal(err)
	}
	reader := newZeros(t, 1, 1, 72, 4<<20).client(append(franz.Opts(set), kgo.ConsumeTopics("t"), kgo.FetchMaxPartitionBytes(8<<20))...)
	fetches := reader.PollFetches(t.Context())
	if n := fetches.NumRecords(); fetches.Err() != nil || n < 64 || n > 65 {
		t.Errorf("got %d batches of 4 MiB, %v; want 256 MiB", n, fetches.Err())
	}
}

func TestBoundedFetchesLoseNothing(t *testing.T) {
	const (
		batches   = 120
		batchSize = 128 << 10
		budget    = 8 * batchSize
	)
	set, err := codec.NewSet(codec.None)
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		brokers    int
		partitions int32
	}{{1, 1}, {1, batches}, {3, 12}} {
		t.Run(fmt.Sprintf("%+v", tc), func(t *testing.T) {
			t.Parallel()
			tp := newZeros(t, tc.brokers, tc.partitions, batches, batchSize)
			reader := tp.client(append(franz.OptsWithBudget(set, budget), kgo.ConsumeTopics("t"), kgo.FetchMaxWait(100*time.Millisecond))...)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			next := map[int32]int64{}
			for read := 0; read < batches; {
				fetches := reader.PollFetches(ctx)
				if err := fetches.Err(); err != nil {
					t.Fatalf("after %d records: %v", read, err)
				}
				// A goroutine that stalls may let in a batch past the budget.
				if size := fetches.NumRecords() * batchSize; size > len(fetches)*(budget+2*batchSize) {
					t.Fatalf("%d fetches held %d KiB", len(fetches), size>>10)
				}
				for r := range fetches.RecordsAll() {
					if r.Offset != next[r.Partition] || len(r.Value) != batchSize {
						t.Fatalf("partition %d: got %d bytes at offset %d, want offset %d", r.Partition, len(r.Value), r.Offset, next[r.Partition])
					}
					next[r.Partition]++
					read++
				}
			}
		})
	}
}
