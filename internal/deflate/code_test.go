package deflate

import (
	"math"
	"math/rand/v2"
	"testing"
)

// skewedCode returns a complete code with lengths from very short to the limit.
func skewedCode(random *rand.Rand) *Code {
	var h Histogram
	for _, counts := range [][]uint32{h.LitLen[:], h.Dist[:]} {
		for sym := range counts {
			counts[sym] = 1 << random.IntN(22)
		}
	}
	c := new(Code)
	c.build(&h, maxCodeLength, maxCodeLength)
	return c
}

func TestCodeLengthsAreCompleteAndLimited(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 3000 {
		size, limit := []int{headerSymbols, DistSymbols, LitLenSymbols}[round%3], []int{7, 12, 13 + round%3}[round%3]
		counts, lengths := make([]uint32, size), make([]uint8, size)
		for range random.IntN(2 * size) {
			counts[random.IntN(size)] = 1 + random.Uint32N(1<<random.IntN(23))
		}
		codeLengths(lengths, counts, limit)
		space := 0
		for sym, length := range lengths {
			if int(length) > limit || (length == 0 && counts[sym] != 0) {
				t.Fatalf("%v: symbol %d has length %d", counts, sym, length)
			}
			if length != 0 {
				space += 1 << (limit - int(length))
			}
		}
		if space != 1<<limit {
			t.Fatalf("%v: the code fills %d of %d", counts, space, 1<<limit)
		}
	}
}

func TestCodeLengthsAreOptimal(t *testing.T) {
	var lengths [7]uint8
	codeLengths(lengths[:], []uint32{45, 13, 0, 12, 16, 9, 5}, maxCodeLength)
	if want := [7]uint8{1, 3, 0, 3, 3, 4, 4}; lengths != want {
		t.Errorf("got %v, want %v", lengths, want)
	}
}

func TestSymbols(t *testing.T) {
	// The first value of each symbol, from RFC 1951, 3.2.5.
	lengths := []int{3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 15, 17, 19, 23, 27, 31, 35, 43, 51, 59, 67, 83, 99, 115, 131, 163, 195, 227, 258, 259}
	for i, first := range lengths[:len(lengths)-1] {
		for length := first; length < lengths[i+1]; length++ {
			sym, extra := lengthSymbol(length)
			if sym != firstLength+i || int(extra.Bits) != length-first || int(extra.Len) != lengthExtraBits(sym) {
				t.Fatalf("length %d: got symbol %d and %v", length, sym, extra)
			}
		}
	}
	next := 1
	for sym := range DistSymbols {
		least, extra := distRange(sym)
		if least != next {
			t.Fatalf("symbol %d begins at %d, want %d", sym, least, next)
		}
		for ; next < least+1<<extra; next++ {
			if got := distSymbol(next); got != uint32(sym) {
				t.Fatalf("distance %d: got symbol %d, want %d", next, got, sym)
			}
		}
	}
	if next != maxDistance+1 {
		t.Errorf("the distances end at %d", next-1)
	}
}

func TestLog2(t *testing.T) {
	for x := 1e-6; x < 1e9; x *= 1.013 {
		if got := log2(float32(x)); math.Abs(float64(got)-math.Log2(x)) > 0.002 {
			t.Fatalf("log2(%v) = %v", x, got)
		}
	}
}
