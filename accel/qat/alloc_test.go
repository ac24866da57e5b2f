//go:build qat && cgo && linux && amd64 && !asan

package qat_test

import (
	"bytes"
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

// The address sanitizer moves variables to the heap.
func TestNoAllocations(t *testing.T) {
	if codectest.Instrumented {
		t.Skip("under the race detector, a sync.Pool drops what it is given")
	}
	eachCodec(t, func(t *testing.T, typ codec.Type) {
		simulate(t, func(*panel) {
			c := newCodec(t, typ)
			for _, src := range [][]byte{sample(16 << 10), sample(3 * chunk)} {
				var compressed, out []byte
				allocs := codectest.Allocations(100, func() {
					compressed, _ = c.Compress(compressed[:0], src)
					out, _ = c.Decompress(out[:0], compressed)
				})
				if s := c.Stats(); allocs > 0 || !bytes.Equal(out, src) || s.Compress[0].Fallbacks > 0 {
					t.Errorf("%d bytes: %v allocations; stats %+v", len(src), allocs, s)
				}
			}
		})
	})
}
