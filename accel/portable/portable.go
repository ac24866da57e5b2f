// Package portable registers the pure-Go providers: "go" for every codec, and
// "golang-snappy". Package codec imports it, so they are always built in.
package portable

import "github.com/kpress-go/kpress/accel"

func init() {
	register(accel.Gzip, newGzipCompressor, gzipDecompressor{})
	register(accel.Snappy, stateless(s2Snappy), s2Snappy)
	register(accel.LZ4, newLZ4Compressor, lz4Decompressor{})
	register(accel.Zstd, newZstdCompressor, zstdDecompressor{})
	accel.Register(accel.Provider{
		Name:               "golang-snappy",
		Type:               accel.Snappy,
		CompressPriority:   accel.PriorityPortable - 1,
		DecompressPriority: accel.PriorityPortable - 1,
		NewCompressor:      stateless(golangSnappy),
		NewDecompressor:    func() (accel.Decompressor, error) { return golangSnappy, nil },
	})
}

func register(t accel.Type, newCompressor func(level int) (accel.Compressor, error), d accel.Decompressor) {
	accel.Register(accel.Provider{
		Name:            accel.Portable,
		Type:            t,
		NewCompressor:   newCompressor,
		NewDecompressor: func() (accel.Decompressor, error) { return d, nil },
	})
}

func stateless(c accel.Compressor) func(int) (accel.Compressor, error) {
	return func(int) (accel.Compressor, error) { return c, nil }
}
