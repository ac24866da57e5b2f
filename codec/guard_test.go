package codec_test

import (
	"bytes"
	"sort"
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

// A stray read or write by assembly or a C library ends this test's process.
func TestProvidersStayInsideTheirBuffers(t *testing.T) {
	if codectest.Instrumented {
		t.Skip("slow, and guard pages need no sanitizer")
	}
	const most = 140_000
	growth := 8
	if testing.Short() {
		growth = 1
	}
	forEachChoice(t, func(t *testing.T, choice choice) {
		g := guardedCodec{in: codectest.NewGuarded(t, 2*most), out: codectest.NewGuarded(t, 2*most)}
		settings := []codec.Option{nil, codec.WithoutLearning()}
		if _, _, ok := choice.typ.Levels(); ok {
			settings = append(settings, codec.WithLevel(1))
		}
		kinds := codectest.Kinds()
		for _, setting := range settings {
			g.Codec = choice.codec(t, setting, new(logBuffer).option())
			// Every size up to 300, then ever longer steps.
			for size := 0; size < most; size += 1 + min(size/300, 1)*size/growth {
				for i, content := range [][]byte{kinds[size%len(kinds)].Bytes(1, size), codectest.Mixed(uint64(size), size)} {
					g.edge = codectest.Edges[min((size+i)%4, 1)]
					g.read(t, g.write(t, content), content)
				}
			}
			for _, p := range append(g.Stats().Compress, g.Stats().Decompress...) {
				if p.Failures > 0 {
					t.Errorf("%s failed on %d good batches", p.Name, p.Failures)
				}
			}
		}
	})
}

type guardedCodec struct {
	*codec.Codec
	in, out codectest.Guarded
	edge    codectest.Edge
}

// write compresses content into the least room that the provider will use.
func (g guardedCodec) write(t *testing.T, content []byte) (packed []byte) {
	t.Helper()
	src := g.in.Copy(g.edge, content)
	sort.Search(len(src)/4+1024, func(spare int) (inPlace bool) {
		dst := g.out.At(g.edge, len(src)+spare+1)
		out, err := g.Compress(dst[:0], src)
		if err != nil {
			t.Fatalf("%d bytes: %v", len(src), err)
		}
		packed = append(packed[:0], out...)
		return &out[0] == &dst[0]
	})
	return packed
}

// read decompresses packed whole, cut short and damaged, into just enough room.
func (g guardedCodec) read(t *testing.T, packed, content []byte) {
	t.Helper()
	size := len(content)
	decompress := func(src []byte) ([]byte, error) {
		return g.Decompress(g.out.At(g.edge, size)[:0], g.in.Copy(g.edge, src))
	}
	if got, err := decompress(packed); err != nil || !bytes.Equal(got, content) {
		t.Fatalf("%d bytes came back as %d: %v", size, len(got), err)
	}
	at := size * 7 % len(packed)
	if _, err := decompress(packed[:at]); err == nil {
		t.Fatalf("%d bytes, cut at %d: no error", size, at)
	}
	// Only gzip has a checksum that must notice.
	packed[at] ^= 1 << (size % 8)
	if got, err := decompress(packed); err == nil && g.Type() == codec.Gzip && !bytes.Equal(got, content) {
		t.Fatalf("%d bytes, damaged at %d: other content and no error", size, at)
	}
}
