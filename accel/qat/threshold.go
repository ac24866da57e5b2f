//go:build qat && cgo && linux && amd64

package qat

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/kernel/inside"
)

const (
	// margin is how many times cheaper than the best other provider the device
	// must measure, since other data may compress twice as fast as the sample.
	margin = 2
	// maxGrowth is how much more than pure Go any provider may write by default.
	maxGrowth = 1.06

	// Each size is tried on sampleBatches different batches, in a round that
	// warms up and then in timedRounds, of which the cheapest counts.
	sampleBatches, timedRounds = 4, 2
)

// The sizes among which a threshold is sought, in KiB.
var (
	compressSizes   = []int{8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512}
	decompressSizes = []int{8, 16, 24, 32, 48, 60}
)

// A threshold is the uncompressed size from which the device gets batches.
type threshold struct {
	size   int // 0 for none
	reason string
}

// A contest sets the device against the providers that would do its work.
type contest struct {
	device inside.Coder
	meter  *time.Duration // the device's CPU time on other threads
	others []inside.Coder // the portable one last
	// prepare turns a batch into the coders' input.
	prepare inside.Coder

	// scheduling is what a job costs in Go's scheduler, which is on no clock that
	// is read here: the process's would count the rest of a busy program too.
	scheduling time.Duration

	out []byte
}

// measure finds the smallest batch for which the device saves CPU on this host.
func (p *provider) measure(decompress bool) (threshold, error) {
	c, err := p.newContest(decompress)
	if err != nil {
		return threshold{}, err
	}
	sizes := compressSizes
	if decompress {
		sizes = decompressSizes
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Over the simulator, the process spent twice as much on a tiny job as its
	// two threads showed. So each job is charged for a tiny one besides.
	tiny, err := c.inputs(minJob)
	if err == nil {
		c.scheduling, _, err = c.cost(c.device, tiny)
	}
	if err != nil {
		return threshold{}, err
	}
	return findThreshold(sizes, c.compare)
}

// A comparison is the device's cost at one size, as multiples of the best other
// provider's CPU time and of the portable provider's output.
type comparison struct{ cpu, output float64 }

func (c comparison) wins() bool { return c.cpu*margin <= 1 && c.output <= maxGrowth }

// findThreshold tries the largest of sizes, where the device's ratio is at its
// worst because its chunks share no history, and its cost for each job matters
// least. If it wins there, the others are bisected.
func findThreshold(sizes []int, compare func(size int) (comparison, error)) (threshold, error) {
	size := sizes[len(sizes)-1]
	result, err := compare(size << 10)
	found := func(format string, ratio float64) string {
		return fmt.Sprintf("measured on this host: at %d KiB it "+format, size, 100*ratio)
	}
	switch {
	case err != nil:
		return threshold{}, err
	case result.output > maxGrowth:
		return threshold{reason: found("writes %.0f%% more than pure Go", result.output-1)}, nil
	case !result.wins():
		return threshold{reason: found("still takes %.0f%% of the next provider's CPU", result.cpu)}, nil
	}
	for rest := sizes[:len(sizes)-1]; len(rest) > 0; {
		middle := len(rest) / 2
		switch r, err := compare(rest[middle] << 10); {
		case err != nil:
			return threshold{}, err
		case r.wins():
			size, result, rest = rest[middle], r, rest[:middle]
		default:
			rest = rest[middle+1:]
		}
	}
	return threshold{size << 10, found("takes %.0f%% of the next provider's CPU", result.cpu)}, nil
}

func (p *provider) newContest(decompress bool) (c *contest, err error) {
	if inside.Rivals == nil {
		return nil, errors.New("the program does not import package codec")
	}
	c = &contest{meter: new(time.Duration), prepare: func(_, src []byte) ([]byte, error) { return src, nil }}
	metered := &client{device: p.device, format: p.format, minBatch: minJob, meter: c.meter}
	if c.device = p.wrap(metered).Compress; decompress {
		metered.format = formatGunzip
		c.device = func(dst, src []byte) ([]byte, error) {
			return gzipDecompressor{metered}.Decompress(dst, src, chunkSize)
		}
		writer, err := portable(p.typ).NewCompressor(accel.NoLevel)
		if err != nil {
			return nil, err
		}
		c.prepare = writer.Compress
	}
	c.others, err = inside.Rivals(name, int8(p.typ), decompress)
	return c, err
}

func (c *contest) inputs(size int) (inputs [][]byte, err error) {
	inputs = make([][]byte, sampleBatches)
	for i := 0; i < len(inputs) && err == nil; i++ {
		inputs[i], err = c.prepare(nil, sampleBatch(uint64(i), size))
	}
	return inputs, err
}

func (c *contest) compare(size int) (comparison, error) {
	inputs, err := c.inputs(size)
	if err != nil {
		return comparison{}, err
	}
	deviceCPU, deviceOutput, err := c.cost(c.device, inputs)
	if err != nil {
		return comparison{}, err
	}
	last := len(c.others) - 1
	best, output, err := c.cost(c.others[last], inputs)
	if err != nil {
		return comparison{}, err
	}
	for _, other := range c.others[:last] {
		if cpu, _, err := c.cost(other, inputs); err == nil {
			best = min(best, cpu)
		}
	}
	if best == 0 || deviceCPU == 0 {
		return comparison{}, errors.New("this system does not count a thread's CPU time finely enough")
	}
	return comparison{float64(deviceCPU+c.scheduling) / float64(best), float64(deviceOutput) / float64(output)}, nil
}

// cost returns the CPU time that code needs for inputs, and the bytes that it writes.
func (c *contest) cost(code inside.Coder, inputs [][]byte) (cpu time.Duration, output int, err error) {
	var rounds [1 + timedRounds]time.Duration
	for i := range rounds {
		output = 0
		start := threadCPU() + *c.meter
		for _, in := range inputs {
			out, err := code(c.out[:0], in)
			if err != nil {
				return 0, 0, err
			}
			c.out, output = out, output+len(out)
		}
		rounds[i] = threadCPU() + *c.meter - start
	}
	return slices.Min(rounds[1:]), output, nil
}

// sampleBatch returns size bytes of JSON events.
func sampleBatch(seed uint64, size int) []byte {
	words := strings.Fields("view click search order refund login home cart checkout account mobile desktop")
	random := rand.New(rand.NewPCG(seed, 1))
	word := func() string { return words[random.IntN(len(words))] }
	b := make([]byte, 0, size+256)
	for millis := 1_700_000_000_000; len(b) < size; millis += random.IntN(50) {
		b = fmt.Appendf(b, `{"id":"%012x","time":%d,"type":"%s","user":{"id":%d,"device":"%s"},"page":"/%s/%s","amount":%d,"currency":"EUR"}`,
			random.Int64N(1<<48), millis, word(), random.IntN(100_000), word(), word(), word(), random.IntN(10_000))
	}
	return b[:size]
}
