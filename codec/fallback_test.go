package codec_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

var errDevice = errors.New("the device is on fire")

func TestEveryKindOfFaultFallsBack(t *testing.T) {
	for name, fault := range map[string]func(dst []byte) ([]byte, error){
		"error":           func(dst []byte) ([]byte, error) { return append(dst, "junk"...), errDevice },
		"false corrupt":   func([]byte) ([]byte, error) { return nil, accel.ErrCorrupt },
		"false too large": func([]byte) ([]byte, error) { return nil, accel.ErrTooLarge },
		"panic":           func([]byte) ([]byte, error) { panic("index out of range") },
		"dropped dst":     func([]byte) ([]byte, error) { return nil, nil },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, "faulty", 1)
			c := mustNew(t, codec.Snappy, f.option())
			f.setFault(fault)
			packed, err := c.Compress([]byte("<"), []byte("records"))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := c.Decompress(packed[:1:1], packed[1:]); err != nil || string(got) != "<records" {
				t.Fatalf("got %q, %v", got, err)
			}
			stats := c.Stats()
			size := uint64(len(packed) - 1)
			failed := codec.ProviderStats{Name: "faulty", Fallbacks: 1, Failures: 1}
			if s := stats.Compress; s[0] != failed || s[1] != (codec.ProviderStats{Name: "go", Batches: 1, BytesIn: 7, BytesOut: size}) {
				t.Errorf("compression: %+v", s)
			}
			if s := stats.Decompress; s[0] != failed || s[1] != (codec.ProviderStats{Name: "go", Batches: 1, BytesIn: size, BytesOut: 7}) {
				t.Errorf("decompression: %+v", s)
			}
		})
	}
}

func TestFailureMidRunLosesNothing(t *testing.T) {
	const goroutines, each = 16, 100
	var log logBuffer
	f := newFake(t, "faulty", 1)
	c := mustNew(t, codec.Snappy, f.option(), log.option())
	var wg sync.WaitGroup
	for g := range uint64(goroutines) {
		wg.Go(func() {
			for i := range uint64(each) {
				if g == 0 && i == each/2 {
					f.failWith(errDevice)
				}
				checkRoundTrip(t, c, codectest.Mixed(g*each+i, 2000))
			}
		})
	}
	wg.Wait()
	for _, s := range [][]codec.ProviderStats{c.Stats().Compress, c.Stats().Decompress} {
		if s[0].Batches+s[1].Batches != goroutines*each || s[0].Fallbacks != s[1].Batches || s[0].Batches == 0 || !s[0].Resting {
			t.Errorf("%+v", s)
		}
	}
}

func TestProviderIsRestedAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBuffer
		f := newFake(t, "faulty", 1)
		c := mustNew(t, codec.Snappy, f.option(), log.option())
		expectCalls := func(when string, want int64) {
			t.Helper()
			before := f.calls.Load()
			for range 20 {
				mustCompress(t, c, []byte("records"))
			}
			if got := f.calls.Load() - before; got != want {
				t.Fatalf("%s: it got %d of 20 batches, want %d", when, got, want)
			}
		}
		f.failWith(errDevice)
		expectCalls("failing", 5)
		time.Sleep(time.Second)
		expectCalls("after the first rest", 1)
		time.Sleep(time.Second)
		expectCalls("within the second, longer rest", 0)
		for range 10 {
			time.Sleep(time.Minute)
			expectCalls("after a minute", 1)
		}

		time.Sleep(time.Minute)
		f.failWith(accel.ErrDeclined)
		expectCalls("while it declines, which proves nothing", 20)
		f.fault.Store(nil)
		expectCalls("mended", 20)
		if c.Stats().Compress[0].Resting || log.count("on fire") != 1 || log.count("works again") != 1 {
			t.Errorf("stats %+v, log %q", c.Stats().Compress, log.text.String())
		}
	})
}

func TestDeclinesAndBadInputAreNoFault(t *testing.T) {
	f := newFake(t, "innocent", 1)
	c := mustNew(t, codec.Snappy, f.option())
	for range 50 {
		if _, err := c.Decompress(nil, []byte{9, 0}); !errors.Is(err, codec.ErrCorrupt) {
			t.Fatalf("got %v, want ErrCorrupt", err)
		}
	}
	f.failWith(accel.ErrDeclined)
	for range 50 {
		checkRoundTrip(t, c, []byte("records"))
	}
	stats := c.Stats()
	if stats.Rejected != 50 ||
		stats.Compress[0] != (codec.ProviderStats{Name: "innocent", Fallbacks: 50}) ||
		stats.Decompress[0] != (codec.ProviderStats{Name: "innocent", Fallbacks: 100}) {
		t.Errorf("%+v", stats)
	}
}

func TestLimitHoldsForAProviderThatIgnoresIt(t *testing.T) {
	c := mustNew(t, codec.Snappy, newFake(t, "careless", 1).option(), codec.WithMaxDecompressedSize(6))
	if _, err := c.Decompress(nil, mustCompress(t, c, []byte("records"))); !errors.Is(err, codec.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}
