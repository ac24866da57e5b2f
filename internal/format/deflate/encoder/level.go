package encoder

import "math/bits"

// A Level says how hard to compress. Levels 1 to 9 come within 3% of the size
// that zlib reaches at the same level.
type Level int

// The other levels. All but Fitted have compress/flate's numbers.
const (
	Stored      Level = 0
	Default     Level = -1 // as fast as can be, at the size of klauspost's default
	HuffmanOnly Level = -2
	Fitted      Level = -3 // Default's search, and the smallest of three codes for each block
)

// The efforts were raised until each level kept 97% of zlib's ratio on logs, JSON,
// CSV, prose, binary records and machine code, from 1 KiB to 1 MiB. No effort
// means the scan. Binary data has many matches of only three bytes, and
// long chains of the same few bytes.
var (
	textEfforts = [...]effort{
		4: {4, 1, 1}, 5: {4, 1, 2}, 6: {4, 2, 4}, 7: {4, 3, 12}, 8: {4, 6, 32}, 9: {4, 12, 128},
	}
	binaryEfforts = [...]effort{
		2: {3, 1, 0}, 3: {3, 2, 8}, 4: {3, 2, 8}, 5: {3, 4, 32}, 6: {3, 6, 48}, 7: {3, 16, 96}, 8: {3, 192, 512}, 9: {3, 768, 2048},
	}
)

// Under shortBatch bytes, single matches and the header's last bytes decide the
// ratio, and a search costs little beside building the codes.
const shortBatch = 640

func (l Level) effort(size int, k kind) effort {
	switch {
	case l < 1:
		return effort{}
	case size < shortBatch:
		return binaryEfforts[max(l, 5)]
	case k.isASCII() || k != binaryData && l <= 2:
		return textEfforts[l]
	default:
		return binaryEfforts[l]
	}
}

// Up to smallBatch bytes, the table of hashes is far from full, and building the
// codes takes as long as the search.
const smallBatch = 2 << 10

// scanEffort hashes more bytes where so many short repeats come by chance that they
// would hide the longer ones. One byte off costs machine code and English up to 3%,
// numbers in decimal 6% and Cyrillic 4%. Each bit of the table gains prose 0.7%.
func (l Level) scanEffort(size int, k kind) scanEffort {
	e := scanEffort{hashed: 5, shortest: 4, hashBits: maxHashBits - 1, thorough: l != 1 || k == binaryData && size <= smallBatch}
	switch {
	case size <= smallBatch || k == binaryData:
		e.hashed, e.shortest = 4, 3
	case k == words && l != 1:
		e.hashed, e.hashBits = 4, maxHashBits
	case k == wideText && size > chunkSize/2:
		e.hashed = 6
	}
	if size <= chunkSize {
		e.hashBits--
	}
	if l == 1 {
		e.hashBits = maxHashBits - 3
	}
	e.hashBits = min(e.hashBits, bits.Len(uint(size))+1) // so that less is cleared
	return e
}
