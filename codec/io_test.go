package codec_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

func TestWriterAndReader(t *testing.T) {
	for _, typ := range append(allTypes, codec.None) {
		for _, src := range [][]byte{{}, codectest.Text(1, 20_000)} {
			c := mustNew(t, typ)
			var packed bytes.Buffer
			w := c.NewWriter(&packed)
			for piece := range slices.Chunk(src, 7) {
				if _, err := w.Write(piece); err != nil {
					t.Fatal(err)
				}
			}
			if err := errors.Join(w.Close(), w.Close()); err != nil || c.Stats().Rejected > 0 {
				t.Fatal(err)
			}
			if _, err := w.Write(src); err == nil {
				t.Error("a write after Close succeeded")
			}

			r := c.NewReader(iotest.OneByteReader(&packed))
			if err := errors.Join(iotest.TestReader(r, src), r.Close(), r.Close()); err != nil || packed.Len() > 0 {
				t.Errorf("%s: error %v, %d bytes not drained", typ, err, packed.Len())
			}
			if _, err := r.Read(make([]byte, 1)); err == nil || errors.Is(err, io.EOF) {
				t.Errorf("a read after Close gave %v", err)
			}
		}
	}
}

func TestReaderYieldsNothingOfABadBatch(t *testing.T) {
	c := mustNew(t, codec.Gzip, codec.WithMaxDecompressedSize(1<<20))
	packed := mustCompress(t, c, codectest.Text(1, 100_000))
	for want, in := range map[error]io.Reader{
		codec.ErrCorrupt:  bytes.NewReader(packed[:len(packed)-1]),
		codec.ErrTooLarge: rand.NewChaCha8([32]byte{}), // endless
		errDevice:         io.MultiReader(bytes.NewReader(packed), iotest.ErrReader(errDevice)),
	} {
		r := c.NewReader(in)
		for range 2 {
			if n, err := r.Read(make([]byte, 10)); n != 0 || !errors.Is(err, want) {
				t.Errorf("got %d bytes and %v, want %v", n, err, want)
			}
		}
	}
}

func TestWriterKeepsItsError(t *testing.T) {
	pr, pw := io.Pipe()
	_ = pr.CloseWithError(errDevice) // always nil
	w := mustNew(t, codec.Zstd).NewWriter(pw)
	for range 2 {
		if err := w.Close(); !errors.Is(err, errDevice) {
			t.Errorf("got %v, want the destination's error", err)
		}
	}
}
