package acceltest

import (
	"fmt"
	"sync"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/codectest"
)

// largeInput is the size above which a quick run tries one level only.
const largeInput = 256<<10 + 1

type input struct {
	kind string
	data []byte
}

func (in input) String() string { return fmt.Sprintf("%d %s bytes", len(in.data), in.kind) }

var huge = sync.OnceValue(func() []byte { return codectest.Repetitive(1, 64<<20) })

// boundaries are the sizes at which a format or a provider starts a new block
// or window, or switches to another encoder or length field.
var boundaries = map[accel.Type][]int{
	accel.Gzip:   {32 << 10, 65535, 64 << 10, 128 << 10, 512 << 10},
	accel.Snappy: {1 << 10, 4 << 10, 16 << 10, 32 << 10, 64 << 10, 4 << 20},
	accel.LZ4:    {64 << 10, 256 << 10, 1 << 20, 4 << 20},
	accel.Zstd:   {256, 1 << 10, 16 << 10, 64 << 10, 64<<10 + 256, 128 << 10, 256 << 10, 1 << 20},
}

func inputs(t accel.Type) []input {
	all := []input{
		{"zero", make([]byte, 70_000)},
		{"random", codectest.Random(1, 1000)},
		{"random", codectest.Random(2, 200_000)},
		{"text", codectest.Text(1, 1<<10)},
		{"text", codectest.Text(2, 16<<10)},
		{"mixed", codectest.Mixed(1, 150_000)},
	}
	for _, n := range []int{0, 1, 2, 3, 4, 5, 8, 12, 13, 15, 16, 17, 31, 32, 33, 100} {
		all = append(all, input{"text", codectest.Text(3, n)})
	}
	for _, boundary := range boundaries[t] {
		for n := boundary - 1; n <= boundary+1; n++ {
			all = append(all, input{"repetitive", huge()[:n:n]})
			if n <= 64<<10+1 {
				all = append(all, input{"random", codectest.Random(3, n)})
			}
		}
	}
	return append(all, input{"repetitive", huge()})
}
