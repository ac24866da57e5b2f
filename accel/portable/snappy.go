package portable

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/s2"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/buffer"
)

// snappy-java's ("xerial") framing is a header, which is the magic number and
// two versions that no reader checks, then blocks behind big-endian lengths.
const (
	xerialMagic     = "\x82SNAPPY\x00"
	xerialHeaderLen = 16
)

// A snappyCodec is Kafka's snappy on one library's block functions. Each
// writes to the start of a dst that is long enough.
type snappyCodec struct {
	maxEncodedLen func(int) int
	encode        func(dst, src []byte) []byte
	decode        func(dst, src []byte) ([]byte, error)
}

var (
	s2Snappy     = &snappyCodec{s2.MaxEncodedLen, s2.EncodeSnappy, s2.Decode}
	golangSnappy = &snappyCodec{snappy.MaxEncodedLen, snappy.Encode, snappy.Decode}
)

func corruptSnappy(cause string) error { return fmt.Errorf("%w: snappy: %s", accel.ErrCorrupt, cause) }

// Compress writes one bare block, which every client reads and which is
// smaller than xerial's 32 KiB chunks.
func (c *snappyCodec) Compress(dst, src []byte) ([]byte, error) {
	bound := c.maxEncodedLen(len(src))
	if bound < 0 {
		return dst, fmt.Errorf("%w: %d bytes exceed a snappy block", accel.ErrTooLarge, len(src))
	}
	dst = slices.Grow(dst, bound)
	return dst[:len(dst)+len(c.encode(dst[len(dst):cap(dst)], src))], nil
}

func (c *snappyCodec) Decompress(dst, src []byte, limit int) ([]byte, error) {
	if !hasXerialHeader(src) {
		return c.appendBlock(dst, src, limit)
	}
	// The first pass adds up the declared lengths, so that dst grows once.
	total := 0
	err := eachXerialBlock(src, func(block []byte) error {
		n, err := snappyLen(block, total, limit)
		total += n
		return err
	})
	if err != nil {
		return dst, err
	}
	out := slices.Grow(dst, total)
	err = eachXerialBlock(src, func(block []byte) (err error) {
		out, err = c.appendBlock(out, block, limit)
		return err
	})
	if err != nil {
		return dst, err
	}
	return out, nil
}

func (c *snappyCodec) appendBlock(dst, block []byte, limit int) ([]byte, error) {
	n, err := snappyLen(block, 0, limit)
	if err != nil {
		return dst, err
	}
	out := slices.Grow(dst, n)[:len(dst)+n]
	if _, err := c.decode(out[len(dst):], block); err != nil {
		return dst, corruptSnappy("invalid block")
	}
	return out, nil
}

// snappyLen returns the length that block declares, if block could hold that
// much and it fits between used and limit.
func snappyLen(block []byte, used, limit int) (int, error) {
	n, width := binary.Uvarint(block)
	switch {
	case width <= 0 || width > binary.MaxVarintLen32:
		return 0, corruptSnappy("invalid block length")
	case n > uint64(len(block)-width)*64/3: // at best, three bytes copy 64
		return 0, corruptSnappy("a block is too short for its declared length")
	case n > uint64(limit-used):
		return 0, buffer.TooLarge(limit)
	}
	return int(n), nil
}

func hasXerialHeader(src []byte) bool {
	return len(src) >= xerialHeaderLen && string(src[:len(xerialMagic)]) == xerialMagic
}

// eachXerialBlock visits src's blocks. Like Java, it takes a new header between
// blocks and ignores up to three stray bytes at the end.
func eachXerialBlock(src []byte, visit func(block []byte) error) error {
	for len(src) >= 4 {
		if hasXerialHeader(src) {
			src = src[xerialHeaderLen:]
			continue
		}
		end := 4 + uint64(binary.BigEndian.Uint32(src))
		if end > uint64(len(src)) {
			return corruptSnappy("truncated")
		}
		if err := visit(src[4:end]); err != nil {
			return err
		}
		src = src[end:]
	}
	return nil
}
