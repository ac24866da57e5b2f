package lz4

import (
	"encoding/binary"
	"math/bits"
	"sync"
)

const (
	minMatch = 4
	// The format wants a block to end in five literals, and its last match to
	// start twelve bytes before the end.
	lastLiterals = 5
	lastMatch    = 12

	maxHashBits = 14
	// hashFactor's low zeros push all but six bytes out of a product.
	hashFactor = 0x9e3779b97f4b << 16
	// The search takes one more byte in its stride after every 2^skipBits literals.
	skipBits = 6
)

// An hashTable holds where each hash last occurred, modulo lz4's window. The
// library's table is four times the size, and has a bitmap to clear and consult.
type hashTable [1 << maxHashBits]uint16

var hashTables = sync.Pool{New: func() any { return new(hashTable) }}

// CompressBlock is the block compressor for no level. room must hold
// lz4.CompressBlockBound(len(block)) bytes.
func CompressBlock(block, room []byte) (int, error) {
	table := hashTables.Get().(*hashTable)
	n := table.compress(block, room)
	hashTables.Put(table)
	return n, nil
}

func load32(b []byte, i int) uint32 { return binary.LittleEndian.Uint32(b[i : i+4 : i+4]) }
func load64(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8 : i+8]) }

// visit records that v's low bytes occur at pos, and returns where they may
// have occurred before. That is pos itself at worst.
func (t *hashTable) visit(v uint64, shift uint, pos int) int {
	slot := &t[v*hashFactor>>(shift&63)%(1<<maxHashBits)]
	earlier := pos - int(uint16(pos)-*slot)
	*slot = uint16(pos)
	return earlier
}

func (t *hashTable) compress(src, dst []byte) int {
	hashBits := min(bits.Len(uint(len(src)))+1, maxHashBits)
	clear(t[:1<<hashBits])
	shift := uint(64 - hashBits)
	src = src[:len(src):len(src)]

	written, anchor := 0, 0 // anchor starts the literals that are not yet written
	for pos := 1; pos < len(src)-lastMatch-2; {
		// One load serves three positions.
		v := load64(src, pos)
		from, next := t.visit(v, shift, pos), t.visit(v>>8, shift, pos+1)
		if load32(src, from) != uint32(v) || from == pos {
			from, pos = next, pos+1
			next = t.visit(v>>16, shift, pos+1)
			if load32(src, from) != uint32(v>>8) || from == pos {
				from, pos = next, pos+1
				if load32(src, from) != uint32(v>>16) || from == pos {
					pos += 1 + (pos-anchor)>>skipBits
					continue
				}
			}
		}

		offset := pos - from
		end := matchEnd(src[:len(src)-lastLiterals], pos+minMatch, offset)
		for pos > anchor && pos > offset && src[pos-1] == src[pos-1-offset] {
			pos--
		}

		literals, length := pos-anchor, end-pos-minMatch
		if literals < 15 && anchor+16 <= len(src) && written+19 <= len(dst) {
			// One wide copy beats a call, and what it adds is overwritten.
			out := (*[19]byte)(dst[written:])
			out[0] = byte(literals<<4 | min(length, 15))
			*(*[16]byte)(out[1:]) = [16]byte(src[anchor:])
			written += 1 + literals
		} else {
			written = putLiterals(dst, written, src[anchor:pos], min(length, 15))
		}
		binary.LittleEndian.PutUint16(dst[written:written+2], uint16(offset))
		written = putLength(dst, written+2, length)

		pos, anchor = end, end
		if pos < len(src)-lastMatch {
			t.visit(load64(src, pos-2), shift, pos-2)
		}
	}
	return putLiterals(dst, written, src[anchor:], 0)
}

// matchEnd returns where src, from pos on, first differs from itself at offset.
// It leaves src's last few bytes unexamined.
func matchEnd(src []byte, pos, offset int) int {
	for ; pos+8 <= len(src); pos += 8 {
		if diff := load64(src, pos) ^ load64(src, pos-offset); diff != 0 {
			return pos + bits.TrailingZeros64(diff)>>3
		}
	}
	return pos
}

// putLiterals writes a token and its literals at dst[at], and returns their end.
func putLiterals(dst []byte, at int, literals []byte, matchNibble int) int {
	dst[at] = byte(min(len(literals), 15)<<4 | matchNibble)
	at = putLength(dst, at+1, len(literals))
	return at + copy(dst[at:at+len(literals)], literals)
}

// putLength writes the part of n that a token's nibble cannot hold.
func putLength(dst []byte, at, n int) int {
	for n -= 15; n >= 0; n -= 255 {
		dst[at] = byte(min(n, 255))
		at++
	}
	return at
}
