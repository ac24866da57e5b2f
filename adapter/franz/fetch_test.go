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

// A fetch of a few kilobytes here holds 320 MiB.
func TestFetchMemoryIsBounded(t *testing.T) {
	const (
		batches   = 40
		batchSize = 8 << 20
		budget    = 64 << 20
	)
	set, err := codec.NewSet(codec.Zstd)
	if err != nil {
		t.Fatal(err)
	}
	for _, partitions := range []int32{1, batches} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "t"))
			defer cluster.Close()
			tp := &topic{t: t, brokers: cluster.ListenAddrs()}
			writer := tp.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(2*batchSize),
				kgo.RecordPartitioner(kgo.ManualPartitioner()))
			value := make([]byte, batchSize)
			for i := range int32(batches) {
				if err := writer.ProduceSync(ctx, &kgo.Record{Topic: "t", Partition: i % partitions, Value: value}).FirstErr(); err != nil {
					t.Fatal(err)
				}
			}

			reader := tp.client(append(franz.Opts(set), kgo.ConsumeTopics("t"), kgo.FetchMaxWait(100*time.Millisecond))...)
			next := map[int32]int64{}
			for read := 0; read < batches; {
				fetches := reader.PollFetches(ctx)
				if err := fetches.Err(); err != nil {
					t.Fatalf("after %d records: %v", read, err)
				}
				// One batch passes the budget, and a stalled goroutine may let in another.
				if size := fetches.NumRecords() * batchSize; size > budget+2*batchSize {
					t.Fatalf("a fetch held %d MiB", size>>20)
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
