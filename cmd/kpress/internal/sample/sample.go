// Package sample reads a topic's most recent records. It joins no group,
// commits nothing and creates no topic.
package sample

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

// firstWindow is how many offsets are read to learn the size of the records.
const firstWindow = 64

// firstWait is how long the first records may take to arrive.
const firstWait = 30 * time.Second

// A Sample is some recent records, partition after partition.
type Sample struct {
	*workload.Workload
	Partitions int // that the records came from

	// The batches that held them, as the topic stores them.
	BatchSize int        // mean, uncompressed
	Codec     codec.Type // of the most bytes
	Ratio     float64
}

// A Sampler reads samples from one cluster.
type Sampler struct {
	// Connect returns a new client with opts.
	Connect func(opts ...kgo.Opt) (*kgo.Client, error)
	// Patience is how long to wait for more. A log's last offsets may have been
	// compacted away, and then nothing marks its end.
	Patience time.Duration
	// Progress is told how many bytes have been read.
	Progress func(size int)
}

// A span is the offsets from start up to, but not including, end.
type span struct{ start, end int64 }

// Topic returns about size bytes from the end of topic. Each partition gives
// in proportion to its length.
func (s Sampler) Topic(ctx context.Context, topic string, size int) (*Sample, error) {
	logs, total, err := s.listSpans(ctx, topic)
	if err != nil {
		return nil, err
	}
	if total == 0 {
		return nil, errors.New("it has no records")
	}
	for window := float64(firstWindow); ; {
		tails := map[int32]span{}
		for p, log := range logs {
			n := math.Ceil(float64(log.end-log.start) * min(window/total, 1))
			tails[p] = span{log.end - int64(n), log.end}
		}
		sample, err := s.read(ctx, topic, tails, size)
		if err != nil {
			return nil, err
		}
		got := sample.Size()
		switch {
		case got >= size*9/10 && got > 0, window >= total && got > 0:
			sample.Partial = sample.Partial || window < total
			return sample, nil
		case window >= total:
			return nil, errors.New("it has no records with any content")
		}
		window *= min(max(float64(size)/float64(max(got, 1)), 1.25), 1e4)
	}
}

func (s Sampler) listSpans(ctx context.Context, topic string) (logs map[int32]span, total float64, err error) {
	client, err := s.Connect()
	if err != nil {
		return nil, 0, err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	starts, err := admin.ListStartOffsets(ctx, topic)
	if err := errors.Join(err, starts.Error()); err != nil {
		return nil, 0, err
	}
	ends, err := admin.ListEndOffsets(ctx, topic)
	if err := errors.Join(err, ends.Error()); err != nil {
		return nil, 0, err
	}
	logs = map[int32]span{}
	for p, start := range starts[topic] {
		if end := ends[topic][p].Offset; end > start.Offset {
			logs[p] = span{start.Offset, end}
			total += float64(end - start.Offset)
		}
	}
	return logs, total, nil
}

// read returns the records in spans, or the first size bytes of them to arrive.
func (s Sampler) read(ctx context.Context, topic string, spans map[int32]span, size int) (*Sample, error) {
	offsets := map[int32]kgo.Offset{}
	for p, span := range spans {
		offsets[p] = kgo.NewOffset().At(span.start)
	}
	var stored storedBatches
	client, err := s.Connect(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{topic: offsets}),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), // retention may overtake a span
		kgo.KeepControlRecords(),                          // a transaction's marker may be the last offset
		kgo.FetchMaxBytes(2<<20),
		kgo.FetchMaxWait(200*time.Millisecond),
		kgo.MaxConcurrentFetches(2),
		kgo.WithHooks(&stored),
	)
	if err != nil {
		return nil, err
	}
	defer client.Close()

	records, got := map[int32][]workload.Record{}, 0
	for polls, wait := 0, firstWait; len(spans) > 0 && got < size; polls, wait = polls+1, s.Patience {
		pollCtx, cancel := context.WithTimeout(ctx, wait)
		fetches := client.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			if polls == 0 {
				return nil, fmt.Errorf("no records arrived in %v", wait)
			}
			break
		} else if err != nil {
			return nil, err
		}
		for r := range fetches.RecordsAll() {
			span, wanted := spans[r.Partition]
			if wanted && r.Offset < span.end && !r.Attrs.IsControl() {
				if got >= size {
					break
				}
				record := copyOf(r)
				records[r.Partition] = append(records[r.Partition], record)
				got += max(record.Size(), 1) // empty records take memory too
			}
			if wanted && r.Offset >= span.end-1 {
				delete(spans, r.Partition)
				client.PauseFetchPartitions(map[string][]int32{topic: {r.Partition}})
			}
		}
		s.Progress(got)
	}

	sample := &Sample{Workload: &workload.Workload{Name: topic, Partial: len(spans) > 0}, Partitions: len(records)}
	for _, p := range slices.Sorted(maps.Keys(records)) {
		sample.Records = append(sample.Records, records[p]...)
	}
	stored.describe(sample)
	return sample, nil
}

// copyOf lets go of the batch that r points into.
func copyOf(r *kgo.Record) workload.Record {
	record := workload.Record{Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), UnixMilli: r.Timestamp.UnixMilli()}
	for _, h := range r.Headers {
		record.Headers = append(record.Headers, kmsg.Header{Key: h.Key, Value: bytes.Clone(h.Value)})
	}
	return record
}

// storedBatches counts the batches that a client fetches.
type storedBatches struct {
	mu                     sync.Mutex
	batches, plain, packed int64
	plainByCodec           [8]int64
}

// markerSize is the size of a transaction's marker, which fills a batch alone.
const markerSize = 17

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (b *storedBatches) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.FetchBatchMetrics) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.packed += int64(m.CompressedBytes)
	b.plain += int64(m.UncompressedBytes)
	b.plainByCodec[m.CompressionType&7] += int64(m.UncompressedBytes)
	if m.UncompressedBytes != markerSize {
		b.batches++
	}
}

func (b *storedBatches) describe(s *Sample) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s.BatchSize = int(b.plain / max(b.batches, 1))
	s.Codec = codec.Type(slices.Index(b.plainByCodec[:], slices.Max(b.plainByCodec[:])))
	s.Ratio = float64(b.plain) / float64(max(b.packed, 1))
}
