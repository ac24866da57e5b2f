//go:build unix

package interop

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

// BenchmarkProducerCPU reports the CPU time, user and system, that this whole
// process spends for each megabyte that a franz-go client sends with gzip to the
// broker. The clients take turns. "none" does not compress, and so shows the
// cost of the client itself. The first batch size is franz-go's default.
func BenchmarkProducerCPU(b *testing.B) {
	corpus := loadCorpus(b)
	small, large := batchSize{"16KiB", 16 << 10}, batchSize{"1MB", 1_000_012}
	for _, to := range []target{{large, 1}, {small, 16}, {small, 1}} {
		b.Run(fmt.Sprintf("size=%s/partitions=%d/data=%s", to.size.name, to.partitions, dataName(corpus)), func(b *testing.B) {
			set, err := codec.NewSet(codec.Gzip)
			if err != nil {
				b.Fatal(err)
			}
			gzip := kgo.ProducerBatchCompression(kgo.GzipCompression())
			var (
				stock     = newSender(b, "stock", to, gzip)
				streaming = newSender(b, "streaming", to, gzip, kgo.StreamingCompression())
				ours      = newSender(b, "kpress", to, franz.Opts(set)...)
				none      = newSender(b, "none", to, kgo.ProducerBatchCompression(kgo.NoCompression()))
				senders   = []*sender{stock, streaming, ours, none}
			)
			for _, s := range senders {
				s.send(b, corpus) // connects and warms up
				s.cpu, s.sent = 0, 0
			}
			for round := 0; b.Loop(); round++ {
				for i := range senders {
					senders[(i+round)%len(senders)].send(b, corpus)
				}
			}
			b.ReportMetric(0, "ns/op") // a round's time mixes the clients'
			for _, s := range senders {
				b.ReportMetric(s.cost(), s.name+"-cpu-ms/MB")
				if s != none {
					b.ReportMetric(float64(s.plain.Load())/float64(s.packed.Load()), s.name+"-ratio")
				}
			}
			b.ReportMetric(ours.cost()/stock.cost(), "cpu-of-stock")
			b.ReportMetric(ours.cost()/streaming.cost(), "cpu-of-streaming")
		})
	}
}

// A target sets the share of CPU that goes to requests, since each carries at
// most one batch for each partition.
type target struct {
	size       batchSize
	partitions int32
}

// A sender is one client with a topic of its own, and what it has cost.
type sender struct {
	name          string
	client        *kgo.Client
	largest       int // franz-go refuses a record that does not fit a batch
	cpu           time.Duration
	sent          int // bytes of keys and values
	plain, packed atomic.Int64
}

func newSender(b *testing.B, name string, to target, opts ...kgo.Opt) *sender {
	b.Helper()
	s, brokers := &sender{name: name, largest: to.size.bytes - 256}, harness.Brokers(b)
	s.client = harness.Client(b, brokers, append(opts, kgo.WithHooks(s),
		kgo.DefaultProduceTopic(harness.Topic(b, brokers, to.partitions)), kgo.ProducerBatchMaxBytes(int32(to.size.bytes)))...)
	return s
}

func (s *sender) OnProduceBatchWritten(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.ProduceBatchMetrics) {
	s.plain.Add(int64(m.UncompressedBytes))
	s.packed.Add(int64(m.CompressedBytes))
}

func (s *sender) send(b *testing.B, corpus []*workload.Workload) {
	b.Helper()
	var failure error // promises run one at a time, and all before Flush returns
	promise := func(_ *kgo.Record, err error) { failure = cmp.Or(failure, err) }
	ctx := b.Context()
	start := processTime(b)
	for _, w := range corpus {
		for _, r := range w.Records {
			if size := len(r.Key) + len(r.Value); size <= s.largest {
				s.client.Produce(ctx, &kgo.Record{Key: r.Key, Value: r.Value}, promise)
				s.sent += size
			}
		}
	}
	flushErr := s.client.Flush(b.Context())
	if err := cmp.Or(flushErr, failure); err != nil {
		b.Fatal(err)
	}
	s.cpu += processTime(b) - start
}

func (s *sender) cost() float64 { return s.cpu.Seconds() * 1e3 / (float64(s.sent) / 1e6) }

func processTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
