package deflate

import (
	"math/bits"
	"slices"
)

// codeLengths fills lengths with a Huffman code for counts in which no code is
// longer than limit. Symbols that do not occur get none, except that there are
// always two codes or more, because some readers refuse an incomplete code.
// The counts must add up to less than 1<<32.
func codeLengths(lengths []uint8, counts []uint32, limit int) {
	const symbolBits = 16
	var buf [LitLenSymbols]uint64
	leaves := buf[:0]
	for sym, n := range counts {
		if n != 0 {
			leaves = append(leaves, uint64(n)<<symbolBits|uint64(sym))
		}
	}
	for sym := 0; len(leaves) < 2; sym++ {
		if counts[sym] == 0 {
			leaves = append(leaves, uint64(sym))
		}
	}
	slices.Sort(leaves)

	var weights [LitLenSymbols]uint32
	for i, leaf := range leaves {
		weights[i] = uint32(leaf >> symbolBits)
	}
	perLength := leavesPerDepth(weights[:len(leaves)], limit)

	clear(lengths)
	for length := limit; length > 0; length-- {
		n := perLength[length]
		for _, leaf := range leaves[:n] {
			lengths[uint16(leaf)] = uint8(length)
		}
		leaves = leaves[n:]
	}
}

// leavesPerDepth returns how many leaves a Huffman tree for the ascending
// weights has at each depth, down to limit.
func leavesPerDepth(weights []uint32, limit int) (perDepth [maxCodeLength + 2]int) {
	// Inner nodes are made in order of weight, so they form a second sorted
	// queue beside the leaves, and each one's parent comes after it.
	var (
		sums       [LitLenSymbols]uint32
		parents    [LitLenSymbols]uint16
		leaf, node int
	)
	root := len(weights) - 2
	for next := 0; next <= root; next++ {
		for range 2 {
			if leaf < len(weights) && (node == next || weights[leaf] <= sums[node]) {
				sums[next] += weights[leaf]
				leaf++
			} else {
				sums[next] += sums[node]
				parents[node] = uint16(next)
				node++
			}
		}
	}

	// Each inner node turns one leaf into two that lie a level lower. Where that
	// would pass the limit, it splits the deepest leaf that still has room.
	var depths [LitLenSymbols]uint16
	perDepth[1] = 2
	for node := root - 1; node >= 0; node-- {
		depths[node] = depths[parents[node]] + 1
		depth := min(int(depths[node]), limit-1)
		for perDepth[depth] == 0 {
			depth--
		}
		perDepth[depth]--
		perDepth[depth+1] += 2
	}
	return perDepth
}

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
