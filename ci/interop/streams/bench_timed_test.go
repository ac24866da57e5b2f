//go:build linux

package streams_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

// A timedRun is one instance whose input has records a millisecond apart.
type timedRun struct {
	*process
	b        *testing.B
	producer *kgo.Client
	clock    time.Time
	key      func() []byte
}

func newTimedRun(b *testing.B, p program, partitions int32, key func() []byte, setting string) *timedRun {
	brokers := harness.Brokers(b)
	input := harness.Topic(b, brokers, partitions)
	app := newApplication(b, p, brokers, input, partitions, setting,
		"processing.guarantee="+exactlyOnce, "commit.interval.ms=500", "transaction.timeout.ms=60000", "compression.type=lz4")
	producer := harness.Client(b, brokers, kgo.DefaultProduceTopic(input), kgo.TransactionalID(input),
		kgo.ProducerBatchMaxBytes(100<<10), kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	return &timedRun{app.start(), b, producer, time.Now().Add(-12 * time.Hour), key}
}

// round times n records, from the moment that they become visible until they are committed.
func (r *timedRun) round(n int) (wall, cpu time.Duration) {
	check(r.b, r.producer.BeginTransaction())
	produce(r.b, r.producer, n, func() *kgo.Record {
		r.clock = r.clock.Add(time.Millisecond)
		return &kgo.Record{Key: r.key(), Value: []byte("value"), Timestamp: r.clock}
	})
	return r.timeVisible(r.b, r.producer, func(ctx context.Context) error { return r.committed(ctx, r.input) })
}

func (r *timedRun) diskMiB() (size float64) {
	check(r.b, filepath.Walk(r.stateDir(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += float64(info.Size()) / (1 << 20)
		}
		return err
	}))
	return size
}

// pages returns keys of which a few are common and most are rare.
func pages() func() []byte {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 2, 100_000)
	return func() []byte { return strconv.AppendUint([]byte("/page/"), zipf.Uint64()*7919, 36) }
}

// BenchmarkWindowCount is BenchmarkWordCount for counts by key and minute, exactly once.
func BenchmarkWindowCount(b *testing.B) {
	const records = 1_000_000
	contenders := append([]contender{{"kpress", buildTimed(b)("--job", "count"), ""}}, javaContenders(b, "testdata/WindowCount.java")...)
	compare(b, contenders, records, func(b *testing.B, c contender) (*process, round) {
		run := newTimedRun(b, c.program, 4, pages(), c.setting)
		return run.process, func() (wall, cpu time.Duration) { return run.round(records) }
	})
}

// BenchmarkWindowExpiry compares memory and disk after 10 minutes of windows with those
// after 100. Each time the instance is stopped, so that its stores are saved.
func BenchmarkWindowExpiry(b *testing.B) {
	const records = 600_000
	timed := buildTimed(b)("--job", "count")
	for b.Loop() {
		run := newTimedRun(b, timed, 4, pages(), "")
		measure := func(rounds int) (peak, disk float64) {
			for range rounds {
				run.round(records)
			}
			_, peak = run.usage()
			run.stop()
			return peak, run.diskMiB()
		}
		earlyPeak, earlyDisk := measure(1)
		run.start()
		peak, disk := measure(9)
		b.ReportMetric(peak, "peak-MiB")
		b.ReportMetric(disk, "disk-MiB")
		b.ReportMetric(peak/earlyPeak, "memory-growth-x")
		b.ReportMetric(disk/earlyDisk, "disk-growth-x")
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkPendingTimers has one task in which each record sets a timer under a new random
// key, and makes an older one fire. An instance with a thousand timers pending takes turns
// with one that has a million. It reports the CPU time of each whole process.
func BenchmarkPendingTimers(b *testing.B) {
	const records = 200_000
	timed := buildTimed(b)
	for _, kind := range []string{"memory", "disk"} {
		b.Run(kind, func(b *testing.B) {
			start := func(pending int) *timedRun {
				rng := rand.New(rand.NewPCG(1, 2))
				program := timed("--job", "timers", fmt.Sprint("--disk=", kind == "disk"), fmt.Sprint("--delay=", pending, "ms"))
				run := newTimedRun(b, program, 1, func() []byte { return strconv.AppendUint(nil, rng.Uint64(), 36) }, "")
				run.round(pending + 100_000)
				return run
			}
			few, many := start(1000), start(1_000_000)
			// These readings span the other's turns too, when a garbage collection may go on.
			fewBefore, _ := few.usage()
			manyBefore, _ := many.usage()
			for b.Loop() {
				many.round(records)
				few.round(records)
			}
			fewAfter, _ := few.usage()
			manyAfter, peak := many.usage()
			fewCost, manyCost := float64(fewAfter-fewBefore)/float64(b.N*records), float64(manyAfter-manyBefore)/float64(b.N*records)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(fewCost, "thousand-cpu-ns/record")
			b.ReportMetric(manyCost, "million-cpu-ns/record")
			b.ReportMetric(manyCost/fewCost, "cost-of-a-thousand-x")
			b.ReportMetric(peak, "million-peak-MiB")
		})
	}
}
