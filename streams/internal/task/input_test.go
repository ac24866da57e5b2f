package task

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestInputSkipsMarkersAndNothingElse(t *testing.T) {
	for seed := range uint64(50) {
		rng := rand.New(rand.NewPCG(seed, 0))
		oneIn := 1 + rng.IntN(1<<rng.IntN(9)) // from only markers to long runs of records
		var in Input
		var got, want []int64
		take := func(n int) {
			for in.skipMarkers(); n > 0 && in.Queued() > 0; in.skipMarkers() {
				got = append(got, in.queue[0].Offset)
				in.pop()
				n--
			}
		}
		end := int64(0)
		for range 20 {
			fetched := make([]*kgo.Record, 1+rng.IntN(200))
			for i := range fetched {
				marker := rng.IntN(oneIn) == 0
				fetched[i] = &kgo.Record{Offset: end, Attrs: kgo.NewRecordAttrs(kgo.RecordAttrsOpts{Control: marker})}
				if !marker {
					want = append(want, end)
				}
				end++
			}
			in.Push(fetched)
			take(rng.IntN(200))
			if rng.IntN(5) == 0 {
				in.Clear()
				want = want[:len(got)]
				in.Position = end
			}
		}
		take(in.Queued())
		if !slices.Equal(got, want) || in.Position != end {
			t.Errorf("seed %d: read %d records up to %d, want %d up to %d", seed, len(got), in.Position, len(want), end)
		}
	}
}
