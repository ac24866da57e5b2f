package deflate

import "math/bits"

// A Codeword is a run of bits, the first of which is the lowest.
type Codeword struct {
	Bits uint32
	Len  uint8
}

// canonical fills words with the codes that RFC 1951, 3.2.2 assigns to lengths.
func canonical(words []Codeword, lengths []uint8) {
	// Gather the symbols that have a code without a branch, which would often be
	// mispredicted.
	var buf [LitLenSymbols + 2]uint16
	count := uint(0)
	for sym, n := range lengths {
		buf[count] = uint16(sym)
		count += (uint(n) + 255) >> 8
	}
	coded := buf[:count]

	var perLength, next [maxCodeLength + 1]uint16 // codes start at the top bit
	for _, sym := range coded {
		perLength[lengths[sym]&maxCodeLength]++
	}
	for n := 1; n < maxCodeLength; n++ {
		next[n+1] = next[n] + perLength[n]<<(16-n)
	}
	clear(words[:len(lengths)])
	for _, sym := range coded {
		n := lengths[sym] & maxCodeLength
		words[sym] = Codeword{uint32(bits.Reverse16(next[n])), n}
		next[n] += 1 << (16 - n)
	}
}
