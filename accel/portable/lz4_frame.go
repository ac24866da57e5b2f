package portable

import (
	"encoding/binary"
	"fmt"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/xxh32"
)

const (
	lz4Magic          = "\x04\x22\x4d\x18"
	lz4SkippableMagic = 0x184d2a50 // the low four bits are free

	// The bits of a header's first byte.
	lz4VersionMask = 3 << 6
	lz4Version1    = 1 << 6
	lz4Independent = 1 << 5
	lz4BlockSums   = 1 << 4
	lz4ContentSize = 1 << 3
	lz4ContentSum  = 1 << 2
	lz4Reserved    = 1 << 1
	lz4Dictionary  = 1 << 0

	lz4MinSizeCode = 4 // 64 KiB blocks
	lz4MaxSizeCode = 7 // 4 MiB blocks

	lz4Stored = 1 << 31 // marks an uncompressed block in its length
)

var errLZ4Truncated = corruptLZ4("truncated")

func corruptLZ4(cause string) error { return fmt.Errorf("%w: lz4: %s", accel.ErrCorrupt, cause) }

func lz4BlockSize(code byte) int { return 1 << (8 + 2*code) }

func lz4HeaderSum(b []byte) byte { return byte(xxh32.Sum(b) >> 8) }

type lz4Header struct {
	flags       byte
	blockSize   int
	contentSize uint64 // if flags has lz4ContentSize
}

// cutLZ4Header parses the frame header that starts src.
func cutLZ4Header(src []byte) (h lz4Header, rest []byte, err error) {
	if !startsLZ4Frame(src) {
		return h, nil, corruptLZ4("no lz4 magic number")
	}
	sumAt := len(lz4Magic) + 2
	if len(src) <= sumAt {
		return h, nil, errLZ4Truncated
	}
	h.flags = src[4]
	sizeCode := src[5] >> 4
	switch {
	case h.flags&(lz4VersionMask|lz4Reserved) != lz4Version1:
		return h, nil, corruptLZ4("unknown frame version")
	case h.flags&lz4Dictionary != 0:
		return h, nil, corruptLZ4("the frame needs a dictionary")
	case src[5]&0xf != 0 || sizeCode < lz4MinSizeCode || sizeCode > lz4MaxSizeCode:
		return h, nil, corruptLZ4("invalid block size")
	}
	h.blockSize = lz4BlockSize(sizeCode)
	if h.flags&lz4ContentSize != 0 {
		if len(src) <= sumAt+8 {
			return h, nil, errLZ4Truncated
		}
		h.contentSize = binary.LittleEndian.Uint64(src[sumAt:])
		sumAt += 8
	}
	// Kafka's oldest message format hashes the magic number too, and clients do
	// not tell a decompressor which format a batch has.
	if sum := src[sumAt]; sum != lz4HeaderSum(src[4:sumAt]) && sum != lz4HeaderSum(src[:sumAt]) {
		return h, nil, corruptLZ4("wrong header checksum")
	}
	return h, src[sumAt+1:], nil
}

// startsLZ4Frame reports whether src starts with the magic number, or is cut
// off within it.
func startsLZ4Frame(src []byte) bool {
	n := min(len(src), len(lz4Magic))
	return n > 0 && string(src[:n]) == lz4Magic[:n]
}

// skipLZ4Skippable returns what follows any skippable frames that start src.
func skipLZ4Skippable(src []byte) ([]byte, error) {
	for len(src) >= 4 && binary.LittleEndian.Uint32(src)&^0xf == lz4SkippableMagic {
		if len(src) < 8 || uint64(len(src)-8) < uint64(binary.LittleEndian.Uint32(src[4:])) {
			return nil, errLZ4Truncated
		}
		src = src[8+uint64(binary.LittleEndian.Uint32(src[4:])):]
	}
	return src, nil
}

// cutLZ4Sum checks the checksum that starts src against data.
func cutLZ4Sum(src, data []byte, of string) ([]byte, error) {
	switch {
	case len(src) < 4:
		return nil, errLZ4Truncated
	case binary.LittleEndian.Uint32(src) != xxh32.Sum(data):
		return nil, corruptLZ4("wrong " + of + " checksum")
	}
	return src[4:], nil
}
