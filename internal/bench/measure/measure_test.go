package measure

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

func testFiles() (files [][][]byte, size int64) {
	files = [][][]byte{workload.Events(1, 600<<10).Batches(16 << 10), workload.Events(2, 8<<10).Batches(1 << 10)}
	for _, f := range files {
		size += int64(len(bytes.Join(f, nil)))
	}
	return files, size
}

// tampered passes a snappy codec's results through after.
func tampered(after func(out []byte) []byte) Contender {
	return Contender{Name: "tampered", New: func() (Codec, error) {
		c, err := Franz(accel.Snappy, 0).New()
		return tamperer{c, after}, err
	}}
}

type tamperer struct {
	inner Codec
	after func([]byte) []byte
}

func (t tamperer) Compress(dst, src []byte) ([]byte, error) {
	out, err := t.inner.Compress(dst, src)
	return t.after(out), err
}

func (t tamperer) Decompress(dst, src []byte) ([]byte, error) {
	out, err := t.inner.Decompress(dst, src)
	return t.after(out), err
}

func TestRoundCountsEveryBatchOnce(t *testing.T) {
	files, size := testFiles()
	snappy := Franz(accel.Snappy, 0)
	for _, d := range []Direction{Compress, Decompress} {
		r, err := NewRace(t.Context(), d, files, snappy, snappy, snappy)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(r.Round(t.Context()), r.Round(t.Context())); err != nil {
			t.Fatal(err)
		}
		for who, got := range r.Totals {
			if first := r.First[who]; first.Plain != size || got.Plain != 2*size || got.Packed != 2*first.Packed || got.Ratio() < 2 {
				t.Errorf("%s: contender %d: first pass %+v, two rounds %+v; the files hold %d bytes", d, who, first, got, size)
			}
		}
	}
}

func TestWrongBytesFailTheRace(t *testing.T) {
	files, _ := testFiles()
	for _, d := range []Direction{Compress, Decompress} {
		broken := false
		flaky := tampered(func(out []byte) []byte {
			if broken {
				out[len(out)-1] ^= 1
			}
			return out
		})
		r, err := NewRace(t.Context(), d, files, Franz(accel.Snappy, 0), flaky)
		if err != nil {
			t.Fatal(err)
		}
		broken = true
		_, errFirst := NewRace(t.Context(), d, files, Franz(accel.Snappy, 0), flaky)
		for _, err := range []error{errFirst, r.Verify(t.Context())} {
			if err == nil || !strings.HasPrefix(err.Error(), "tampered: "+string(d)) {
				t.Errorf("%s: got %v, want an error that names the contender", d, err)
			}
		}
	}
}

func TestWaitingIsNotCPUTime(t *testing.T) {
	if _, ok := threadTime(); !ok {
		t.Skip("no thread clock on this system")
	}
	const nap = 50 * time.Millisecond
	sleepy := tampered(func(out []byte) []byte { time.Sleep(nap); return out })
	r, err := NewRace(t.Context(), Compress, [][][]byte{{[]byte("one batch")}}, Franz(accel.Snappy, 0), sleepy)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := r.Solo(0)(); err != nil || got.Elapsed-got.CPU < nap/2 {
		t.Errorf("got %+v, %v; want the sleep in Elapsed alone", got, err)
	}
}

func TestRoundStopsWithItsContext(t *testing.T) {
	files, _ := testFiles()
	snappy := Franz(accel.Snappy, 0)
	ctx, cancel := context.WithCancel(t.Context())
	r, err := NewRace(ctx, Compress, files, snappy, snappy)
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	if err := r.Round(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

// A franz-go that had to allocate or copy its results would flatter kpress.
func TestFranzWorksInTheCallersBuffer(t *testing.T) {
	for _, size := range []int{1 << 10, 1 << 20} {
		batch := workload.Events(1, size).Batches(size)[0]
		for typ := accel.Gzip; typ <= accel.Zstd; typ++ {
			c, err := Franz(typ, 0).New()
			if err != nil {
				t.Fatal(err)
			}
			a, b := scratchFor([][][]byte{{batch}}), scratchFor([][][]byte{{batch}})
			packed, err := c.Compress(a, batch)
			if err != nil || &packed[0] != &a[:1][0] {
				t.Fatalf("%v: Compress left the buffer; error %v", typ, err)
			}
			plain, err := c.Decompress(b, packed)
			if err != nil || &plain[0] != &b[:1][0] {
				t.Errorf("%v: Decompress left the buffer; error %v", typ, err)
			}
		}
	}
}
