package portable

import (
	"sync"

	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/accel"
	lz4frame "github.com/kpress-go/kpress/internal/format/lz4"
)

// lz4FastLevel is Kafka's default, and the one level at which its Java codec
// runs the fast compressor. All others, 1 included, run the high-ratio one.
const lz4FastLevel = 9

var lz4Reference = sync.Pool{New: func() any { return new(lz4.CompressorCCompat) }}

func newLZ4Compressor(level int) (accel.Compressor, error) {
	switch level {
	case accel.NoLevel:
		return lz4frame.BlockCompressor(lz4frame.CompressBlock), nil
	case lz4FastLevel:
		return lz4frame.BlockCompressor(func(block, room []byte) (int, error) {
			c := lz4Reference.Get().(*lz4.CompressorCCompat) // the algorithm that Java runs
			defer lz4Reference.Put(c)
			return c.CompressBlock(block, room)
		}), nil
	default:
		searchDepth := lz4.CompressionLevel(8 << min(level, 12))
		return lz4frame.BlockCompressor(func(block, room []byte) (int, error) {
			return lz4.CompressBlockHC(block, room, searchDepth, nil, nil)
		}), nil
	}
}
