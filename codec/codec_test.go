package codec_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

func TestWireVectors(t *testing.T) {
	total := 0
	for _, typ := range allTypes {
		total += len(codectest.Vectors(typ))
	}
	if total != 53 {
		t.Fatalf("%d vectors, want 53", total)
	}
	forEachChoice(t, func(t *testing.T, p choice) {
		for _, v := range codectest.Vectors(p.typ) {
			got, err := p.codec(t, codec.WithMaxDecompressedSize(1<<20)).Decompress(nil, v.Batch)
			if err != nil && !errors.Is(err, codec.ErrCorrupt) {
				t.Errorf("%s: got %v, want ErrCorrupt", v.Name, err)
			}
			if err := v.Check(got, err); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestSeededRoundTrips(t *testing.T) {
	forEachChoice(t, func(t *testing.T, p choice) {
		random := rand.New(rand.NewPCG(1, 1))
		c := p.codec(t)
		for range 200 {
			checkRoundTrip(t, c, codectest.Mixed(random.Uint64(), random.IntN(1<<random.IntN(18))))
		}
		for _, s := range append(c.Stats().Compress, c.Stats().Decompress...) {
			if s.Failures > 0 {
				t.Errorf("a fallback hid a fault: %+v", s)
			}
		}
	})
}

func TestErrorLeavesDstAsItWas(t *testing.T) {
	forEachChoice(t, func(t *testing.T, p choice) {
		c := p.codec(t)
		src := codectest.Text(1, 3000)
		packed := mustCompress(t, c, src)
		dst := append(make([]byte, 0, 100), "kept"...)
		for n := range packed {
			got, err := c.Decompress(dst, packed[:n])
			if !errors.Is(err, codec.ErrCorrupt) || string(got) != "kept" || cap(got) != cap(dst) {
				t.Fatalf("the first %d of %d bytes: got %q, %v", n, len(packed), got, err)
			}
		}
		checkRoundTrip(t, c, src)
	})
}

func TestSrcMayLieInDst(t *testing.T) {
	forEachChoice(t, func(t *testing.T, p choice) {
		c := p.codec(t)
		want := codectest.Mixed(2, 50_000)
		b := append(make([]byte, 0, 200_000), want...)
		packed, err := c.Compress(b[:0], b)
		if err != nil {
			t.Fatal(err)
		}
		b = append(b[:0], packed...)
		if got, err := c.Decompress(b[:0], b); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %d bytes, error %v", len(got), err)
		}
	})
}

func TestNoAllocationWhenDstHasRoom(t *testing.T) {
	if codectest.Instrumented {
		t.Skip("sync.Pool drops values in this build")
	}
	forEachChoice(t, func(t *testing.T, p choice) {
		levels := []codec.Option{nil}
		if _, _, ok := p.typ.Levels(); ok {
			levels = append(levels, codec.WithLevel(1), codec.WithLevel(6), codec.WithLevel(9))
		}
		for i, level := range levels {
			for _, size := range []int{1 << 10, 16 << 10, 200 << 10} {
				c := p.codec(t, level, new(logBuffer).option())
				src := codectest.Text(3, size)
				packed, plain := make([]byte, 0, size+size/4+1024), make([]byte, 0, size)
				var compressErr, decompressErr error
				roundTrip := func() {
					packed, compressErr = c.Compress(packed[:0], src)
					plain, decompressErr = c.Decompress(plain[:0], packed)
				}
				testing.AllocsPerRun(2, roundTrip) // reach the steady state
				allocs := codectest.Allocations(10, roundTrip)
				if err := errors.Join(compressErr, decompressErr); allocs != 0 || err != nil || !bytes.Equal(plain, src) {
					t.Errorf("level option %d, %d bytes: %v allocations, error %v", i, size, allocs, err)
				}
			}
		}
	})
}

func TestNoneCopies(t *testing.T) {
	c := mustNew(t, codec.None, codec.WithMaxDecompressedSize(3))
	checkRoundTrip(t, c, nil)
	checkRoundTrip(t, c, []byte("abc"))
	if got := mustCompress(t, c, []byte("abcd")); string(got) != "abcd" {
		t.Errorf("got %q", got)
	}
	if _, err := c.Decompress(nil, []byte("abcd")); !errors.Is(err, codec.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}
