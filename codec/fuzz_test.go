package codec_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

const fuzzLimit = 1 << 18

func seedBatches(f *testing.F, typ codec.Type) [][]byte {
	c := mustNew(f, typ)
	seeds := [][]byte{mustCompress(f, c, codectest.Text(1, 700)), mustCompress(f, c, codectest.Mixed(1, 5000))}
	for _, v := range codectest.Vectors(typ) {
		seeds = append(seeds, v.Batch)
	}
	if typ == codec.Zstd {
		seeds = append(seeds, unsizedZstd(f, codectest.Text(1, 900), 300))
	}
	return seeds
}

// fuzzParser holds our framing code against a library's own reader: what both
// accept they must decode alike, whatever dst held and however much room it had.
func fuzzParser(f *testing.F, typ codec.Type, library func(batch []byte) ([]byte, error)) {
	for _, seed := range seedBatches(f, typ) {
		f.Add(seed, uint16(100))
	}
	c := mustNew(f, typ, codec.RequireProvider("go"), codec.WithMaxDecompressedSize(fuzzLimit))
	f.Fuzz(func(t *testing.T, batch []byte, room uint16) {
		got, err := c.Decompress(nil, batch)
		if err != nil && !refusedAsBad(err) { // as for a recovered panic
			t.Fatal(err)
		}
		again, againErr := c.Decompress(bytes.Repeat([]byte{0xff}, int(room))[:0], batch)
		if (err == nil) != (againErr == nil) || !bytes.Equal(got, again) {
			t.Fatalf("the result depends on dst: %d bytes and %v, then %d and %v", len(got), err, len(again), againErr)
		}
		if err != nil {
			return
		}
		if want, err := library(batch); err == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %x, but the library %x", got, want)
		}
	})
}

func FuzzGzip(f *testing.F) {
	fuzzParser(f, codec.Gzip, func(batch []byte) ([]byte, error) {
		r, err := gzip.NewReader(bytes.NewReader(batch))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(r)
	})
}

func FuzzSnappy(f *testing.F) {
	fuzzParser(f, codec.Snappy, func(batch []byte) ([]byte, error) { return snappy.Decode(nil, batch) })
}

func FuzzLZ4(f *testing.F) {
	r := lz4.NewReader(nil)
	fuzzParser(f, codec.LZ4, func(batch []byte) ([]byte, error) {
		if bytes.Contains(batch, []byte("\x02\x21\x4c\x18")) {
			return nil, errors.New("the library would read a legacy frame, which is junk to Kafka")
		}
		r.Reset(bytes.NewReader(batch))
		return io.ReadAll(r)
	})
}

func FuzzZstd(f *testing.F) {
	d, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		f.Fatal(err)
	}
	defer d.Close()
	fuzzParser(f, codec.Zstd, func(batch []byte) ([]byte, error) { return d.DecodeAll(batch, nil) })
}

// FuzzProvidersAgree checks that no provider changes what a batch decodes to,
// and that each reads back what it makes of the same bytes as content.
func FuzzProvidersAgree(f *testing.F) {
	for i, typ := range allTypes {
		for _, seed := range seedBatches(f, typ) {
			f.Add(uint8(i), seed)
		}
	}
	codecs := map[codec.Type][]*codec.Codec{}
	portable := map[codec.Type]*codec.Codec{}
	for _, p := range choices() {
		c := p.codec(f, codec.WithMaxDecompressedSize(fuzzLimit), new(logBuffer).option())
		codecs[p.typ] = append(codecs[p.typ], c)
		if p.name == "go" {
			portable[p.typ] = c
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		typ := allTypes[int(which)%len(allTypes)]
		data = data[:min(len(data), fuzzLimit)]
		want, wantErr := portable[typ].Decompress(nil, data)
		for _, c := range codecs[typ] {
			name := c.Provider(codec.Decompression)
			got, err := c.Decompress(nil, data)
			// A library may pass over a flaw that leaves the content clear.
			if wantErr == nil && (err != nil || !bytes.Equal(got, want)) {
				t.Fatalf("%s: got %x and %v, want %x", name, got, err, want)
			}
			if err != nil && !refusedAsBad(err) {
				t.Fatalf("%s: %v", name, err)
			}
			if back, err := portable[typ].Decompress(nil, mustCompress(t, c, data)); err != nil || !bytes.Equal(back, data) {
				t.Fatalf("%s wrote a batch that reads as %x, error %v", c.Provider(codec.Compression), back, err)
			}
		}
	})
}
