package deflate

import (
	"encoding/binary"
	"math/bits"
)

const (
	// A batch is matched a chunk at a time, in a ring that holds the chunk and
	// the one before it. The ring's size lets any uint16 index it, so the hot
	// loops need neither bounds checks nor package unsafe.
	chunkSize = maxDistance
	ringSize  = 1 << 16
	// ringSlack repeats the start of the ring after its end, for wide loads.
	ringSlack = 8

	minMatch = 4
	hashBits = 13
)

// A matcher turns a batch into tokens. Its ring keeps the bytes of earlier
// batches, but no match begins before the batch or ends after it.
type matcher struct {
	ring   [ringSize + ringSlack]byte
	seen   [1 << hashBits]uint16 // where in the ring each hash last occurred
	tokens [ringSize]token       // at most chunkSize are used
}

// tokenize returns the tokens of the chunk batch[start:end]. It must be called
// for each chunk in turn.
func (m *matcher) tokenize(batch []byte, start, end int) []token {
	if start == 0 {
		clear(m.seen[:])
	}
	copy(m.ring[uint16(start):], batch[start:end])
	copy(m.ring[ringSize:], m.ring[:ringSlack])
	return m.tokens[:m.scan(start, end)]
}

func (m *matcher) load32(pos int) uint32 {
	i := int(uint16(pos))
	return binary.LittleEndian.Uint32(m.ring[i : i+4])
}

func (m *matcher) load64(pos int) uint64 {
	i := int(uint16(pos))
	return binary.LittleEndian.Uint64(m.ring[i : i+8])
}

// hash mixes the first five bytes of v.
func hash(v uint64) uint64 {
	const multiplier = 0x9e3779b97f << 24
	return v * multiplier >> (64 - hashBits)
}

// matchEnd returns where the bytes from pos first differ from those at the
// given distance, or end.
func (m *matcher) matchEnd(pos, distance, end int) int {
	for ; pos < end; pos += 8 {
		if diff := m.load64(pos) ^ m.load64(pos-distance); diff != 0 {
			pos += bits.TrailingZeros64(diff) / 8
			break
		}
	}
	return min(pos, end)
}

// scan fills m.tokens for the positions from pos to end, and returns how many.
func (m *matcher) scan(pos, end int) int {
	var n uint16
	literals := pos // where the current run of literals began
	last := end - 8
	for pos < last {
		v := m.load64(pos)
		h := hash(v)
		from := int(m.seen[h])
		m.seen[h] = uint16(pos)
		m.tokens[n] = token(byte(v))
		distance := int(uint16(pos - from))
		if m.load32(from) != uint32(v) || uint(distance-1) >= maxDistance {
			n++
			pos++
			continue
		}
		stop := m.matchEnd(pos+minMatch, distance, end)

		m.seen[hash(v>>8)] = uint16(pos + 1)
		h = hash(v >> 16)
		other := int(uint16(pos + 2 - int(m.seen[h])))
		m.seen[h] = uint16(pos + 2)
		if m.load32(stop-3) == m.load32(stop-3-other) && uint(other-1) < maxDistance {
			if further := m.matchEnd(pos+2, other, end); further > stop+1 {
				m.tokens[n+1] = token(byte(v >> 8))
				n, pos, distance, stop = n+2, pos+2, other, further
			}
		}

		back := bits.LeadingZeros64(m.load64(pos-8)^m.load64(pos-8-distance)|1) / 8
		back = min(back, pos-literals, pos-distance)
		n -= uint16(back)
		length := stop - pos + back

		dist := distToken(distance)
		for length > maxMatch {
			part := min(maxMatch, length-minMatch)
			m.tokens[n], m.tokens[n+1] = lengthToken(part), dist
			n += 2
			length -= part
		}
		m.tokens[n], m.tokens[n+1] = lengthToken(length), dist
		n += 2

		v = m.load64(stop - 2)
		m.seen[hash(v)] = uint16(stop - 2)
		m.seen[hash(v>>8)] = uint16(stop - 1)
		pos, literals = stop, stop
	}
	for ; pos < end; pos++ {
		m.tokens[n] = token(m.ring[uint16(pos)])
		n++
	}
	return int(n)
}
