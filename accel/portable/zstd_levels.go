package portable

import (
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/kpress-go/kpress/accel"
)

type zstdCompressor struct{ speed zstd.EncoderLevel }

// window is 1 MiB at the fastest speed and 8 MiB, which every decoder must
// support, at the slowest.
func (c zstdCompressor) window() int { return 1 << 20 << (c.speed - zstd.SpeedFastest) }

// zstdEncoders has, for each speed, encoders of single-segment frames and of
// windowed ones. Only the former can declare a size below 256 bytes, and only
// the latter keep a large batch's window narrow.
var zstdEncoders [zstd.SpeedBestCompression + 1]struct{ single, windowed sync.Pool }

// newLeveledZstd returns the compressor for one of Kafka's levels.
func newLeveledZstd(level int) (accel.Compressor, error) {
	switch {
	case level < 0:
		return zstdCompressor{zstd.SpeedFastest}, nil
	case level <= 3: // the fastest falls just short of Java's level 1
		return zstdCompressor{zstd.SpeedDefault}, nil
	case level <= 5:
		return zstdCompressor{zstd.SpeedBetterCompression}, nil
	default:
		return zstdCompressor{zstd.SpeedBestCompression}, nil
	}
}

func (c zstdCompressor) Compress(dst, src []byte) ([]byte, error) {
	single, encoders := len(src) <= c.window(), &zstdEncoders[c.speed].windowed
	if single {
		encoders = &zstdEncoders[c.speed].single
	}
	e, ok := encoders.Get().(*zstd.Encoder)
	if !ok {
		var err error
		e, err = zstd.NewWriter(nil,
			zstd.WithEncoderLevel(c.speed),
			zstd.WithWindowSize(c.window()),
			zstd.WithSingleSegment(single),
			zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), // a Kafka batch has its own
			zstd.WithZeroFrames(true),
		)
		if err != nil {
			return dst, fmt.Errorf("kpress: zstd: %w", err)
		}
	}
	dst = e.EncodeAll(src, slices.Grow(dst, e.MaxEncodedSize(len(src))))
	encoders.Put(e)
	return dst, nil
}
