package bench

import (
	"strconv"
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
)

var gzipOnly = []codec.Type{codec.Gzip}

// BenchmarkGzipLevels sets each level against franz-go's same level.
func BenchmarkGzipLevels(b *testing.B) {
	for level := 1; level <= 9; level++ {
		b.Run("level="+strconv.Itoa(level), func(b *testing.B) {
			eachCell(b, gzipOnly, func(b *testing.B, c cell) {
				b.Helper()
				r := c.race(b, measure.Compress, measure.Franz(c.typ, level), measure.Kpress("kpress", c.typ, codec.WithLevel(level)))
				rounds(b, r)
				reportSpeeds(b, measure.Compress, r)
				reportRatios(b, r)
			})
		})
	}
}

// BenchmarkGzipReaders reads what kpress writes. own-x is kpress's speed and stock-x
// franz-go's, both over that of franz-go on its own batches of the same data.
func BenchmarkGzipReaders(b *testing.B) {
	eachCell(b, gzipOnly, func(b *testing.B, c cell) {
		b.Helper()
		theirs, ours := measure.Franz(c.typ, 0), measure.Kpress("kpress", c.typ)
		r := c.race(b, measure.Decompress, theirs, theirs.Reading(ours), ours.Reading(ours))
		rounds(b, r)
		base := r.Totals[0].Speed()
		b.ReportMetric(r.Totals[2].Speed()/base, "own-x")
		b.ReportMetric(r.Totals[1].Speed()/base, "stock-x")
	})
}

// BenchmarkGzipProviders sets each native provider, asked for by name, against
// the pure-Go one. With the tag purego it shows what they gain on a CPU for which
// Go has no assembly.
func BenchmarkGzipProviders(b *testing.B) {
	for _, job := range []struct {
		provider string
		level    int // -1 is none
	}{{"isal", -1}, {"isal", 1}, {"libdeflate", 1}, {"libdeflate", 3}, {"libdeflate", 6}, {"libdeflate", 9}} {
		b.Run("impl="+job.provider+"/level="+strconv.Itoa(job.level), func(b *testing.B) {
			if _, err := codec.New(codec.Gzip, codec.RequireProvider(job.provider)); err != nil {
				b.Skip(err)
			}
			eachCell(b, gzipOnly, func(b *testing.B, c cell) {
				b.Helper()
				pure := measure.Kpress("go", c.typ, codec.WithLevel(job.level), codec.RequireProvider("go"))
				native := measure.Kpress(job.provider, c.typ, codec.WithLevel(job.level), codec.RequireProvider(job.provider))
				compress, decompress := c.race(b, measure.Compress, pure, native), c.race(b, measure.Decompress, pure, native)
				rounds(b, compress, decompress)
				reportSpeeds(b, measure.Compress, compress)
				reportSpeeds(b, measure.Decompress, decompress)
				reportRatios(b, compress)
			})
		})
	}
}
