//go:build qat && cgo && linux && amd64

package qat_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

func stdGzip(t testing.TB, level int, header gzip.Header, src []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w, err := gzip.NewWriterLevel(&b, level)
	must(t, err)
	w.Header = header
	_, err = w.Write(src)
	must(t, errors.Join(err, w.Close()))
	return b.Bytes()
}

// checkOneMember reads as librdkafka does: the first member is all there is.
func checkOneMember(compressed, want []byte) error {
	rest := bytes.NewReader(compressed)
	r, err := gzip.NewReader(rest)
	if err != nil {
		return err
	}
	r.Multistream(false)
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, want) || rest.Len() > 0 {
		return errors.Join(err, fmt.Errorf("the first member gives %d bytes for %d, and %d follow it", len(got), len(want), rest.Len()))
	}
	return nil
}

func TestDecompressionAtEverySize(t *testing.T) {
	onDevice(t, func() {
		c := newCodec(t, codec.Gzip)
		sizes := []int{4 << 10, 4<<10 + 1, 33333, chunk - 1, chunk}
		for _, n := range sizes {
			for _, src := range [][]byte{sample(n), codectest.Random(1, n), make([]byte, n)} {
				must(t, roundTrip(c, src))
			}
		}
		if s := c.Stats().Decompress[0]; s.Batches != uint64(3*len(sizes)) {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestStatsCreditOnlyTheDevice(t *testing.T) {
	simulate(t, func(sim *panel) {
		c := newCodec(t, codec.Gzip)
		sim.compressed.Store(0)
		sim.inflated.Store(0)
		for _, n := range []int{0, 1, 127, 1023, 4095, 4096, chunk, chunk + 1} {
			must(t, roundTrip(c, sample(n)))
		}
		stats := c.Stats()
		if s := stats.Compress[0]; s.Batches != 3 || s.Fallbacks != 5 || s.Failures != 0 || int64(s.BytesIn) != sim.compressed.Load() {
			t.Errorf("the device compressed %d bytes; stats: %+v", sim.compressed.Load(), s)
		}
		if s := stats.Decompress[0]; s.Batches != 2 || s.Failures != 0 || int64(s.BytesOut) != sim.inflated.Load() {
			t.Errorf("the device decompressed %d bytes; stats: %+v", sim.inflated.Load(), s)
		}
	})
}

// Valid batches that QATzip would fail on must not count against the device.
func TestForeignBatches(t *testing.T) {
	onDevice(t, func() {
		src := sample(16 << 10)
		plain := stdGzip(t, 6, gzip.Header{}, src)
		lookalike := slices.Concat(src, []byte{0x1f, 0x8b, 8, 0}, src)
		for name, c := range map[string]struct {
			batch, want []byte
			taken       uint64
		}{
			"plain":           {plain, src, 1},
			"stored":          {stdGzip(t, 0, gzip.Header{}, sample(chunk)), sample(chunk), 1},
			"over a chunk":    {stdGzip(t, 6, gzip.Header{}, sample(chunk+1)), sample(chunk + 1), 0},
			"named":           {stdGzip(t, 6, gzip.Header{Name: "batch"}, src), src, 0},
			"two members":     {slices.Concat(plain, plain), slices.Concat(src, src), 0},
			"trailing zero":   {slices.Concat(plain, []byte{0}), src, 0},
			"trailing junk":   {slices.Concat(plain, []byte("junk junk")), src, 0},
			"magic in a body": {stdGzip(t, 0, gzip.Header{}, lookalike), lookalike, 0},
		} {
			gz := newCodec(t, codec.Gzip)
			got, err := gz.Decompress(nil, c.batch)
			if s := gz.Stats().Decompress[0]; err != nil || !bytes.Equal(got, c.want) || s.Batches != c.taken || s.Failures > 0 {
				t.Errorf("%s: %d bytes for %d, error %v, stats %+v", name, len(got), len(c.want), err, s)
			}
		}
	})
}

func TestDamagedBatches(t *testing.T) {
	onDevice(t, func() {
		src := sample(8 << 10)
		good := stdGzip(t, 6, gzip.Header{}, src)
		c := newCodec(t, codec.Gzip)
		portable, err := codec.New(codec.Gzip, codec.WithAllowedProviders(accel.Portable))
		must(t, err)
		random := rand.New(rand.NewPCG(3, 4))
		for i := range 500 {
			bad, at := slices.Clone(good), random.IntN(len(good)-8)
			switch i % 3 {
			case 0:
				bad[at] ^= 1 << random.IntN(8)
			case 1: // cut short, with a trailer that invites the device
				bad = slices.Delete(bad, at, len(bad)-8)
			default:
				bad[len(bad)-1-random.IntN(8)] ^= 1 << random.IntN(8)
			}
			want, wantErr := portable.Decompress(nil, bad)
			if got, err := c.Decompress(nil, bad); !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
				t.Fatalf("case %d: %d bytes and error %v, want %d and %v", i, len(got), err, len(want), wantErr)
			}
			before := c.Stats().Decompress[0].Batches
			if got, err := c.Decompress(nil, good); err != nil || !bytes.Equal(got, src) || c.Stats().Decompress[0].Batches == before {
				t.Fatalf("after case %d the device did not decode a good batch: error %v, stats %+v", i, err, c.Stats())
			}
		}
	})
}

func TestSizeLimit(t *testing.T) {
	onDevice(t, func() {
		const limit = 8 << 10
		c := newCodec(t, codec.Gzip, codec.WithMaxDecompressedSize(limit))
		must(t, roundTrip(c, sample(limit)))
		if err := roundTrip(c, sample(limit+1)); !errors.Is(err, codec.ErrTooLarge) {
			t.Errorf("past the limit: %v", err)
		}
	})
}
