package codec

import (
	"log/slog"
	"slices"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/kernel/inside"
)

func init() { inside.Rivals, inside.CompressAt = rivalsOf, compressAt }

func rivalsOf(name string, id int8, decompress bool) (coders []inside.Coder, err error) {
	s, d := settings{typ: Type(id), level: accel.NoLevel, logger: slog.New(slog.DiscardHandler)}, Compression
	if decompress {
		d = Decompression
	}
	links, err := s.newChain(d, slices.DeleteFunc(registered(s.typ), named(name)))
	for _, l := range links {
		coders = append(coders, func(dst, src []byte) ([]byte, error) { return l.call(dst, src, DefaultMaxDecompressedSize) })
	}
	return coders, err
}

func compressAt(of any, level int) inside.Coder {
	c := of.(*Codec)
	if c.level != accel.NoLevel || c.exact {
		return c.Compress
	}
	all, last := registered(c.typ), len(c.compress)-1
	compressor, err := all[slices.IndexFunc(all, named(accel.Portable))].NewCompressor(level)
	links := append(c.compress[:last:last], &link{name: accel.Portable, compressor: compressor, counters: c.compress[last].counters})
	return func(dst, src []byte) ([]byte, error) {
		if err != nil {
			return dst, err
		}
		return links.run(dst, src, accel.MaxBatchSize)
	}
}
