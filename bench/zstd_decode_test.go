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
		ofFranz := c.race(b, measure.Decompress, theirs, ours)
		ofKpress, err := measure.NewRace(b.Context(), measure.Decompress, c.files, ours, theirs, ours)
		check(b, err)
		ofSnappy := cell{codec.Snappy, c.size, c.files}.race(b, measure.Decompress, measure.Franz(codec.Snappy, 0))
		rounds(b, ofFranz, ofKpress, ofSnappy)

		base := ofFranz.Totals[0].Speed()
		b.ReportMetric(base, "franz-MB/s")
		b.ReportMetric(ofFranz.Totals[1].Speed()/base, "kpress-reads-franz-x")
		b.ReportMetric(ofKpress.Totals[1].Speed()/base, "kpress-reads-kpress-x")
		b.ReportMetric(ofKpress.Totals[0].Speed()/base, "franz-reads-kpress-x")
		b.ReportMetric(ofSnappy.Totals[0].Speed()/base, "snappy-x")
		b.ReportMetric(ofKpress.First[0].Ratio()/ofFranz.First[0].Ratio(), "ratio-x")
	})
}
