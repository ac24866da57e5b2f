package bench

import (
	"strconv"
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
)

// BenchmarkCompress runs franz-go's codecs and every available provider, each
// alone. An op is one pass over all the data.
func BenchmarkCompress(b *testing.B) { eachProvider(b, measure.Compress) }

// BenchmarkDecompress is BenchmarkCompress's twin, on what franz-go wrote.
func BenchmarkDecompress(b *testing.B) { eachProvider(b, measure.Decompress) }

func eachProvider(b *testing.B, d measure.Direction) {
	b.Helper()
	eachCell(b, allTypes, func(b *testing.B, c cell) {
		b.Helper()
		h, err := newHeat(c.typ, d, settings{})
		check(b, err)
		seen := map[string]bool{}
		for _, e := range h.entries {
			// A provider that takes only set levels is shown at its lowest.
			if seen[e.Provider] {
				continue
			}
			seen[e.Provider] = true
			name := "impl=" + e.Provider
			if e.Level != 0 {
				name += "-level" + strconv.Itoa(e.Level)
			}
			b.Run(name, func(b *testing.B) {
				run := c.race(b, d, named(e)).Solo(0)
				var total measure.Tally
				b.ReportAllocs()
				for b.Loop() {
					tally, err := run()
					if err != nil {
						b.Fatal(err)
					}
					total.Add(tally)
				}
				b.SetBytes(total.Plain / int64(b.N))
				b.ReportMetric(total.Ratio(), "ratio")
			})
		}
	})
}

// named returns e's contender with its provider required, so that it takes the
// small batches that by default go to another.
func named(e *entry) measure.Contender {
	if e.Default && e.Provider != FranzGo {
		return measure.Kpress(e.Provider, e.Codec, codec.RequireProvider(e.Provider))
	}
	return e.contender
}
