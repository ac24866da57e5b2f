package bench

import (
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
)

// BenchmarkZstdReaders times each reader on each writer's batches, as multiples
// of franz-go reading its own zstd: "A-reads-B-x". snappy-x is franz-go reading
// its own snappy.
func BenchmarkZstdReaders(b *testing.B) {
	eachCell(b, []codec.Type{codec.Zstd}, func(b *testing.B, c cell) {
		b.Helper()
		theirs, ours := measure.Franz(c.typ, 0), measure.Kpress("kpress", c.typ)
		r := c.race(b, measure.Decompress, theirs, ours, theirs.Reading(ours), ours.Reading(ours))
		ofSnappy := cell{codec.Snappy, c.size, c.files}.race(b, measure.Decompress, measure.Franz(codec.Snappy, 0))
		rounds(b, r, ofSnappy)

		base := r.Totals[0].Speed()
		b.ReportMetric(base, "franz-MB/s")
		b.ReportMetric(r.Totals[1].Speed()/base, "kpress-reads-franz-x")
		b.ReportMetric(r.Totals[3].Speed()/base, "kpress-reads-kpress-x")
		b.ReportMetric(r.Totals[2].Speed()/base, "franz-reads-kpress-x")
		b.ReportMetric(ofSnappy.Totals[0].Speed()/base, "snappy-x")
		b.ReportMetric(r.First[2].Ratio()/r.First[0].Ratio(), "ratio-x")
	})
}
