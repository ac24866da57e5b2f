//go:build qat && cgo && linux && amd64

package qat_test

import (
	"compress/gzip"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/qat"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

// shortTimeout may expire on a busy machine, which must cost nothing but a fallback.
const shortTimeout = 200 * time.Millisecond

// load has 64 goroutines check round trips, each of its own batch, until stop.
func load(t *testing.T, c *codec.Codec) (stop func() (batches uint64)) {
	var (
		wg      sync.WaitGroup
		stopped atomic.Bool
		count   atomic.Uint64
	)
	pause := 30 * time.Millisecond // leaves the CPU to other tests
	if codectest.Instrumented {
		pause *= 8
	}
	for i := range 64 {
		size := 5 << 10
		if i%16 == 0 {
			size = chunk + 1
		}
		src := codectest.Text(uint64(i), size)
		wg.Go(func() {
			for !stopped.Load() {
				if err := roundTrip(c, src); err != nil {
					t.Error(err)
					return
				}
				count.Add(1)
				time.Sleep(pause)
			}
		})
	}
	return func() uint64 {
		stopped.Store(true)
		wg.Wait()
		return count.Load()
	}
}

func TestFaultUnderLoad(t *testing.T) {
	for name, fault := range map[string]int64{
		"ring full": ringFull, "failed job": failedJob, "failed poll": failedPoll, "vanished": vanished, "hung": hung,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			simulate(t, func(sim *panel) {
				defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
				c := newCodec(t)
				*qat.JobTimeout = shortTimeout
				both := func(holds func(now, before codec.ProviderStats) bool) func() bool {
					before := c.Stats()
					return func() bool {
						now := c.Stats()
						return t.Failed() || holds(now.Compress[0], before.Compress[0]) && holds(now.Decompress[0], before.Decompress[0])
					}
				}
				working := func(now, before codec.ProviderStats) bool { return !now.Resting && now.Batches > before.Batches+32 }

				stop := load(t, c)
				waitFor(t, "the device to work", both(working))
				sim.fault.Store(fault)
				waitFor(t, "the provider to rest", both(func(now, _ codec.ProviderStats) bool { return now.Resting }))
				sim.fault.Store(healthy)
				waitFor(t, "the provider to return", both(working))
				batches := stop()
				waitFor(t, "every slot to return", qat.Idle)

				stats := c.Stats()
				for _, chain := range [][]codec.ProviderStats{stats.Compress, stats.Decompress} {
					device, portable := chain[0], chain[1]
					if device.Failures == 0 || device.Fallbacks != portable.Batches || device.Batches+portable.Batches != batches {
						t.Errorf("%d batches, but stats %+v", batches, chain)
					}
				}
			})
		})
	}
}

func TestBusyIsDeclined(t *testing.T) {
	simulate(t, func(sim *panel) {
		c, src := newCodec(t), sample(16<<10)
		sim.fault.Store(hung)
		var wg sync.WaitGroup
		for i := range int64(simulatedInstances) {
			wg.Go(func() {
				if err := roundTrip(c, src); err != nil {
					t.Error(err)
				}
			})
			waitFor(t, "a job to take an instance", func() bool { return sim.queued.Load() == i+1 })
		}
		for range 20 {
			must(t, roundTrip(c, src))
		}
		if s := c.Stats().Decompress[0]; s.Fallbacks != 20 || s.Failures > 0 {
			t.Errorf("decompression: %+v", s)
		}
		sim.fault.Store(healthy)
		wg.Wait()
		if s := c.Stats().Compress[0]; s.Batches != simulatedInstances || s.Fallbacks != 20 || s.Failures > 0 || s.Resting {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestAbandonedCallLeavesCallersMemoryAlone(t *testing.T) {
	for _, d := range []codec.Direction{codec.Compression, codec.Decompression} {
		t.Run(d.String(), func(t *testing.T) {
			simulate(t, func(sim *panel) {
				c, input := newCodec(t), sample(16<<10)
				call := c.Compress
				if d == codec.Decompression {
					call, input = c.Decompress, stdGzip(t, 6, gzip.Header{}, input)
				}
				memory, err := unix.Mmap(-1, 0, 2*chunk, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
				must(t, err)
				src, dst := append(memory[:0:chunk], input...), memory[chunk:chunk]

				*qat.JobTimeout = shortTimeout
				sim.fault.Store(hung)
				for range 3 {
					_, err = call(dst, src)
					must(t, err)
				}
				waitFor(t, "the job to reach the device", func() bool { return sim.queued.Load() > 0 })
				if n := sim.queued.Load(); n != 1 {
					t.Errorf("%d calls waited for a stuck device, want 1", n)
				}

				// From here on, any touch is a crash.
				must(t, unix.Mprotect(memory, unix.PROT_NONE))
				work := sim.deflated.Load() + sim.inflated.Load()
				sim.fault.Store(healthy)
				waitFor(t, "the abandoned job to end", qat.Idle)
				if sim.deflated.Load()+sim.inflated.Load() == work {
					t.Error("the abandoned job never ran")
				}
			})
		})
	}
}

func TestWrongBytesAfterStart(t *testing.T) {
	simulate(t, func(sim *panel) {
		c, src := newCodec(t), sample(16<<10)
		// Wrong compression is caught only after another fault; at other times
		// that is left to the device's own verification.
		for _, fault := range []int64{wrongInflate, failedJob, wrongDeflate} {
			sim.fault.Store(fault)
			must(t, roundTrip(c, src))
		}
		if s := c.Stats(); s.Compress[0].Failures != 2 || s.Decompress[0].Failures != 2 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestWrongChecksum(t *testing.T) {
	simulate(t, func(sim *panel) {
		c := newCodec(t)
		sim.fault.Store(wrongInput)
		must(t, roundTrip(c, sample(2*chunk)))
		if s := c.Stats().Compress[0]; s.Failures != 1 {
			t.Errorf("stats %+v", s)
		}
	})
}

func TestSessionIsDiscardedAfterError(t *testing.T) {
	simulate(t, func(sim *panel) {
		compressor, err := provider(t).NewCompressor(accel.NoLevel)
		must(t, err)
		for _, fault := range []int64{healthy, failedJob} {
			sim.fault.Store(fault)
			for range 20 {
				if _, err := compressor.Compress(nil, sample(4<<10)); (err == nil) != (fault == healthy) || errors.Is(err, accel.ErrDeclined) {
					t.Fatalf("fault %d: error %v", fault, err)
				}
			}
			if n := qat.OpenSessions(); (n > 0) != (fault == healthy) {
				t.Errorf("fault %d: %d sessions are open", fault, n)
			}
		}
	})
}

func TestNoLeaks(t *testing.T) {
	simulate(t, func(sim *panel) {
		p, src := provider(t), sample(4<<10)
		compressor, err := p.NewCompressor(accel.NoLevel)
		must(t, err)
		decompressor, err := p.NewDecompressor()
		must(t, err)
		compressed := stdGzip(t, 6, gzip.Header{}, src)
		// Each fault makes for a new session, so half of the calls meet one.
		calls := func(n int) (heap, keys int64) {
			for i := range n / 2 {
				fault := [...]int64{failedJob, healthy}[i%2]
				sim.fault.Store(fault)
				_, err1 := compressor.Compress(nil, src)
				_, err2 := decompressor.Decompress(nil, compressed, chunk)
				if (err1 == nil) != (fault == healthy) || (err2 == nil) != (fault == healthy) {
					t.Fatalf("call %d: %v and %v", 2*i, err1, err2)
				}
			}
			sim.sync(t)
			return sim.heap.Load(), sim.keys.Load()
		}
		heap, keys := calls(200)
		heapAfter, keysAfter := calls(5000)
		// The allowance is for the runtime's new threads. A leak of the least
		// block, 32 bytes, in every other call is more.
		if heap == 0 || keys == 0 || keysAfter != keys || heapAfter-heap > 64<<10 {
			t.Errorf("C heap %d to %d bytes, free pthread keys %d to %d", heap, heapAfter, keys, keysAfter)
		}
	})
}
