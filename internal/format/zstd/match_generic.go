package zstd

import (
	"encoding/binary"
	"math/bits"
)

func load32(b []byte, i int) uint32 { return binary.LittleEndian.Uint32(b[i : i+4 : i+4]) }
func load64(b []byte, i int) uint64 { return binary.LittleEndian.Uint64(b[i : i+8 : i+8]) }

// matchEnd returns where src, from pos on, first differs from itself at distance.
func matchEnd(src []byte, pos, distance int) int {
	for ; pos+8 <= len(src); pos += 8 {
		if diff := load64(src, pos) ^ load64(src, pos-distance); diff != 0 {
			return pos + bits.TrailingZeros64(diff)/8
		}
	}
	for pos < len(src) && src[pos] == src[pos-distance] {
		pos++
	}
	return pos
}

func (m *matcher) scanGeneric(c *cursor) {
	if m.isWide {
		scanTable(m, m.wide[:], c)
	} else {
		scanTable(m, m.narrow[:], c)
	}
}

// scanTable is the search in plain Go.
func scanTable[E uint16 | uint32](m *matcher, table []E, c *cursor) {
	src, origin, pos, anchor, p := c.src[:c.end:c.end], c.origin, c.pos, c.anchor, &m.parse
	multiplier, shift := m.multiplier, m.hashShift&63
	for pos+10 <= len(src) {
		v := load64(src, pos)
		first, second := &table[v*multiplier>>shift], &table[v>>8*multiplier>>shift]
		from := int(*first) + origin
		*first = E(pos - origin)
		next := int(*second) + origin
		*second = E(pos + 1 - origin)

		distance := int(p.repeats[0])
		switch {
		case load32(src, pos+2-distance) == uint32(v>>16):
			pos += 2
		case load32(src, from) == uint32(v):
			distance = pos - from
		case load32(src, next) == uint32(v>>8):
			pos++
			distance = pos - next
		default:
			pos += 2
			if run := pos - anchor; run > skipAfter {
				skip := byte(v) & 31
				if run > leapAfter {
					skip = byte(v)
				}
				pos += int(skip)
			}
			continue
		}
		stop := matchEnd(src, pos+minMatch, distance)
		pos -= min(bits.LeadingZeros64(load64(src, pos-8)^load64(src, pos-8-distance))/8, pos-anchor)

		if n := pos - anchor; n <= 32 && anchor+32 <= len(src) {
			*(*[32]byte)(p.literals[uint16(p.literalCount):]) = [32]byte(src[anchor:])
			p.literalCount += n
		} else {
			p.addLiterals(src[anchor:pos])
		}
		p.add(pos-anchor, stop-pos, uint32(distance))
		pos, anchor = stop, stop
		if pos+6 <= len(src) {
			table[load64(src, pos-2)*multiplier>>shift] = E(pos - 2 - origin)
		}
	}
	c.pos, c.anchor = pos, anchor
}
