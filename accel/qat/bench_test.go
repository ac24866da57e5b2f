//go:build qat && cgo && linux && amd64

package qat_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

// These run under "ci/qat device" or "ci/qat simulate". Their data is small
// enough for the simulator to remember every answer, and so to cost little.

func benchBatches(b *testing.B, size int) [][]byte {
	if os.Getenv("KPRESS_QAT") == "" {
		b.Skip("needs a device; run ci/qat device")
	}
	all := workload.Events(1, 5<<20).Batches(size + 4<<10)
	all = all[:min(len(all)-1, 48)]
	for i := range all {
		all[i] = all[i][:size]
	}
	return all
}

// A side is a Codec's work in one direction, and what it has cost.
type side struct {
	codec     *codec.Codec
	call      func(dst, src []byte) ([]byte, error)
	cpu, wall []time.Duration // of each turn
	written   int
	out       []byte
}

func newSide(b *testing.B, typ codec.Type, d codec.Direction, opts ...codec.Option) *side {
	c, err := codec.New(typ, opts...)
	must(b, err)
	if d == codec.Decompression {
		return &side{codec: c, call: c.Decompress}
	}
	return &side{codec: c, call: c.Compress}
}

func processCPU(b *testing.B) time.Duration {
	var t unix.Timespec
	must(b, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t))
	return time.Duration(t.Nano())
}

func (s *side) turn(b *testing.B, inputs [][]byte) {
	s.written = 0
	start, cpu := time.Now(), processCPU(b)
	for _, in := range inputs {
		var err error
		if s.out, err = s.call(s.out[:0], in); err != nil {
			b.Fatal(err)
		}
		s.written += len(s.out)
	}
	s.cpu, s.wall = append(s.cpu, processCPU(b)-cpu), append(s.wall, time.Since(start))
}

func median(turns []time.Duration) float64 {
	return float64(slices.Sorted(slices.Values(turns))[len(turns)/2])
}

// BenchmarkCost runs one batch at a time, in alternating turns. "named" sends the
// device every batch, and compares with the cheapest other provider. "default" is
// what the tag does, compared with a Codec that lacks qat. CPU time is the whole
// process's, so QATzip's heartbeat is on both sides.
func BenchmarkCost(b *testing.B) {
	for _, size := range []int{4 << 10, 16 << 10, 32 << 10, 60 << 10, 128 << 10, 256 << 10, 1 << 20} {
		run := func(typ codec.Type, d codec.Direction, mode string, opts ...codec.Option) {
			b.Run(fmt.Sprintf("%v/%v/%s/%dKiB", typ, d, mode, size>>10), func(b *testing.B) {
				benchmarkCost(b, typ, d, benchBatches(b, size), opts)
			})
		}
		run(codec.Gzip, codec.Compression, "default")
		for _, typ := range types {
			run(typ, codec.Compression, "named", codec.RequireProvider("qat"))
		}
		if size < chunk {
			run(codec.Gzip, codec.Decompression, "default")
			run(codec.Gzip, codec.Decompression, "named", codec.RequireProvider("qat"))
		}
	}
}

func benchmarkCost(b *testing.B, typ codec.Type, d codec.Direction, inputs [][]byte, opts []codec.Option) {
	device := newSide(b, typ, d, opts...)
	var others []*side
	var names []string
	for _, p := range codec.Providers() {
		if p.Type == typ && p.Available && p.Name != "qat" {
			names = append(names, p.Name)
			others = append(others, newSide(b, typ, d, codec.RequireProvider(p.Name), codec.WithAllowedProviders(p.Name)))
		}
	}
	if len(opts) == 0 {
		others = []*side{newSide(b, typ, d, codec.WithAllowedProviders(names...))}
	}
	if d == codec.Decompression {
		writer := newSide(b, typ, codec.Compression, codec.WithAllowedProviders("go"))
		for i := range inputs {
			var err error
			inputs[i], err = writer.call(nil, inputs[i])
			must(b, err)
		}
	}
	sides := append([]*side{device}, others...)
	for _, s := range sides {
		s.turn(b, inputs)
		s.cpu, s.wall = nil, nil
	}
	for b.Loop() {
		for _, s := range sides {
			s.turn(b, inputs)
		}
	}
	best := slices.MinFunc(others, func(x, y *side) int { return int(median(x.cpu) - median(y.cpu)) })
	compressed, decompressed := taken(device.codec)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(device.cpu)/1e3/float64(len(inputs)), "CPU-µs/batch")
	b.ReportMetric(median(device.cpu)/median(best.cpu), "CPU/best")
	b.ReportMetric(median(device.wall)/median(best.wall), "wall/best")
	b.ReportMetric(float64(device.written)/float64(best.written), "bytes/best")
	b.ReportMetric(100*float64(compressed+decompressed)/float64((b.N+1)*len(inputs)), "%taken")
}

// BenchmarkThroughput compresses 1 MiB batches on all cores. What a provider
// declines is done in Go, and is part of the time.
func BenchmarkThroughput(b *testing.B) {
	batches := benchBatches(b, 1<<20)
	for _, p := range codec.Providers() {
		if !slices.Contains(types, p.Type) || !p.Available || !p.Compresses {
			continue
		}
		b.Run(fmt.Sprintf("%v/%s", p.Type, p.Name), func(b *testing.B) {
			s := newSide(b, p.Type, codec.Compression, codec.RequireProvider(p.Name), codec.WithAllowedProviders(p.Name))
			b.SetBytes(int64(len(batches[0])))
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				var out []byte
				var err error
				for i := 0; pb.Next(); i++ {
					if out, err = s.call(out[:0], batches[i%len(batches)]); err != nil {
						b.Error(err)
					}
				}
			})
			stats := s.codec.Stats().Compress[0]
			b.ReportMetric(float64(stats.BytesIn)/float64(max(stats.BytesOut, 1)), "ratio")
			b.ReportMetric(100*float64(stats.Batches)/float64(b.N), "%taken")
		})
	}
}
