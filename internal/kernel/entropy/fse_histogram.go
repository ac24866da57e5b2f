package entropy

import (
	"encoding/binary"
	"math/bits"
)

// MaxFSEDescription is the room that a table's description needs: 10 bits for a
// symbol, 11 more, and the slack of a wide store.
const MaxFSEDescription = MaxFSESymbols*10/8 + 2 + WriterSlack

// An FSEHistogram lists the symbols that occur, in order. Working on these alone
// takes no branch that depends on the data.
type FSEHistogram struct {
	entries  [MaxFSESymbols]FSEEntry
	Distinct int
	Total    uint32
}

// An FSEEntry holds a count above its symbol.
type FSEEntry uint32

// Symbol returns e's symbol.
func (e FSEEntry) Symbol() uint8 { return uint8(e % MaxFSESymbols) }

// Count returns e's count.
func (e FSEEntry) Count() uint32 { return uint32(e / MaxFSESymbols) }

// Gather sets h to counts, which add up to less than 1<<16.
func (h *FSEHistogram) Gather(counts []uint32) {
	var distinct, total uint32
	for sym, n := range counts {
		h.entries[distinct%MaxFSESymbols] = FSEEntry(n*MaxFSESymbols + uint32(sym))
		distinct += -n >> 31
		total += n
	}
	h.Distinct, h.Total = int(distinct), total
}

// Entries returns the symbols that occur.
func (h *FSEHistogram) Entries() []FSEEntry { return h.entries[:h.Distinct] }

// Bits returns what an ideal code would spend on h.
func (h *FSEHistogram) Bits() float32 {
	cost := float32(h.Total) * Log2(float32(h.Total))
	for _, entry := range h.Entries() {
		n := float32(int32(entry.Count()))
		cost -= n * Log2(n)
	}
	return cost
}

// normalize replaces the counts with shares of size states. It rounds their running
// sum, so the shares add up with no mending.
func (h *FSEHistogram) normalize(size uint32) {
	// A rare symbol still takes a whole state, which the others must make up for.
	var weight uint64
	entries, least := h.Entries(), h.Total
	for _, entry := range entries {
		weight += uint64(max(entry.Count()*size, least))
	}
	scale, sum := uint64(size)<<48/weight+1, uint64(1)<<47
	given, most := uint32(0), size-uint32(len(entries))
	for i, entry := range entries {
		sum += uint64(max(entry.Count()*size, least)) * scale
		most++
		next := max(min(uint32(sum>>48), most), given+1)
		entries[i] = FSEEntry((next-given)*MaxFSESymbols) + entry%MaxFSESymbols
		given = next
	}
}

// Describe replaces h's counts with each symbol's share of 1<<log states. It writes
// the description of that table (RFC 8878, 4.1.1) to dst, which needs room for
// MaxFSEDescription bytes, and returns its length. h must have two symbols or more,
// but no more than states.
func (h *FSEHistogram) Describe(dst []byte, log uint8) int {
	h.normalize(1 << (log & 15))
	pending, count, pos := uint64(log-5), uint32(4), uint32(0)
	left, expected := uint32(1)<<(log&15)+1, uint32(0)
	for _, entry := range h.Entries() {
		// Values up to left can occur. The lowest few are written a bit shorter.
		width := uint32(bits.Len32(left|1)) & 31
		half := uint32(1) << width >> 1
		short := 2*half - 1 - left

		// A gap is one symbol with no states, and then how many more, in threes.
		gap := uint32(entry.Symbol()) - expected
		threes := (gap - 1) * 43 >> 7 & 31
		skip, skipWidth := (uint64(gap-3*threes)<<(2*threes))-1, width-(1-short)>>31
		skip, skipWidth = 1|skip<<(skipWidth&63), skipWidth+2*threes+2
		present := uint64(-int64(gap) >> 63)
		pending |= skip & present << (count & 63)
		count += skipWidth & uint32(present)
		if count > 63-MaxFSELog-1 {
			binary.LittleEndian.PutUint64(dst[pos:], pending)
			pos, pending, count = pos+count/8, pending>>(count&56), count&7
		}

		value := entry.Count() + 1
		width -= (value - short) >> 31
		value += short & uint32(int32(half-1-value)>>31)
		pending |= uint64(value) << (count & 63)
		count += width
		binary.LittleEndian.PutUint64(dst[pos:], pending)
		pos, pending, count = pos+count/8, pending>>(count&56), count&7
		left, expected = left-entry.Count(), uint32(entry.Symbol())+1
	}
	return int(pos + (count+7)/8)
}
