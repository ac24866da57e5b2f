//go:build libdeflate && cgo && linux

package libdeflate

import (
	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/backend"
)

const highestLevel = 9

var (
	deflaters [highestLevel + 1]backend.Pool[deflater]
	inflaters = backend.Pool[inflater]{New: newInflater, Free: (*inflater).free}
)

func init() {
	for level := range deflaters {
		deflaters[level].New = func() (*deflater, error) { return newDeflater(level) }
		deflaters[level].Free = (*deflater).free
	}
	accel.Register(provider())
}

func provider() accel.Provider {
	p := identity()
	p.Probe = func() (string, error) { return soname, load() }
	p.NewCompressor = newCompressor
	p.NewNonLearningCompressor = func() (accel.Compressor, error) { return newCompressor(accel.NoLevel) }
	p.NewDecompressor = func() (accel.Decompressor, error) { return backend.NewDecompressor(&inflaters), nil }
	return p
}

type compressor struct{ deflaters *backend.Pool[deflater] }

// newCompressor passes Kafka's levels on: libdeflate's match zlib's in size.
func newCompressor(level int) (accel.Compressor, error) {
	if level == accel.NoLevel {
		level = 1
	}
	return compressor{&deflaters[level]}, nil
}

func (c compressor) Compress(dst, src []byte) ([]byte, error) {
	d, err := c.deflaters.Get()
	if err != nil {
		return dst, err
	}
	defer c.deflaters.Put(d)
	return backend.Deflate(dst, src, func(room []byte) (int, error) { return d.deflate(room, src) })
}
