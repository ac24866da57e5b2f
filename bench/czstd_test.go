//go:build czstd && cgo

package bench

import (
	"fmt"
	"testing"

	datadog "github.com/DataDog/zstd"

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
	for _, level := range []int{-7, -1, 1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 15, 16, 17, 18, 19, 22} {
		run(fmt.Sprint("level", level), measure.Compress, 256<<10, codec.WithLevel(level))
	}
}

// BenchmarkZstdLevels sets each level of pure Go against libzstd's. read-x is stock
// franz-go's speed on kpress's batches, over its speed on libzstd's; franz-default-read-x
// is over its speed on its own.
func BenchmarkZstdLevels(b *testing.B) {
	for level := 1; level <= 15; level++ {
		b.Run(fmt.Sprint("level=", level), func(b *testing.B) {
			eachCell(b, []codec.Type{codec.Zstd}, func(b *testing.B, c cell) {
				b.Helper()
				libzstd := measure.Contender{Name: "libzstd", New: func() (measure.Codec, error) {
					return plainLibzstd{ctx: datadog.NewCtx(), level: level}, nil
				}}
				ours := measure.Kpress("kpress", c.typ, codec.WithLevel(level), codec.WithAllowedProviders())
				stock := measure.Franz(c.typ, 0)
				compress := c.race(b, measure.Compress, libzstd, ours, stock)
				read := c.race(b, measure.Decompress, stock.Reading(libzstd), stock.Reading(ours), stock)
				rounds(b, compress, read)
				reportSpeeds(b, measure.Compress, compress)
				reportRatios(b, compress)
				b.ReportMetric(compress.Totals[1].Speed()/compress.Totals[2].Speed(), "franz-default-x")
				b.ReportMetric(compress.Totals[1].Ratio()/compress.Totals[2].Ratio(), "franz-default-ratio-x")
				b.ReportMetric(read.Totals[1].Speed()/read.Totals[0].Speed(), "read-x")
				b.ReportMetric(read.Totals[1].Speed()/read.Totals[2].Speed(), "franz-default-read-x")
			})
		})
	}
}

// plainLibzstd is libzstd with its own choice of search for each size. The czstd
// provider instead searches as Java does, whatever the size.
type plainLibzstd struct {
	measure.Codec // nil, as it never decompresses
	ctx           datadog.Ctx
	level         int
}

func (l plainLibzstd) Compress(dst, src []byte) ([]byte, error) {
	return l.ctx.CompressLevel(dst, src, l.level)
}
