package lz4

import (
	"bytes"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/internal/codectest"
)

// lastSequence returns the lengths of block's last match and of the literals after it.
func lastSequence(block []byte) (match, literals int) {
	length := func(nibble byte) int {
		n := int(nibble)
		for more := nibble == 15; more; block = block[1:] {
			n, more = n+int(block[0]), block[0] == 255
		}
		return n
	}
	for {
		token := block[0]
		block = block[1:]
		if literals = length(token >> 4); literals == len(block) {
			return match, literals
		}
		block = block[literals+2:]
		match = length(token&15) + minMatch
	}
}

func checkBlock(t *testing.T, src []byte) {
	block := make([]byte, lz4.CompressBlockBound(len(src)))
	n, err := CompressBlock(src, block)
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, len(src))
	if n, err := lz4.UncompressBlock(block[:n], got); err != nil || !bytes.Equal(got[:n], src) {
		t.Fatalf("%d bytes came back as %d, error %v", len(src), n, err)
	}
	// Go's decoder does not mind these rules, but liblz4 and Java do.
	if match, literals := lastSequence(block[:n]); match > 0 && (literals < 5 || match+literals < 12) {
		t.Fatalf("%d bytes end in a match of %d and %d literals", len(src), match, literals)
	}
}

func TestLZ4Block(t *testing.T) {
	for size := 1; size < 600; size++ {
		checkBlock(t, make([]byte, size))
		checkBlock(t, codectest.Text(1, size))
		checkBlock(t, codectest.Mixed(uint64(size), size*size/4+1))
	}
	// Repeats that lie just inside and just outside the window.
	for period := window - 2; period <= window+2; period++ {
		checkBlock(t, bytes.Repeat(append(codectest.Random(1, 50), make([]byte, period-50)...), 3))
	}
}

func FuzzLZ4Block(f *testing.F) {
	f.Add(codectest.Text(1, 300), uint8(0))
	f.Add(codectest.Mixed(1, 700), uint8(100))
	f.Fuzz(func(t *testing.T, data []byte, repeats uint8) {
		if len(data) > 0 {
			checkBlock(t, bytes.Repeat(data[:min(len(data), 4096)], 1+int(repeats)))
		}
	})
}
