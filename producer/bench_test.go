package producer_test

import (
	"context"
	"crypto/rand"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
	"github.com/kpress-go/kpress/internal/bench/workload"
	"github.com/kpress-go/kpress/producer"
	"github.com/kpress-go/kpress/serde"
)

// A contender sends records, and waits until all have been acknowledged.
type contender func(records []workload.Record)

// contenders returns a bare client and a Producer, each used in both ways that
// results can be checked: in one shared function, or kept and read at the end.
// All have the same codec, buffer and brokers.
func contenders(tb testing.TB, brokers []string, topic string, t codec.Type) (bare, ours map[string]contender) {
	ctx, cancel := context.WithCancel(context.Background())
	tb.Cleanup(cancel)
	done := make(chan struct{}, 1)
	var left atomic.Int64
	acknowledge := func(err error) {
		if err != nil {
			tb.Error(err)
		}
		if left.Add(-1) == 0 {
			done <- struct{}{}
		}
	}

	client, err := franz.NewClient(kgo.ProducerBatchCompression(measure.FranzCodec(t)), kgo.SeedBrokers(brokers...), kgo.MaxBufferedBytes(32<<20))
	must(tb, err)
	tb.Cleanup(client.Close)
	promise := func(_ *kgo.Record, err error) { acknowledge(err) }
	bare = map[string]contender{
		"Then": func(records []workload.Record) {
			left.Store(int64(len(records)))
			for _, r := range records {
				client.Produce(ctx, &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value}, promise)
			}
			must(tb, client.Flush(ctx))
			<-done
		},
		"WaitAll": func(records []workload.Record) {
			results := make(kgo.ProduceResults, 0, len(records))
			keep := func(r *kgo.Record, err error) { results = append(results, kgo.ProduceResult{Record: r, Err: err}) }
			for _, r := range records {
				client.Produce(ctx, &kgo.Record{Topic: topic, Key: r.Key, Value: r.Value}, keep)
			}
			must(tb, client.Flush(ctx))
			must(tb, results.FirstErr())
		},
	}

	p, err := producer.New(ctx, serde.Bytes(), serde.Bytes(), producer.WithBrokers(brokers...), producer.WithCompression(t))
	must(tb, err)
	tb.Cleanup(func() { must(tb, p.Close(ctx)) })
	send := func(r workload.Record) *producer.Handle {
		return p.Send(ctx, producer.Topic(topic), producer.Record[[]byte, []byte]{Key: r.Key, Value: r.Value})
	}
	continuation := func(_ producer.Result, err error) { acknowledge(err) }
	return bare, map[string]contender{
		"Then": func(records []workload.Record) {
			left.Store(int64(len(records)))
			for _, r := range records {
				send(r).Then(continuation)
			}
			must(tb, p.Flush(ctx))
			<-done
		},
		"WaitAll": func(records []workload.Record) {
			handles := make([]*producer.Handle, len(records))
			for i, r := range records {
				handles[i] = send(r)
			}
			must(tb, p.Flush(ctx))
			must(tb, producer.WaitAll(ctx, handles...))
		},
	}
}

// A cost is what a contender has spent.
type cost struct {
	time    time.Duration
	allocs  uint64
	records int
}

func (c *cost) measure(run contender, records []workload.Record) {
	var before, after runtime.MemStats
	runtime.GC() // so that neither pays for the other's garbage
	runtime.ReadMemStats(&before)
	start := time.Now()
	run(records)
	c.time += time.Since(start)
	runtime.ReadMemStats(&after)
	c.allocs += after.Mallocs - before.Mallocs
	c.records += len(records)
}

func (c *cost) rate() float64            { return float64(c.records) / c.time.Seconds() }
func (c *cost) allocsPerRecord() float64 { return float64(c.allocs) / float64(c.records) }

func TestAllocations(t *testing.T) {
	records := workload.Events(1, 2<<20).Records
	bare, ours := contenders(t, newCluster(t, kfake.BlackholeProduce()).ListenAddrs(), topic, codec.None)
	for name, run := range ours {
		var theirs, c cost
		bare[name](records)
		theirs.measure(bare[name], records)
		run(records)
		c.measure(run, records)
		if more := c.allocsPerRecord() - theirs.allocsPerRecord(); more > 0.5 {
			t.Errorf("%s takes %.1f more allocations a record than the bare client", name, more)
		}
	}
}

// benchmarkTopic returns a new topic on the cluster that KPRESS_BROKERS names. With
// none it uses a fake that stores nothing, where the clients' own costs weigh most.
func benchmarkTopic(b *testing.B) (brokers []string, name string) {
	list := os.Getenv("KPRESS_BROKERS")
	if list == "" {
		return newCluster(b, kfake.BlackholeProduce()).ListenAddrs(), topic
	}
	brokers, name = strings.Split(list, ","), "kpress-bench-"+rand.Text()
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(brokers...))
	must(b, err)
	b.Cleanup(admin.Close)
	_, err = admin.CreateTopic(b.Context(), partitions, -1, nil, name)
	must(b, err)
	b.Cleanup(func() {
		_, err := admin.DeleteTopic(context.WithoutCancel(b.Context()), name)
		must(b, err)
	})
	return brokers, name
}

// BenchmarkSend takes turns with the bare client. An operation is one turn each,
// of several times as many records as the buffer holds.
func BenchmarkSend(b *testing.B) {
	events := workload.Events(1, 8<<20).Records
	var records []workload.Record
	for len(records) < 200_000 {
		records = append(records, events...)
	}
	for t := codec.None; t <= codec.Zstd; t++ {
		for _, way := range []string{"Then", "WaitAll"} {
			b.Run(t.String()+"/"+way, func(b *testing.B) {
				brokers, topic := benchmarkTopic(b)
				bare, ours := contenders(b, brokers, topic, t)
				bare[way](events)
				ours[way](events)
				var theirs, mine cost
				for b.Loop() {
					theirs.measure(bare[way], records)
					mine.measure(ours[way], records)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(mine.rate(), "records/s")
				b.ReportMetric(theirs.rate(), "kgo-records/s")
				b.ReportMetric(mine.rate()/theirs.rate(), "x-kgo")
				b.ReportMetric(mine.allocsPerRecord()-theirs.allocsPerRecord(), "more-allocs/record")
			})
		}
	}
}
