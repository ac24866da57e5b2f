//go:build czstd && cgo

package bench

import (
	"fmt"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
)

// BenchmarkCzstdScope sets czstd against pure Go in each job. Package czstd's
// scope follows from it: czstd goes first where it is at least as fast and its
// ratio-x is at least 0.94.
func BenchmarkCzstdScope(b *testing.B) {
	run := func(name string, d measure.Direction, bytesPerFile int, opt codec.Option) {
		b.Run("job="+name, func(b *testing.B) {
			eachCell(b, []codec.Type{codec.Zstd}, func(b *testing.B, c cell) {
				b.Helper()
				for i, batches := range c.files {
					c.files[i] = batches[:min(len(batches), max(bytesPerFile/c.size, 1))]
				}
				r := c.race(b, d,
					measure.Kpress(accel.Portable, c.typ, opt, codec.RequireProvider(accel.Portable)),
					measure.Kpress("czstd", c.typ, opt, codec.RequireProvider("czstd")))
				rounds(b, r)
				reportSpeeds(b, d, r)
				reportRatios(b, r)
			})
		})
	}
	run("decompress", measure.Decompress, 4<<20, nil)
	run("no-level", measure.Compress, 4<<20, nil)
	run("no-learning", measure.Compress, 4<<20, codec.WithoutLearning())
	for _, level := range []int{-7, -1, 1, 2, 3, 4, 5, 6, 9, 12, 13, 15, 16, 17, 18, 19, 22} {
		run(fmt.Sprint("level", level), measure.Compress, 256<<10, codec.WithLevel(level))
	}
}
