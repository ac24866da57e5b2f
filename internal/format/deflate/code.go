package deflate

import (
	"sync"

	"github.com/kpress-go/kpress/internal/entropy"
)

// Block types, as in a block's header.
const (
	storedBlock = iota
	fixedBlock
	dynamicBlock
)

// maxHeaderSize holds any block header: 74 bits, then 7 at most for a symbol.
const maxHeaderSize = (74 + 7*(LitLenSymbols+DistSymbols) + 7) / 8

// A Code is the Huffman codes of a block, and the header that announces them.
type Code struct {
	LitLen [LitLenSymbols + 2]Codeword // the fixed code has two that are never used
	Dist   [DistSymbols]Codeword

	header     [maxHeaderSize + entropy.WriterSlack]byte
	headerBits int
}

// Header returns the header of a block that is not the last, and its length in
// bits. The caller must not change it.
func (c *Code) Header() (header []byte, bits int) {
	return c.header[:(c.headerBits+7)/8], c.headerBits
}

// Length returns the code and extra bits for a match of 3 to 258 bytes.
func (c *Code) Length(length int) Codeword {
	sym, extra := lengthSymbol(length)
	word := c.LitLen[sym]
	return Codeword{word.Bits | extra.Bits<<word.Len, word.Len + extra.Len}
}

// codedBits returns the size of h's block under c, less the extra bits that are
// the same under any code. c must have a code for each symbol that occurs.
func (c *Code) codedBits(h *Histogram) int {
	return c.headerBits + int(spent(c.LitLen[:], h.LitLen[:])+spent(c.Dist[:], h.Dist[:]))
}

// spent returns the bits that words spend on counts.
func spent[N uint32 | float32](words []Codeword, counts []N) (bits N) {
	words = words[:len(counts)]
	for sym, n := range counts {
		bits += n * N(words[sym].Len)
	}
	return bits
}

// fixedLengths returns the lengths of RFC 1951, 3.2.6, which need no header.
// Each alphabet has two more codes than symbols.
func fixedLengths() (litLen [LitLenSymbols + 2]uint8, dist [DistSymbols + 2]uint8) {
	for sym := range litLen {
		switch {
		case sym < 144 || sym >= 280:
			litLen[sym] = 8
		case sym < 256:
			litLen[sym] = 9
		default:
			litLen[sym] = 7
		}
	}
	for sym := range dist {
		dist[sym] = 5
	}
	return litLen, dist
}

var fixedCode = sync.OnceValue(func() *Code {
	c := &Code{headerBits: 3}
	c.header[0] = fixedBlock << 1
	litLen, dist := fixedLengths()
	canonical(c.LitLen[:], litLen[:])
	canonical(c.Dist[:], dist[:DistSymbols])
	return c
})

// build makes c the best code for h within the given limits on length.
func (c *Code) build(h *Histogram, litLenLimit, distLimit int) {
	// The header lists both alphabets as one, less the unused end of each.
	var lengths [LitLenSymbols + DistSymbols]uint8
	litLen := lengths[:LitLenSymbols]
	entropy.CodeLengths(litLen, h.LitLen[:], litLenLimit)
	canonical(c.LitLen[:], litLen)
	litLen = trimZeros(litLen, firstLength)

	dist := lengths[len(litLen):][:DistSymbols]
	entropy.CodeLengths(dist, h.Dist[:], distLimit)
	canonical(c.Dist[:], dist)
	dist = trimZeros(dist, 1)

	c.writeHeader(lengths[:len(litLen)+len(dist)], len(litLen))
}

func trimZeros(lengths []uint8, keep int) []uint8 {
	for len(lengths) > keep && lengths[len(lengths)-1] == 0 {
		lengths = lengths[:len(lengths)-1]
	}
	return lengths
}

// The alphabet in which a header lists code lengths: RFC 1951, 3.2.7.
const (
	repeatLast    = 16 // 3 to 6 times
	fewZeros      = 17 // 3 to 10
	manyZeros     = 18 // 11 to 138
	headerSymbols = 19
)

var (
	headerOrder     = [headerSymbols]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	headerExtraBits = [headerSymbols]uint8{repeatLast: 2, fewZeros: 3, manyZeros: 7}
)

type headerItem struct{ sym, extra uint8 }

// writeHeader lists lengths, of which the first litLens are not distances.
func (c *Code) writeHeader(lengths []uint8, litLens int) {
	var buf [LitLenSymbols + DistSymbols]headerItem
	items := appendRuns(buf[:0], lengths)

	var (
		counts          [headerSymbols]uint32
		widths, ordered [headerSymbols]uint8
		words           [headerSymbols]Codeword
	)
	for _, item := range items {
		counts[item.sym]++
	}
	entropy.CodeLengths(widths[:], counts[:], 7)
	canonical(words[:], widths[:])
	for i, sym := range headerOrder {
		ordered[i] = widths[sym]
	}
	listed := trimZeros(ordered[:], 4)

	w := newBitWriter(c.header[:])
	w.write(Codeword{dynamicBlock << 1, 3})
	w.write(Codeword{uint32(litLens - firstLength), 5})
	w.write(Codeword{uint32(len(lengths) - litLens - 1), 5})
	w.write(Codeword{uint32(len(listed) - 4), 4})
	for _, width := range listed {
		w.write(Codeword{uint32(width), 3})
	}
	for _, item := range items {
		word := words[item.sym]
		w.write(Codeword{word.Bits | uint32(item.extra)<<word.Len, word.Len + headerExtraBits[item.sym]})
	}
	c.headerBits = w.Len()
}

// appendRuns appends lengths to items with their runs folded.
func appendRuns(items []headerItem, lengths []uint8) []headerItem {
	for i := 0; i < len(lengths); {
		length, run := lengths[i], 1
		for i+run < len(lengths) && lengths[i+run] == length && run < 138 {
			run++
		}
		switch {
		case length == 0 && run >= 11:
			items = append(items, headerItem{manyZeros, uint8(run - 11)})
		case length == 0 && run >= 3:
			items = append(items, headerItem{fewZeros, uint8(run - 3)})
		case run >= 3 && i > 0 && lengths[i-1] == length:
			run = min(run, 6)
			items = append(items, headerItem{repeatLast, uint8(run - 3)})
		default:
			run = 1
			items = append(items, headerItem{length, 0})
		}
		i += run
	}
	return items
}
