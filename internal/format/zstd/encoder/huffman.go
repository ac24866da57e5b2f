package encoder

import (
	"math"
	"slices"

	"github.com/kpress-go/kpress/internal/format/zstd"
	"github.com/kpress-go/kpress/internal/kernel/entropy"
)

// maxHuffmanDescription is the format's limit, size byte included.
const maxHuffmanDescription = 128

// literalCounts holds the count of each byte in its first set. The others let
// equal neighbours be counted without waiting for each other.
type literalCounts [4][256]uint32

// countLiteralsGeneric fills c. It returns a multiple of entropy.QuickStep that is
// above all the literals, and how many different ones there are.
func countLiteralsGeneric(c *literalCounts, literals []byte) (alphabet, distinct int) {
	c[0], c[1] = [256]uint32{}, [256]uint32{}
	for ; len(literals) >= 4; literals = literals[4:] {
		c[0][literals[0]]++
		c[1][literals[1]]++
		c[0][literals[2]]++
		c[1][literals[3]]++
	}
	for _, b := range literals {
		c[0][b]++
	}
	for b, n := range &c[1] {
		if c[0][b] += n; c[0][b] != 0 {
			alphabet, distinct = b, distinct+1
		}
	}
	return alphabet&-entropy.QuickStep + entropy.QuickStep, distinct
}

// A huffmanCode is a code for literals.
type huffmanCode struct {
	words   [256]uint16
	lengths [256]uint8
}

// A codeShape is what a description of a code needs besides the lengths.
type codeShape struct {
	perLength [16]uint32 // how many bytes have each length
	longest   int
	last      int // byte that has a code
}

// assignWordsGeneric sets the words of the bytes that have a length, all of which lie
// below alphabet. The lengths form a complete code, and shape is zero.
func assignWordsGeneric(c *huffmanCode, shape *codeShape, alphabet int) {
	var present [256]uint8
	count := 0
	for b, n := range c.lengths[:alphabet] {
		present[uint8(count)] = uint8(b)
		count += int(n+15) >> 4
	}
	for _, b := range present[:count] {
		n := c.lengths[b] % 16
		c.words[b] = uint16(shape.perLength[n])
		shape.perLength[n]++
		shape.longest = max(shape.longest, int(n))
	}
	shape.perLength[0], shape.last = uint32(256-count), int(present[count-1])
	// The longest codes come first (RFC 8878, 4.2.1.3).
	var first [16]uint16
	for n := shape.longest - 1; n > 0; n-- {
		first[n] = (first[n+1] + uint16(shape.perLength[n+1])) >> 1
	}
	for _, b := range present[:count] {
		c.words[b] += first[c.lengths[b]%16]
	}
}

// quickLimit returns the longest code to give n literals. A flatter code is shorter to
// describe, which gains 0.6% on 1 KiB batches, and readers fill a smaller table.
func quickLimit(n, distinct int) int {
	return min(max(bits32(n)-2, 7, bits32(distinct-1)+1), zstd.MaxHuffmanBits)
}

// fit sets c's lengths for the counts of n literals. If exact is set, it takes the best of
// several codes, Huffman's own among them, and overwrites out[pos:] to price their descriptions.
func (c *huffmanCode) fit(out *blockBuffer, pos int, counts []uint32, n, distinct int, exact bool) {
	lengths, limit := c.lengths[:len(counts)], quickLimit(n, distinct)
	// Where one byte dominates, quick lengths can lose 4%, and this many literals repay a sort.
	if !exact && n >= 2<<10 && 4*int(slices.Max(counts)) > n {
		entropy.CodeLengths(lengths, counts, zstd.MaxHuffmanBits)
		return
	}
	entropy.QuickLengths(lengths, counts, limit)
	if !exact {
		return
	}
	best, least := c.lengths, math.MaxInt
	price := func() {
		bits, _ := c.bits(counts)
		if end, ok := c.describe(out, pos, len(counts)); ok && bits+8*end < least {
			best, least = c.lengths, bits+8*end
		}
	}
	price()
	entropy.CodeLengths(lengths, counts, zstd.MaxHuffmanBits)
	price()
	if limit < zstd.MaxHuffmanBits {
		entropy.QuickLengths(lengths, counts, limit+1)
		price()
	}
	c.lengths = best
}

// describe sets c's words from its lengths, and writes its description to out[pos:].
// It returns the description's end, or false for the few codes that the format
// cannot describe.
func (c *huffmanCode) describe(out *blockBuffer, pos, alphabet int) (end int, ok bool) {
	var shape codeShape
	assignWords(c, &shape, alphabet)
	// The last byte's weight follows from the others.
	lengths := c.lengths[:shape.last]
	shape.perLength[c.lengths[shape.last]%16]--
	shape.perLength[0] -= uint32(255 - shape.last)
	var weights [16]uint8
	for n := 1; n <= shape.longest; n++ {
		weights[n%16] = uint8(shape.longest + 1 - n)
	}

	end = compressWeights(out, pos+1, lengths, &weights, &shape)
	out[pos] = byte(end - pos - 1)
	const mostDirect = 128
	if direct := pos + 1 + (len(lengths)+1)/2; len(lengths) <= mostDirect && direct <= end {
		clear(out[pos:direct])
		out[pos] = byte(mostDirect - 1 + len(lengths))
		for i, n := range lengths {
			out[pos+1+i/2] |= weights[n%16] << (4 - i%2*4)
		}
		return direct, true
	}
	return end, end-pos <= maxHuffmanDescription
}

// compressWeights writes the weight of each length with FSE, and returns the end.
func compressWeights(out *blockBuffer, pos int, lengths []uint8, weights *[16]uint8, shape *codeShape) int {
	if len(lengths) < 2 {
		return pos + maxHuffmanDescription // both states need a weight to begin with
	}
	var (
		counts [16]uint32
		h      entropy.FSEHistogram
		table  weightTable
	)
	for n := range shape.longest + 1 {
		counts[weights[n%16]%16] = shape.perLength[n%16]
	}
	if first := weights[lengths[0]%16] % 16; int(counts[first]) == len(lengths) {
		// Readers stop when they run out of bits, and a lone symbol takes none.
		counts[first^1] = 1
	}
	h.Gather(counts[:zstd.MaxHuffmanBits+1])
	// The smallest table is the quickest to build, here and in every reader.
	w := entropy.BitWriter{Buf: out[:], Pos: pos + table.encoder.Fit(out[pos:], &h, zstd.MinTableLog)}
	table.weights, table.lengths = *weights, shape.longest+1

	// Two states take turns, and the one for even places is read first.
	var states [2]uint32
	n := len(lengths) - 2
	states[n%2], states[1-n%2] = table.encoder.First(weights[lengths[n]%16]), table.encoder.First(weights[lengths[n+1]%16])
	for ; n%weightsAtOnce != 0; n-- {
		next, bits, count := table.encoder.Encode(states[(n-1)%2], weights[lengths[n-1]%16])
		states[(n-1)%2] = next
		w.Write(bits, count)
	}
	writeWeights(&w, lengths[:n], &table, &states)
	table.encoder.Finish(&w, states[1])
	table.encoder.Finish(&w, states[0])
	return endStream(&w)
}

// A weightTable is the FSE table for a code's weights.
type weightTable struct {
	encoder entropy.FSEEncoder
	weights [16]uint8 // of each length
	lengths int       // how many there are, from 0 on
}

const weightsAtOnce = 8

// writeWeightsGeneric writes the weights of a multiple of weightsAtOnce lengths, last first.
func writeWeightsGeneric(w *entropy.BitWriter, lengths []uint8, t *weightTable, states *[2]uint32) {
	even, odd := states[0], states[1]
	for i := len(lengths); i >= 2; i -= 2 {
		var (
			first, second uint64
			width, more   uint
		)
		odd, first, width = t.encoder.Encode(odd, t.weights[lengths[i-1]%16])
		even, second, more = t.encoder.Encode(even, t.weights[lengths[i-2]%16])
		w.Write(first|second<<(width&63), width+more)
	}
	states[0], states[1] = even, odd
}

// endStream writes the bit from which a reader starts backwards, and returns the
// stream's end.
func endStream(w *entropy.BitWriter) int {
	w.Buf[w.Pos] = byte(w.Bits | 1<<(w.Count&7))
	return w.Pos + 1
}

// bits returns what c spends on counts, or false if it lacks a byte that occurs.
func (c *huffmanCode) bits(counts []uint32) (bits int, ok bool) {
	var missing uint32
	for b, n := range counts {
		length := uint32(c.lengths[uint8(b)])
		bits += int(n * length)
		missing |= n & uint32(int32(length-1)>>31)
	}
	return bits, missing == 0
}
