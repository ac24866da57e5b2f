//go:build qat && cgo && linux && amd64

package qat_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

// BenchmarkGzip sets the device beside every other provider, on all cores.
func BenchmarkGzip(b *testing.B) {
	if os.Getenv("KPRESS_QAT") == "" {
		b.Skip("needs a device; run ci/qat device")
	}
	for _, size := range []int{8 << 10, 16 << 10, 60 << 10, 1 << 20} {
		batches := workload.Events(1, 4<<20).Batches(size)
		for _, p := range codec.Providers() {
			if p.Type != codec.Gzip || !p.Available {
				continue
			}
			for _, d := range []codec.Direction{codec.Compression, codec.Decompression} {
				b.Run(fmt.Sprintf("%s/%v/%dKiB/%s", os.Getenv("KPRESS_QAT"), d, size>>10, p.Name), func(b *testing.B) {
					benchmark(b, p.Name, d, batches)
				})
			}
		}
	}
}

func benchmark(b *testing.B, name string, d codec.Direction, batches [][]byte) {
	c, err := codec.New(codec.Gzip, codec.RequireProvider(name), codec.WithAllowedProviders(name))
	must(b, err)
	var plain, packed int
	compressed := make([][]byte, len(batches))
	for i, batch := range batches {
		compressed[i], err = c.Compress(nil, batch)
		must(b, err)
		plain, packed = plain+len(batch), packed+len(compressed[i])
	}
	call, inputs := c.Compress, batches
	taken := func() uint64 { return c.Stats().Compress[0].Batches }
	if d == codec.Decompression {
		call, inputs = c.Decompress, compressed
		taken = func() uint64 { return c.Stats().Decompress[0].Batches }
	}
	if c.Provider(d) != name {
		b.Skip("not offered")
	}

	before := taken()
	b.SetBytes(int64(plain / len(batches)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		var out []byte
		var err error
		for i := 0; pb.Next(); i++ {
			if out, err = call(out[:0], inputs[i%len(inputs)]); err != nil {
				b.Error(err)
			}
		}
	})
	b.ReportMetric(float64(plain)/float64(packed), "ratio")
	// What the provider declined was done in Go, and is part of the time.
	b.ReportMetric(100*float64(taken()-before)/float64(b.N), "%taken")
}
