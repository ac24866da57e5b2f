package bench

import (
	"testing"

	"github.com/klauspost/compress/snappy/xerial"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
	"github.com/kpress-go/kpress/internal/codectest"
)

// BenchmarkXerial decompresses snappy in the framing that Java and sarama write.
func BenchmarkXerial(b *testing.B) {
	eachCell(b, []codec.Type{codec.Snappy}, func(b *testing.B, c cell) {
		b.Helper()
		writer := measure.Contender{Name: "xerial writer", New: func() (measure.Codec, error) {
			reader, err := measure.Franz(c.typ, 0).New()
			return xerialWriter{reader}, err
		}}
		r, err := measure.NewRace(b.Context(), measure.Decompress, c.files, writer, measure.Franz(c.typ, 0), measure.Kpress("kpress", c.typ))
		check(b, err)
		rounds(b, r)
		reportSpeeds(b, measure.Decompress, r)
	})
}

type xerialWriter struct{ measure.Codec }

func (xerialWriter) Compress(dst, src []byte) ([]byte, error) { return xerial.Encode(dst, src), nil }

// BenchmarkLZ4WithoutChecksum decompresses franz-go's lz4 without verifying its
// content checksum, against franz-go, which does.
func BenchmarkLZ4WithoutChecksum(b *testing.B) {
	eachCell(b, []codec.Type{codec.LZ4}, func(b *testing.B, c cell) {
		b.Helper()
		r := c.race(b, measure.Decompress, measure.Franz(c.typ, 0), measure.Kpress("kpress", c.typ, codec.WithoutLZ4ContentChecksum()))
		rounds(b, r)
		reportSpeeds(b, measure.Decompress, r)
	})
}

// BenchmarkKindsOfData is BenchmarkFloors on each kind of generated data, to
// show any kind that is left behind.
func BenchmarkKindsOfData(b *testing.B) {
	for _, typ := range allTypes {
		for _, size := range sizes {
			for _, kind := range codectest.Kinds() {
				b.Run("codec="+typ.String()+"/size="+size.name+"/data="+kind.Name, func(b *testing.B) {
					c := cell{typ, size.bytes, [][][]byte{kind.Batches(1, 2<<20/size.bytes, size.bytes)}}
					theirs, ours := measure.Franz(typ, 0), measure.Kpress("kpress", typ)
					compress, decompress := c.race(b, measure.Compress, theirs, ours), c.race(b, measure.Decompress, theirs, ours)
					rounds(b, compress, decompress)
					reportSpeeds(b, measure.Compress, compress)
					reportSpeeds(b, measure.Decompress, decompress)
					reportRatios(b, compress)
				})
			}
		}
	}
}
