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

// These are ports of liblz4's two compressors, which Java calls.
var (
	lz4Fast      = sync.Pool{New: func() any { return new(lz4.CompressorCCompat) }}
	lz4HighRatio = sync.Pool{New: func() any { return new(lz4.CompressorCCompatHC) }}
)

func newLZ4Compressor(level int) (accel.Compressor, error) {
	switch level {
	case accel.NoLevel:
		return lz4frame.BlockCompressor(lz4frame.CompressBlock), nil
	case lz4FastLevel:
		return lz4frame.BlockCompressor(func(block, room []byte) (int, error) {
			c := lz4Fast.Get().(*lz4.CompressorCCompat)
			defer lz4Fast.Put(c)
			return c.CompressBlock(block, room)
		}), nil
	default:
		return lz4frame.BlockCompressor(func(block, room []byte) (int, error) {
			c := lz4HighRatio.Get().(*lz4.CompressorCCompatHC)
			defer lz4HighRatio.Put(c)
			c.Level = min(lz4.CompressionLevel(level), lz4.CCompatLevel12) // liblz4 stops there too
			return c.CompressBlock(block, room)
		}), nil
	}
}
