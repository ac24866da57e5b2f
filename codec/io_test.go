package codec_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"runtime"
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

func TestReaderStreamsALongMessage(t *testing.T) {
	content := codectest.Mixed(1, 3<<20)
	for _, typ := range append(allTypes, codec.None) {
		c := mustNew(t, typ, codec.WithMaxDecompressedSize(len(content)))
		packed := mustCompress(t, c, content)
		if got, err := io.ReadAll(c.NewReader(bytes.NewReader(packed))); err != nil || !bytes.Equal(got, content) || c.Stats().Rejected > 0 {
			t.Errorf("%s: got %d bytes and %v", typ, len(got), err)
		}
		smaller := mustNew(t, typ, codec.WithMaxDecompressedSize(len(content)-1))
		failures := map[error]io.Reader{
			codec.ErrTooLarge: smaller.NewReader(bytes.NewReader(packed)),
			errDevice:         c.NewReader(io.MultiReader(bytes.NewReader(packed[:len(packed)-1]), iotest.ErrReader(errDevice))),
		}
		if typ != codec.None {
			failures[codec.ErrCorrupt] = c.NewReader(bytes.NewReader(packed[:len(packed)-1]))
		}
		for want, r := range failures {
			got, err := io.ReadAll(r)
			if _, again := r.Read(make([]byte, 1)); !errors.Is(err, want) || !errors.Is(again, want) || !bytes.HasPrefix(content, got) {
				t.Errorf("%s: got %d bytes, %v and %v, want %v", typ, len(got), err, again, want)
			}
		}
		if got := smaller.Stats().Rejected; got != 1 {
			t.Errorf("%s: %d rejected, want 1", typ, got)
		}
	}
}

func TestReaderMemoryFollowsWhatIsRead(t *testing.T) {
	const read, mostAllocated = 4 << 20, 32 << 20
	zeros := make([]byte, 64<<20)
	for _, typ := range allTypes {
		c := mustNew(t, typ)
		packed := mustCompress(t, c, zeros)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		n, err := io.Copy(io.Discard, io.LimitReader(c.NewReader(bytes.NewReader(packed)), read))
		runtime.ReadMemStats(&after)
		allocated := after.TotalAlloc - before.TotalAlloc
		t.Logf("%s: %d KiB of input, %d KiB allocated", typ, len(packed)>>10, allocated>>10)
		if n != read || err != nil || allocated > mostAllocated {
			t.Errorf("%s: read %d bytes with error %v, and allocated %d", typ, n, err, allocated)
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
