package portable

import (
	"fmt"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/kpress-go/kpress/accel"
)

type zstdCompressor struct{ speed zstd.EncoderLevel }

// window is 1 MiB at the fastest speed, and doubles with each slower one up to
// the 8 MiB that every decoder must support.
func (c zstdCompressor) window() int { return min(1<<20<<(c.speed-zstd.SpeedFastest), 8<<20) }

// zstdEncoders has, for each speed, encoders of single-segment frames and of
// windowed ones. Only the former can declare a size below 256 bytes, and only
// the latter keep a large batch's window narrow.
var zstdEncoders [zstd.SpeedUltraCompression + 1]struct{ single, windowed sync.Pool }

// newLeveledZstd returns the fastest of the library's speeds that reaches 97% of
// Java's ratio at level, as measured by TestLevelPromise in ci/interop. Levels 8
// to 15 fall short on some data, but the next speed is many times slower.
func newLeveledZstd(level int) (accel.Compressor, error) {
	switch {
	case level < 0:
		return zstdCompressor{zstd.SpeedFastest}, nil
	case level <= 3: // the fastest falls just short of Java's level 1
		return zstdCompressor{zstd.SpeedDefault}, nil
	case level <= 5:
		return zstdCompressor{zstd.SpeedBetterCompression}, nil
	case level <= 15:
		return zstdCompressor{zstd.SpeedBestCompression}, nil
	default: // from here on, Java's libzstd searches for the cheapest parse
		return zstdCompressor{zstd.SpeedUltraCompression}, nil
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
			// Otherwise one large batch makes an encoder of 100 MB, where 30 will do.
			zstd.WithLowerEncoderMem(c.speed == zstd.SpeedUltraCompression),
		)
		if err != nil {
			return dst, fmt.Errorf("kpress: zstd: %w", err)
		}
	}
	dst = e.EncodeAll(src, slices.Grow(dst, e.MaxEncodedSize(len(src))))
	encoders.Put(e)
	return dst, nil
}
