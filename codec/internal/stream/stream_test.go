package stream_test

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/codec/internal/stream"
	"github.com/kpress-go/kpress/internal/codectest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func written(w io.WriteCloser, out *bytes.Buffer, content []byte) []byte {
	must(w.Write(content))
	must(0, w.Close())
	return out.Bytes()
}

type message struct {
	codec  *codec.Codec
	packed []byte
}

// messages returns content in each framing, with checksums wherever there can be any.
func messages(content []byte) []message {
	skippable := []byte("\x50\x2a\x4d\x18\x02\x00\x00\x00ab")
	var all []message
	for _, t := range []codec.Type{codec.Gzip, codec.Snappy, codec.LZ4, codec.Zstd} {
		c := must(codec.New(t, codec.WithAllowedProviders()))
		own := must(c.Compress(nil, content))
		other, between := own, []byte(nil)
		var out bytes.Buffer
		switch t {
		case codec.Snappy:
			other = xerial.Encode(nil, content)
		case codec.LZ4:
			w := lz4.NewWriter(&out)
			must(0, w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(content)))))
			other, between = written(w, &out, content), skippable
		case codec.Zstd:
			other, between = written(must(zstd.NewWriter(&out, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))), &out, content), skippable
		}
		for _, packed := range [][]byte{own, other, slices.Concat(between, other, between, other), slices.Concat(other, []byte("no")), slices.Concat(own, []byte("a tail"))} {
			all = append(all, message{c, packed})
		}
	}
	return all
}

// agree checks the stream against the whole-batch decoder.
func agree(t *testing.T, m message, wrap func(io.Reader) io.Reader) {
	t.Helper()
	want, wantErr := m.codec.Decompress(nil, m.packed)
	got, err := io.ReadAll(stream.NewReader(m.codec.Type(), wrap(bytes.NewReader(m.packed))))
	if wantErr == nil && (err != nil || !bytes.Equal(got, want)) || wantErr != nil && !errors.Is(err, codec.ErrCorrupt) {
		t.Errorf("%s, %d bytes ending in %x: got %d bytes and %v, want %d and %v",
			m.codec.Type(), len(m.packed), m.packed[max(0, len(m.packed)-8):], len(got), err, len(want), wantErr)
	}
}

func TestAgreesWithWholeBatchDecoders(t *testing.T) {
	for seed, size := range []int{0, 1, 1000, 70_000, 600_000} {
		for _, m := range messages(codectest.Mixed(uint64(seed), size)) {
			agree(t, m, iotest.DataErrReader)
			if size < 100_000 {
				agree(t, m, iotest.OneByteReader)
			}
		}
	}
}

func TestEveryCut(t *testing.T) {
	for _, m := range messages(codectest.Text(1, 200)) {
		for n := range m.packed {
			agree(t, message{m.codec, m.packed[:n]}, iotest.HalfReader)
			if bytes.HasSuffix(m.packed, []byte("a tail")) {
				continue // a tail is not read to its end
			}
			failing := io.MultiReader(bytes.NewReader(m.packed[:n]), iotest.ErrReader(iotest.ErrTimeout))
			if _, err := io.ReadAll(stream.NewReader(m.codec.Type(), failing)); err == nil {
				t.Errorf("%s: a failure after %d bytes passed for the end", m.codec.Type(), n)
			}
		}
	}
}

// The matches here reach back further than the first window.
func TestWideZstdWindows(t *testing.T) {
	far := codectest.Mixed(1, 1<<20)
	content := slices.Concat(far, make([]byte, 8<<20), far, make([]byte, 24<<20), far)
	c := must(codec.New(codec.Zstd, codec.WithAllowedProviders()))
	for _, single := range []bool{false, true} {
		w := must(zstd.NewWriter(nil, zstd.WithWindowSize(64<<20), zstd.WithSingleSegment(single), zstd.WithEncoderConcurrency(1)))
		packed := w.EncodeAll(content, nil)
		if alone := w.EncodeAll(far, nil); len(packed) > 2*len(alone) {
			t.Fatalf("%d bytes against %d: the encoder found no far match", len(packed), len(alone))
		}
		agree(t, message{c, packed}, iotest.HalfReader)

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := io.CopyN(io.Discard, stream.NewReader(codec.Zstd, bytes.NewReader(packed)), 4<<20)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || allocated > 16<<20 {
			t.Errorf("reading 4 MiB allocated %d bytes, error %v", allocated, err)
		}
	}
}

// Where both decoders accept a message they must agree on it. On damaged
// framing, the libraries' rules differ from ours in small ways.
func FuzzReader(f *testing.F) {
	const limit = 1 << 20
	for _, m := range messages(codectest.Text(1, 300)) {
		f.Add(uint8(m.codec.Type()-1), m.packed)
	}
	set := must(codec.NewSet(codec.None, codec.WithAllowedProviders(), codec.WithMaxDecompressedSize(limit)))
	f.Fuzz(func(t *testing.T, id uint8, packed []byte) {
		c := set.Codec(codec.Type(id%4 + 1))
		got, err := io.ReadAll(io.LimitReader(stream.NewReader(c.Type(), bytes.NewReader(packed)), limit))
		if err != nil && !errors.Is(err, codec.ErrCorrupt) {
			t.Fatal(err)
		}
		if want, wantErr := c.Decompress(nil, packed); err == nil && wantErr == nil && !bytes.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestEveryChangedBit(t *testing.T) {
	for _, m := range messages(codectest.Text(1, 60)) {
		for bit := range 8 * len(m.packed) {
			changed := bytes.Clone(m.packed)
			changed[bit/8] ^= 1 << (bit % 8)
			want, wantErr := m.codec.Decompress(nil, changed)
			got, err := io.ReadAll(stream.NewReader(m.codec.Type(), bytes.NewReader(changed)))
			if err == nil && (wantErr != nil || !bytes.Equal(got, want)) {
				t.Errorf("%s with bit %d changed: got %d bytes, want %d and %v", m.codec.Type(), bit, len(got), len(want), wantErr)
			}
		}
	}
}
