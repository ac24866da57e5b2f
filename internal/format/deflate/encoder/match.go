package encoder

import (
	"encoding/binary"
	"math/bits"

	"github.com/kpress-go/kpress/internal/format/deflate"
)

// The assembly sees only this package's constants.
const (
	shortestMatch = 3
	maxMatch      = deflate.MaxMatch
	maxDistance   = deflate.MaxDistance
)

const (
	// A batch is matched a chunk at a time, in a window whose first half holds
	// the chunk before. Any uint16 can index the window and any distance stays
	// inside it, so the hot loops are memory-safe without bounds checks.
	chunkSize  = maxDistance
	windowSize = 2 * chunkSize
	// windowSlack follows a chunk as zeros, for wide loads.
	windowSlack = 64
	// filler stands before a batch's first chunk. Any byte would do, but the scan
	// passes up a position whose best match lies there, so it should be a rare one.
	filler = 0xf5

	// measuredSize is how many bytes of each candidate a search compares.
	measuredSize = 32
)

// A matcher is the window of a batch or a stream, and the tokens that a search
// makes of it. What it holds of earlier batches never decides anything.
type matcher struct {
	_      [windowSlack]byte // looking back from the first position loads these
	window [windowSize + windowSlack]byte
	// seen holds where each hash last occurred, modulo chunkSize.
	seen   [1 << maxHashBits]uint16
	tokens [1 << 16]token // a chunk has at most chunkSize

	// The scan's effort.
	hashed, hashShift int
	multiplier        uint64
	shortest          int
	// The assembly's stand-ins for shortest: a rank on arm64, and a glance's bit on amd64.
	leastRank, leastGlance int
	thorough               bool

	floor    int  // the window's first byte that belongs to the batch
	filled   bool // the window's first half holds filler
	pos, end int  // the bytes of the window that have no tokens yet
	latest   int  // the distance of the latest match
	previous int  // its start, during a search
}

// reset empties the window.
func (m *matcher) reset() {
	m.floor, m.pos, m.end, m.latest = chunkSize, chunkSize, chunkSize, 1
	if !m.filled {
		m.window[0], m.filled = filler, true
		for n := 1; n < chunkSize; n *= 2 {
			copy(m.window[n:], m.window[:n])
		}
	}
}

// load adds as much of p to the window as fits, and returns how much.
func (m *matcher) load(p []byte) int {
	n := copy(m.window[m.end:windowSize], p)
	m.end += n
	clear(m.window[m.end : m.end+windowSlack])
	return n
}

// slide makes room for a chunk in a full window.
func (m *matcher) slide() {
	copy(m.window[:chunkSize], m.window[chunkSize:])
	m.floor, m.filled, m.pos, m.end = 0, false, chunkSize, chunkSize
}

func (m *matcher) pending() []byte { return m.window[m.pos:m.end] }

// skipFirstByte makes a literal of a batch's first byte, which has nothing to match.
func (m *matcher) skipFirstByte(count int) int { return m.takeLiterals(max(m.pos, m.floor+1), count) }

// takeLiterals adds the pending bytes up to end to the count tokens in m, and
// returns the new count.
func (m *matcher) takeLiterals(end, count int) int {
	count += m.putLiterals(count, m.window[m.pos:end])
	m.pos = end
	return count
}

// putLiterals makes tokens of literals, from the n'th on, and returns how many.
func (m *matcher) putLiterals(n int, literals []byte) int {
	tokens := m.tokens[n:][:len(literals)]
	for i, b := range literals {
		tokens[i] = token(b)
	}
	return len(literals)
}

func (m *matcher) load32(pos int) uint32 {
	i := int(uint16(pos))
	return binary.LittleEndian.Uint32(m.window[i : i+4])
}

func (m *matcher) load64(pos int) uint64 {
	i := int(uint16(pos))
	return binary.LittleEndian.Uint64(m.window[i : i+8])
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

// measure returns how many of measuredSize bytes from pos equal those at distance.
func (m *matcher) measure(pos, distance int) int {
	to, from := int(uint16(pos)), int(uint16(pos-distance))
	a, b := (*[measuredSize]byte)(m.window[to:to+measuredSize]), (*[measuredSize]byte)(m.window[from:from+measuredSize])
	diff := func(at int) uint64 { return binary.LittleEndian.Uint64(a[at:]) ^ binary.LittleEndian.Uint64(b[at:]) }
	length, d := 0, diff(0)
	if d == 0 {
		if length, d = 8, diff(8); d == 0 {
			if length, d = 16, diff(16); d == 0 {
				length, d = 24, diff(24)
			}
		}
	}
	return length + bits.TrailingZeros64(d)/8
}
