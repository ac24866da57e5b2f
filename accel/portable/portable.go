// Package portable registers the pure-Go providers: "go" for every codec, and
// "golang-snappy". Package codec imports it, so they are always built in.
package portable

import (
	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/format/lz4"
)

func init() {
	accel.Register(accel.Provider{
		Name:                     accel.Portable,
		Type:                     accel.Gzip,
		NewCompressor:            newGzipCompressor,
		NewNonLearningCompressor: newNonLearningGzip,
		NewDecompressor:          shared[accel.Decompressor](gzipDecompressor{}),
	})
	accel.Register(accel.Provider{
		Name:                     accel.Portable,
		Type:                     accel.Zstd,
		NewCompressor:            newZstdCompressor,
		NewNonLearningCompressor: newNonLearningZstd,
		NewDecompressor:          shared[accel.Decompressor](zstdDecompressor{}),
	})
	accel.Register(accel.Provider{
		Name:                     accel.Portable,
		Type:                     accel.LZ4,
		NewCompressor:            newLZ4Compressor,
		NewNonLearningCompressor: func() (accel.Compressor, error) { return newLZ4Compressor(accel.NoLevel) },
		NewDecompressor:          shared[accel.Decompressor](lz4.Decoder{}),
		NewUncheckedDecompressor: shared[accel.Decompressor](lz4.Decoder{SkipContentChecksum: true}),
	})
	accel.Register(snappyProvider(accel.Portable, accel.PriorityPortable, s2Snappy))
	accel.Register(snappyProvider("golang-snappy", accel.PriorityPortable-1, golangSnappy))
}

// shared returns a constructor that gives every Codec the same stateless v.
func shared[T any](v T) func() (T, error) {
	return func() (T, error) { return v, nil }
}
