package bench

import (
	"flag"
	"fmt"
	"sync"
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

var byFile = flag.Bool("byfile", false, "measure each file of KPRESS_CORPUS apart")

var (
	sizes = []struct {
		name  string
		bytes int
	}{{"1KiB", 1 << 10}, {"16KiB", 16 << 10}, {"1MiB", 1 << 20}}

	corpus = sync.OnceValues(workload.Corpus)
)

// A cell is one codec at one batch size on some data.
type cell struct {
	typ   codec.Type
	size  int
	files [][][]byte
}

// eachCell runs fn as codec=…/size=…/data=…, so -bench can pick any of them.
func eachCell(b *testing.B, types []codec.Type, fn func(*testing.B, cell)) {
	b.Helper()
	for _, typ := range types {
		b.Run("codec="+typ.String(), func(b *testing.B) {
			for _, size := range sizes {
				b.Run("size="+size.name, func(b *testing.B) {
					eachData(b, func(b *testing.B, data []*workload.Workload) {
						b.Helper()
						c := cell{typ: typ, size: size.bytes}
						for _, w := range data {
							c.files = append(c.files, w.Batches(size.bytes))
						}
						fn(b, c)
					})
				})
			}
		})
	}
}

func eachData(b *testing.B, fn func(*testing.B, []*workload.Workload)) {
	b.Helper()
	data, err := corpus()
	check(b, err)
	switch {
	case data[0].Generated:
		b.Run("data=generated", func(b *testing.B) { fn(b, data) })
	case *byFile:
		for i, w := range data {
			b.Run("data="+w.Name, func(b *testing.B) { fn(b, data[i:i+1]) })
		}
	default:
		b.Run("data=corpus", func(b *testing.B) { fn(b, data) })
	}
}

// race checks the contenders against franz-go's default and returns them ready to time.
func (c cell) race(b *testing.B, d measure.Direction, contenders ...measure.Contender) *measure.Race {
	b.Helper()
	r, err := measure.NewRace(b.Context(), d, c.files, measure.Franz(c.typ, 0), contenders...)
	check(b, err)
	return r
}

// rounds runs a round of each race for every iteration, then checks the bytes again.
func rounds(b *testing.B, races ...*measure.Race) {
	b.Helper()
	for b.Loop() {
		for _, r := range races {
			check(b, r.Round(b.Context()))
		}
	}
	for _, r := range races {
		check(b, r.Verify(b.Context()))
	}
	b.ReportMetric(0, "ns/op") // a round's time mixes all the contenders'
}

// reportSpeeds reports the second contender's speed and its multiple of the first's.
func reportSpeeds(b *testing.B, d measure.Direction, r *measure.Race) {
	b.Helper()
	b.ReportMetric(r.Totals[1].Speed()/r.Totals[0].Speed(), fmt.Sprintf("%s-x", d))
	b.ReportMetric(r.Totals[1].Speed(), fmt.Sprintf("%s-MB/s", d))
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
