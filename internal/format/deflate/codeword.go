package deflate

import "math/bits"

// A Codeword is a run of bits, the first of which is the lowest.
type Codeword struct {
	Bits uint32
	Len  uint8
}

// canonical fills words with the codes that RFC 1951, 3.2.2 assigns to lengths.
func canonical(words []Codeword, lengths []uint8) {
	var perLength, next [maxCodeLength + 1]uint16
	for _, n := range lengths {
		if n != 0 {
			perLength[n]++
		}
	}
	for n := 1; n < maxCodeLength; n++ {
		next[n+1] = (next[n] + perLength[n]) << 1
	}
	for sym, n := range lengths {
		if n == 0 {
			words[sym] = Codeword{}
			continue
		}
		words[sym] = Codeword{uint32(bits.Reverse16(next[n]) >> (16 - n)), n}
		next[n]++
	}
}
