package codec_test

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

var soakTime = flag.Duration("soak", 0, "run TestSoak for this long")

// TestSoak works every provider from 64 goroutines, with some damaged batches
// and with Codecs that come and go. Memory and threads must level off.
func TestSoak(t *testing.T) {
	if *soakTime == 0 {
		t.Skip("run with make soak")
	}
	providers := choices()
	data := codectest.Mixed(1, 4<<20)
	var stop atomic.Bool
	var batches atomic.Int64
	var wg sync.WaitGroup
	for g := range uint64(64) {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(g, 0))
			for !stop.Load() && !t.Failed() {
				batches.Add(soakOneCodec(t, random, providers[random.IntN(len(providers))], data))
			}
		})
	}
	const samples = 60
	var memory, threads []int
	for range samples {
		time.Sleep(*soakTime / samples)
		memory = append(memory, processStatus(t, "VmRSS")>>10)
		threads = append(threads, processStatus(t, "Threads"))
	}
	stop.Store(true)
	wg.Wait()

	t.Logf("%d batches\nresident MiB: %v\nthreads: %v", batches.Load(), memory, threads)
	for name, series := range map[string][]int{"resident memory": memory, "the thread count": threads} {
		middle, last := median(series[samples/3:2*samples/3]), median(series[2*samples/3:])
		if last > middle+middle/5+4 {
			t.Errorf("%s keeps growing: %d in the middle third, %d in the last", name, middle, last)
		}
	}
}

func soakOneCodec(t *testing.T, random *rand.Rand, p choice, data []byte) (batches int64) {
	opts := []codec.Option{codec.RequireProvider(p.name), codec.WithMaxDecompressedSize(8 << 20), new(logBuffer).option()}
	if _, _, ok := p.typ.Levels(); ok && random.IntN(4) == 0 {
		opts = append(opts, codec.WithLevel(1+random.IntN(5)))
	}
	c, err := codec.New(p.typ, opts...)
	if err != nil {
		t.Error(err)
		return 0
	}
	for ; batches < 50; batches++ {
		src := data[random.IntN(len(data)/2):][:random.IntN(1<<(6+random.IntN(15)))]
		packed, err := c.Compress(nil, src)
		if err != nil {
			t.Errorf("%s: %v", p, err)
			break
		}
		damaged := random.IntN(20) == 0
		if damaged {
			packed[random.IntN(len(packed))] ^= 1 << random.IntN(8)
		}
		got, err := c.Decompress(nil, packed)
		if (err != nil && !refusedAsBad(err)) || (!damaged && (err != nil || !bytes.Equal(got, src))) {
			t.Errorf("%s: %d bytes came back as %d, error %v", p, len(src), len(got), err)
		}
	}
	return batches
}

func processStatus(t *testing.T, field string) int {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		t.Fatal(err)
	}
	n, err := strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func median(series []int) int { return slices.Sorted(slices.Values(series))[len(series)/2] }
