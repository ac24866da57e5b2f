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

// A spy notes the first byte of each batch that it is given.
type spy struct {
	who   int
	calls *[]call
}

type call struct{ who, batch int }

func (s spy) Compress(dst, src []byte) ([]byte, error) {
	*s.calls = append(*s.calls, call{s.who, int(src[0])})
	return append(dst, src...), nil
}

func (spy) Decompress(dst, src []byte) ([]byte, error) { return append(dst, src...), nil }

func TestNoContenderGainsFromAnothersTurn(t *testing.T) {
	var (
		calls      []call
		batches    [][]byte
		contenders []Contender
	)
	for i := range leastTurns { // so a turn is one batch, after one to warm up on
		batches = append(batches, bytes.Repeat([]byte{byte(i)}, 100))
	}
	for who := range 3 {
		contenders = append(contenders, Contender{New: func() (Codec, error) { return spy{who, &calls}, nil }})
	}
	r, err := NewRace(t.Context(), Compress, [][][]byte{batches}, contenders[0], contenders...)
	if err != nil {
		t.Fatal(err)
	}
	calls = nil
	for range 50 {
		if err := r.Round(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	var follows [3][3]int
	for i := 2; i < len(calls); i += 2 {
		before, warmUp, timed := calls[i-1], calls[i], calls[i+1]
		if warmUp.who != timed.who || timed.batch == warmUp.batch || timed.batch == before.batch {
			t.Fatalf("%+v was timed after %+v and %+v", timed, before, warmUp)
		}
		follows[timed.who][before.who]++
	}
	for who, after := range follows {
		if a, b := after[(who+1)%3], after[(who+2)%3]; min(a, b) < max(a, b)*2/3 {
			t.Errorf("contender %d followed one rival %d times and the other %d", who, a, b)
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

func TestReadingGivesAContenderAnotherWritersBatches(t *testing.T) {
	files, size := testFiles()
	usual, fastest := Franz(accel.Gzip, 0), Franz(accel.Gzip, 1)
	written, errWritten := NewRace(t.Context(), Compress, files, usual, usual, fastest)
	read, errRead := NewRace(t.Context(), Decompress, files, usual, usual, usual.Reading(fastest))
	if err := errors.Join(errWritten, errRead); err != nil {
		t.Fatal(err)
	}
	if err := read.Round(t.Context()); err != nil {
		t.Fatal(err)
	}
	for who, got := range read.Totals {
		if got.Plain != size || got.Packed != written.First[who].Packed || got.Packed == read.Totals[1-who].Packed {
			t.Errorf("contender %d read %d bytes from %d, want %d from %d", who, got.Plain, got.Packed, size, written.First[who].Packed)
		}
	}
}
