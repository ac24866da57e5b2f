//go:build qat && cgo && linux && amd64 && !asan

package qat_test

import (
	"bytes"
	"testing"
)

// The address sanitizer moves variables to the heap.
func TestNoAllocations(t *testing.T) {
	simulate(t, func(*panel) {
		c, src := newCodec(t), sample(16<<10)
		compressed, out := make([]byte, 0, chunk), make([]byte, 0, chunk)
		allocs := testing.AllocsPerRun(100, func() {
			compressed, _ = c.Compress(compressed[:0], src)
			out, _ = c.Decompress(out[:0], compressed)
		})
		if s := c.Stats(); allocs > 0 || !bytes.Equal(out, src) || s.Compress[0].Fallbacks+s.Decompress[0].Fallbacks > 0 {
			t.Errorf("%v allocations; stats %+v", allocs, s)
		}
	})
}
