package deflate

import (
	"math/bits"
	"sync"
)

// A meaning says what a code stands for, and how many bits to take.
//
//	bits  0-7   the length of the code and its extra bits together
//	bits  8-11  the length of the code
//	bits 12-15  flags
//	bits 16-31  the literal, or the least length or distance
type meaning uint32

const (
	isLiteral meaning = 1 << (12 + iota)
	isEnd
	isLong // longer than the table's index
	isInvalid

	perCodeBit meaning = 1<<8 | 1
)

func (m meaning) size() uint { return uint(m & 63) }

// value adds the extra bits in next, which starts with m's code.
func (m meaning) value(next uint64) int {
	return int(m>>16) + int(next&(1<<m.size()-1)>>(m>>8&15))
}

// alphabets holds the meaning of each symbol, less the length of its code.
type alphabets struct {
	litLen [LitLenSymbols + 2]meaning
	dist   [DistSymbols + 2]meaning
	header [headerSymbols]meaning
}

var meanings = sync.OnceValue(func() *alphabets {
	a := new(alphabets)
	for b := range 256 {
		a.litLen[b] = meaning(b)<<16 | isLiteral
	}
	a.litLen[EndOfBlock] = isEnd
	for length := maxMatch; length >= 3; length-- {
		sym, extra := lengthSymbol(length)
		a.litLen[sym] = meaning(length)<<16 | meaning(extra.Len)
	}
	for sym := range DistSymbols {
		least, extra := distRange(sym)
		a.dist[sym] = meaning(least)<<16 | meaning(extra)
	}
	for i := range 2 {
		a.litLen[LitLenSymbols+i], a.dist[DistSymbols+i] = isInvalid, isInvalid
	}
	for sym := range a.header {
		a.header[sym] = meaning(sym) << 16
	}
	return a
})

// Bits of input that index each table. Longer codes are rare.
const (
	litLenIndexBits = 11
	distIndexBits   = 8
	headerIndexBits = 7
)

// A decoding is the inverse of a Code.
type decoding struct {
	litLen               [1 << litLenIndexBits]meaning
	dist                 [1 << distIndexBits]meaning
	litLenList, distList codeList
}

// build reports whether the lengths make valid codes.
func (d *decoding) build(a *alphabets, litLen, dist []uint8) bool {
	if !d.litLenList.sort(litLen, a.litLen[:]) {
		return false
	}
	d.litLenList.index(d.litLen[:])
	if d.distList.sort(dist, a.dist[:]) {
		d.distList.index(d.dist[:])
		return true
	}

	// A block may have no distances, or one with a code of one bit.
	l := &d.distList
	if n := l.ends[maxCodeLength]; n > 1 || n != l.ends[1] {
		return false
	}
	for i := range d.dist {
		d.dist[i] = isInvalid
		if uint16(i&1) < l.ends[1] {
			d.dist[i] = l.sorted[0]
		}
	}
	return true
}

var fixedDecoding = sync.OnceValue(func() *decoding {
	litLen, dist := fixedLengths()
	d := new(decoding)
	d.build(meanings(), litLen[:], dist[:])
	return d
})

// A codeList holds meanings in the order of their codes.
type codeList struct {
	sorted [512]meaning
	ends   [maxCodeLength + 1]uint16 // where in sorted the codes of each length end
}

// sort fills l, and reports whether the lengths make a complete code.
func (l *codeList) sort(lengths []uint8, alphabet []meaning) (complete bool) {
	var counts [maxCodeLength + 1]uint16
	for _, n := range lengths {
		if n != 0 {
			counts[n&maxCodeLength]++
		}
	}
	space, start := 0, uint16(0)
	for n := 1; n <= maxCodeLength; n++ {
		l.ends[n] = start
		start += counts[n]
		space += int(counts[n]) << (maxCodeLength - n)
	}
	alphabet = alphabet[:len(lengths)]
	for sym, n := range lengths {
		if n != 0 {
			at := &l.ends[n&maxCodeLength]
			l.sorted[int(*at)%len(l.sorted)] = alphabet[sym] + meaning(n)*perCodeBit
			*at++
		}
	}
	return space == 1<<maxCodeLength
}

// index fills table, whose length is a power of two, for a complete code. It
// doubles the table for each length, since a code repeats under all later bits.
func (l *codeList) index(table []meaning) {
	table[0] = isLong
	var code uint16 // from the top bit down
	for n, size := 1, 1; size < len(table); n, size = n+1, 2*size {
		copy(table[size:], table[:size])
		for _, m := range l.sorted[l.ends[n-1]:l.ends[n]] {
			table[bits.Reverse16(code)] = m
			code += 1 << (16 - n)
		}
	}
}

// find returns the meaning of the code that starts next, without a table.
func (l *codeList) find(next uint64) meaning {
	code, first := int(bits.Reverse16(uint16(next))), 0
	for n := 1; n <= maxCodeLength; n++ {
		count := int(l.ends[n] - l.ends[n-1])
		if i := code>>(16-n) - first; i < count {
			return l.sorted[int(l.ends[n-1])+i]
		}
		first = 2 * (first + count)
	}
	return isInvalid
}
