package portable

import (
	golang "github.com/golang/snappy"
	"github.com/klauspost/compress/s2"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/format/snappy"
)

var (
	s2Snappy     = &snappy.Codec{MaxEncodedLen: s2.MaxEncodedLen, Encode: s2.EncodeSnappy, Decode: snappy.DecodeBlock}
	golangSnappy = &snappy.Codec{MaxEncodedLen: golang.MaxEncodedLen, Encode: golang.Encode, Decode: golang.Decode}
)

func snappyProvider(name string, priority int, c *snappy.Codec) accel.Provider {
	return accel.Provider{
		Name:                     name,
		Type:                     accel.Snappy,
		CompressPriority:         priority,
		DecompressPriority:       priority,
		NewCompressor:            func(int) (accel.Compressor, error) { return c, nil },
		NewNonLearningCompressor: shared[accel.Compressor](c),
		NewDecompressor:          shared[accel.Decompressor](c),
	}
}
