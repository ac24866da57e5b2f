package entropy

import "slices"

// The largest alphabet and the longest code of any format, both deflate's.
const (
	maxSymbols    = 286
	maxCodeLength = 15
)

// CodeLengths fills lengths with a Huffman code for counts in which no code is
// longer than limit. Symbols that do not occur get none, except that there are
// always two codes or more, because some readers refuse an incomplete code.
// The counts must add up to less than 1<<32.
func CodeLengths(lengths []uint8, counts []uint32, limit int) {
	const symbolBits = 16
	var buf [maxSymbols]uint64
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

	var weights [maxSymbols]uint32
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
		sums       [maxSymbols]uint32
		parents    [maxSymbols]uint16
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
	var depths [maxSymbols]uint16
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
