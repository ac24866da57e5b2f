package encoder

import "github.com/kpress-go/kpress/internal/format/deflate"

// A histogram counts the symbols of one block.
type histogram [symbols]uint32

// count sets h to the symbols of a block of tokens.
func (h *histogram) count(tokens []token) {
	clear(h[:])
	countTokens(h[:], tokens)
	h[deflate.EndOfBlock] = 1
}

func countTokens(counts []uint32, tokens []token) {
	for ; len(tokens) >= 4; tokens = tokens[4:] {
		counts[uint16(tokens[0])]++
		counts[uint16(tokens[1])]++
		counts[uint16(tokens[2])]++
		counts[uint16(tokens[3])]++
	}
	for _, t := range tokens {
		counts[uint16(t)]++
	}
}

func (h *histogram) matches() (count int) {
	for _, n := range h[firstDist:] {
		count += int(n)
	}
	return count
}

// extraBits returns how many bits follow h's symbols under any code.
func (h *histogram) extraBits() int {
	return spent(extraBits[deflate.EndOfBlock:], h[deflate.EndOfBlock:])
}

// add joins other's block to h's.
func (h *histogram) add(other *histogram) {
	for sym, n := range other {
		h[sym] += n
	}
	h[deflate.EndOfBlock] = 1
}

// extraBits holds how many bits follow each symbol under any code.
var extraBits = func() (extra lengthList) {
	for sym := deflate.FirstLength; sym < deflate.LitLenSymbols; sym++ {
		extra[sym] = uint8(deflate.LengthExtraBits(sym))
	}
	for sym := range deflate.DistSymbols {
		_, n := deflate.DistRange(sym)
		extra[firstDist+sym] = uint8(n)
	}
	return extra
}()

// spentGeneric returns the bits that lengths spend on counts.
func spentGeneric(lengths []uint8, counts []uint32) (bits int) {
	lengths = lengths[:len(counts)]
	for sym, n := range counts {
		bits += int(n) * int(lengths[sym])
	}
	return bits
}

// tallyGeneric returns the sum of counts, and how many are not zero.
func tallyGeneric(counts []uint32) (total, distinct int) {
	for _, n := range counts {
		total, distinct = total+int(n), distinct+int(min(n, 1))
	}
	return total, distinct
}
