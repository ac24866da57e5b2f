package encoder

import (
	"encoding/binary"
	"math/bits"
)

// The scan is the fast search. It takes the longest match that starts at one of
// a few positions, by one table of hashes and the latest distance.
//
// Two things bring it level with searches that try several candidates for each
// position. After a match it also looks up two of the match's last positions, whose
// hashes take in the byte that ended it. And a match that turns out to cover the
// one before takes its place. Each saves about 2% on large batches of records.
const (
	stepAfterMatch    = 4
	stepAmongLiterals = 6
	// scanMargin leaves room for a match from a step's last position.
	scanMargin = stepAmongLiterals - 1 + shortestMatch

	maxHashBits = 15
	// hashMultiplier is 2^64 over the golden ratio.
	hashMultiplier = 0x9e3779b97f4a7c15

	// After skipAfter literals in a row, a scan passes over up to 31 bytes after
	// each step, and after leapAfter up to 255. The data decide how many, so
	// that a repeat soon falls into step with its original.
	skipAfter = 512
	leapAfter = 2048
)

// A scanEffort says how hard the scan tries.
type scanEffort struct {
	hashed   int // how many bytes make a hash
	hashBits int
	shortest int  // the shortest match that is taken
	thorough bool // whether it looks up the ends of matches, and replaces matches
}

// resetScan empties the table of hashes.
func (m *matcher) resetScan(e scanEffort) {
	clear(m.seen[:1<<e.hashBits])
	m.hashShift, m.thorough = 64-e.hashBits, e.thorough
	m.setHashed(e.hashed, e.shortest)
}

func (m *matcher) setHashed(hashed, shortest int) {
	// The multiplier's low zeros push the other bytes out of a product.
	m.hashed, m.multiplier = hashed, (hashMultiplier>>(64-8*hashed)|1)<<(64-8*hashed)
	m.shortest, m.leastRank, m.leastGlance = shortest, 1<<shortest, 1<<(8*shortest)
}

// adapt hashes one more byte, up to six, if a whole chunk came out as short matches
// with hardly a literal between them. Those are found by chance, in data of few
// values. Arrays of small integers and text of four letters gain 2 to 5%.
func (m *matcher) adapt(tokens, matches int) {
	literals := tokens - 2*matches
	short := chunkSize-literals < 2*m.hashed*matches
	isBinary := m.shortest == shortestMatch
	if short && m.hashed < 6 && (literals < matches || isBinary && 4*literals < 7*matches) {
		m.setHashed(m.hashed+1, 4)
	}
}

// scan adds to the count tokens in m those for the pending bytes, but for the
// last few. It returns the new count.
func (m *matcher) scan(count int) int {
	count = m.skipFirstByte(count)
	if m.pos < m.end {
		// The match that ended the chunk before may well go on.
		*m.entry(m.pos) = uint16(m.pos - m.latest)
	}
	return scan(m, count)
}

// entry returns the place in the table for the bytes at pos.
func (m *matcher) entry(pos int) *uint16 {
	return &m.seen[m.load64(pos)*m.multiplier>>(m.hashShift&63)%(1<<maxHashBits)]
}

// visit enters pos in the table, and returns the distance at which its bytes may
// have occurred before.
func (m *matcher) visit(pos int) (distance int) {
	seen := m.entry(pos)
	distance = -((int(*seen) - pos) | -maxDistance)
	*seen = uint16(pos)
	return distance
}

// scanGeneric does the work of m.scan.
func scanGeneric(m *matcher, count int) (newCount int) {
	pos, end, n := m.pos, m.end, uint16(count)
	literals, afterMatch := pos, false // literals is where the current run of them began
	m.previous = pos
	for pos+scanMargin <= end {
		start, length, distance := m.longest(pos, afterMatch)
		tokens, eight := (*[stepAmongLiterals]token)(m.tokens[n:]), m.load64(pos)
		tokens[0], tokens[1], tokens[2] = token(byte(eight)), token(byte(eight>>8)), token(byte(eight>>16))
		tokens[3], tokens[4], tokens[5] = token(byte(eight>>24)), token(byte(eight>>32)), token(byte(eight>>40))
		if distance == 0 || start-distance < m.floor {
			step := stepAmongLiterals
			switch {
			case distance != 0:
				step = 1
			case afterMatch:
				step = stepAfterMatch
			case pos+step-literals > skipAfter:
				step += m.skip(pos+step, pos+step-literals, int(n)+step)
			}
			pos, n, afterMatch = pos+step, n+uint16(step), false
			continue
		}

		stop := start + length
		for ; length == measuredSize && stop < end; stop += length {
			m.visit(stop - 8)
			length = m.measure(stop, distance)
		}
		stop = min(stop, end)

		earliest := max(m.previous, m.floor+distance)
		if !m.thorough {
			earliest = max(earliest, literals, start-8)
		}
		start = m.matchStart(start, distance, earliest)
		if start < min(literals, m.previous+shortestMatch) && stop-start <= maxMatch {
			n -= uint16(pos - literals + 2)
			m.tokens[n], m.tokens[n+1] = token(m.window[uint16(m.previous)]), token(m.window[uint16(m.previous+1)])
			n += uint16(start - m.previous)
		} else {
			start = max(start, literals)
			n += uint16(start - pos)
		}

		dist := distToken(distance)
		for stop-start > maxMatch {
			part := min(maxMatch, stop-start-shortestMatch)
			m.tokens[n], m.tokens[n+1] = lengthTokens[part], dist
			n, start = n+2, start+part
		}
		m.tokens[n], m.tokens[n+1] = lengthTokens[stop-start], dist
		n += 2

		pos, literals, afterMatch, m.latest = stop, stop, true, distance
		if m.thorough {
			m.previous = start
		} else {
			m.visit(stop - 2)
		}
	}
	m.pos = pos
	return int(n)
}

// skip makes literals of some bytes from pos, after a run of that many. Their tokens
// follow the first count. It returns how many.
func (m *matcher) skip(pos, run, count int) int {
	size := int(m.window[pos])
	if run <= leapAfter {
		size %= measuredSize
	}
	return m.putLiterals(count, m.window[pos:min(pos+size, m.end)])
}

// longest enters a step's positions in the table. It returns the longest match that
// they lead to, from pos or just after, and the earliest of equals. Its distance is
// zero if there is none.
func (m *matcher) longest(pos int, afterMatch bool) (start, length, distance int) {
	length = m.shortest - 1
	// Few candidates match in the three bytes that end just past the best so far.
	lastThree := func(from int) uint32 {
		i := int(uint16(from)) + (length-2)&(measuredSize-1)
		return binary.LittleEndian.Uint32(m.window[i:i+4]) << 8
	}
	try := func(from, other int) {
		if lastThree(from) == lastThree(from-other) {
			if n := m.measure(from, other); n > length {
				start, length, distance = from, n, other
			}
		}
	}
	if afterMatch {
		if m.thorough {
			a, b := m.visit(pos-3), m.visit(pos-1)
			try(pos, a)
			try(pos, b)
		}
		a, b, c, d := m.visit(pos), m.visit(pos+1), m.visit(pos+2), m.visit(pos+3)
		try(pos, a)
		try(pos+1, b)
		try(pos+2, c)
		try(pos+3, m.latest)
		try(pos+3, d)
		return start, length, distance
	}
	a, b, c, d, e, f := m.visit(pos), m.visit(pos+1), m.visit(pos+2), m.visit(pos+3), m.visit(pos+4), m.visit(pos+5)
	try(pos, a)
	try(pos+1, b)
	try(pos+2, m.latest)
	try(pos+2, c)
	try(pos+3, d)
	try(pos+4, e)
	try(pos+5, f)
	return start, length, distance
}

// matchStart returns where the bytes before start last differ from those at the
// given distance, or earliest.
func (m *matcher) matchStart(start, distance, earliest int) int {
	for ; start > earliest && start-distance >= 8; start -= 8 {
		if diff := m.load64(start-8) ^ m.load64(start-8-distance); diff != 0 {
			return max(start-bits.LeadingZeros64(diff)/8, earliest)
		}
	}
	for start > earliest && m.window[start-1] == m.window[start-1-distance] {
		start--
	}
	return max(start, earliest)
}
