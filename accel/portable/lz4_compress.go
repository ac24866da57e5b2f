package portable

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/accel"
)

// lz4FastLevel is Kafka's default, and the one level at which its Java codec
// runs the fast compressor. All others, 1 included, run the high-ratio one.
const lz4FastLevel = 9

// An lz4Compressor is a block compressor, under our own frame.
type lz4Compressor func(block, room []byte) (int, error)

var lz4Reference = sync.Pool{New: func() any { return new(lz4.CompressorCCompat) }}

func newLZ4Compressor(level int) (accel.Compressor, error) {
	switch level {
	case accel.NoLevel:
		return lz4Compressor(compressLZ4Block), nil
	case lz4FastLevel:
		return lz4Compressor(func(block, room []byte) (int, error) {
			c := lz4Reference.Get().(*lz4.CompressorCCompat) // the algorithm that Java runs
			defer lz4Reference.Put(c)
			return c.CompressBlock(block, room)
		}), nil
	default:
		searchDepth := lz4.CompressionLevel(8 << min(level, 12))
		return lz4Compressor(func(block, room []byte) (int, error) {
			return lz4.CompressBlockHC(block, room, searchDepth, nil, nil)
		}), nil
	}
}

// Compress writes one frame of independent blocks, as Java's reader demands,
// without checksums: a Kafka batch has its own.
func (compressBlock lz4Compressor) Compress(dst, src []byte) ([]byte, error) {
	// Readers allocate the declared block size, but cutting a batch costs ratio.
	sizeCode := byte(lz4MinSizeCode)
	for sizeCode < lz4MaxSizeCode && lz4BlockSize(sizeCode) < len(src) {
		sizeCode++
	}
	blockSize := lz4BlockSize(sizeCode)

	out := slices.Grow(dst, len(lz4Magic)+3+lz4.CompressBlockBound(len(src))+4*(len(src)/blockSize+2))
	out = append(out, lz4Magic...)
	out = append(out, lz4Version1|lz4Independent, sizeCode<<4)
	out = append(out, lz4HeaderSum(out[len(out)-2:]))
	for block := range slices.Chunk(src, blockSize) {
		room := out[len(out)+4 : cap(out)]
		n, err := compressBlock(block, room)
		if err != nil {
			return dst, fmt.Errorf("kpress: lz4: %w", err)
		}
		header := uint32(n)
		if n == 0 || n >= len(block) {
			n = copy(room, block)
			header = uint32(n) | lz4Stored
		}
		out = binary.LittleEndian.AppendUint32(out, header)[:len(out)+4+n]
	}
	return binary.LittleEndian.AppendUint32(out, 0), nil
}
