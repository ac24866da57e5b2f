package bench

import (
	"runtime"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kpress-go/kpress/internal/bench/measure"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

// BenchmarkTwoGoroutines reports the throughput of two goroutines that share
// their Codecs over that of one. It goes by elapsed time, so it needs two idle
// cores. franz-go's figure, with nothing shared, shows what the machine allows.
func BenchmarkTwoGoroutines(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("needs GOMAXPROCS of 2 or more")
	}
	eachCell(b, allTypes, func(b *testing.B, c cell) {
		b.Helper()
		pairs := map[string]*pair{}
		for _, d := range directions {
			r := c.race(b, d, measure.Kpress("kpress", c.typ), measure.Franz(c.typ, 0), measure.Franz(c.typ, 0))
			pairs[string(d)+"-speedup"] = &pair{passes: [2]pass{r.Solo(0), r.Solo(0)}}
			pairs["franz-go-"+string(d)+"-speedup"] = &pair{passes: [2]pass{r.Solo(1), r.Solo(2)}}
		}
		for b.Loop() {
			for _, p := range pairs {
				p.alone += together(b, p.passes[:1])
				p.both += together(b, p.passes[:])
			}
		}
		b.ReportMetric(0, "ns/op")
		for unit, p := range pairs {
			b.ReportMetric(2*p.alone.Seconds()/p.both.Seconds(), unit)
		}
	})
}

type pass = func() (measure.Tally, error)

type pair struct {
	passes      [2]pass
	alone, both time.Duration
}

func together(b *testing.B, passes []pass) time.Duration {
	b.Helper()
	var g errgroup.Group
	start := time.Now()
	for _, run := range passes {
		g.Go(func() error {
			_, err := run()
			return err
		})
	}
	check(b, g.Wait())
	return time.Since(start)
}

// BenchmarkLargeBatch reports the time for a byte in one batch of about 16 MiB over the
// time for the same records in 1 MiB batches. franz-go's figure shows how much
// of any growth is the cache's.
func BenchmarkLargeBatch(b *testing.B) {
	const small, large = 1 << 20, 15 << 20 // of keys and values
	for _, typ := range allTypes {
		b.Run("codec="+typ.String(), func(b *testing.B) {
			eachData(b, func(b *testing.B, data []*workload.Workload) {
				b.Helper()
				w := joined(b, data, large)
				var races []*measure.Race
				for _, d := range directions {
					for _, size := range []int{small, 2 * large} {
						c := cell{typ: typ, files: [][][]byte{w.Batches(size)}}
						races = append(races, c.race(b, d, measure.Kpress("kpress", typ), measure.Franz(typ, 0)))
					}
				}
				rounds(b, races...)
				for i, d := range directions {
					for who, prefix := range []string{"", "franz-go-"} {
						b.ReportMetric(races[2*i].Totals[who].Speed()/races[2*i+1].Totals[who].Speed(), prefix+string(d)+"-growth")
					}
				}
			})
		})
	}
}

// joined returns size bytes of data's records, none of them repeated.
func joined(b *testing.B, data []*workload.Workload, size int) *workload.Workload {
	b.Helper()
	if data[0].Generated {
		return workload.Events(1, size)
	}
	all := new(workload.Workload)
	for _, w := range data {
		for _, r := range w.Records {
			all.Records = append(all.Records, r)
			if size -= r.Size(); size <= 0 {
				return all
			}
		}
	}
	b.Skip("needs 15 MiB of records")
	return nil
}
