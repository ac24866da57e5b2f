// Package learntest checks that a gzip compressor which learns its tables does
// so safely. The standard library reads all that it writes.
package learntest

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/codectest"
)

// maxLoss is the percentage that a learned table may lose to a batch's own.
const maxLoss = 12

// A Subject returns a compressor that has learned nothing.
type Subject func() accel.Compressor

// A suite tests the compressors that subject returns. What ownTables returns
// gives its first batch tables of its own, after the same search.
type suite struct{ subject, ownTables Subject }

// Run tests every promise of docs/learned-tables.md. It compares subject's sizes
// with those of ownTables, which may be subject too.
func Run(t *testing.T, subject, ownTables Subject) {
	s := suite{subject, ownTables}
	t.Run("Drift", s.testDrift)
	t.Run("SlowDrift", s.testSlowDrift)
	t.Run("TopicsInTurn", s.testTopicsInTurn)
	t.Run("Stranger", s.testStranger)
	t.Run("RepeatedNoise", s.testRepeatedNoise)
	t.Run("SizeBound", s.testSizeBound)
	t.Run("EverySymbol", s.testEverySymbol)
	t.Run("OwnTables", s.testOwnTables)
	t.Run("Concurrent", s.testConcurrent)
	t.Run("Allocations", s.testAllocations)
}

var readers = sync.Pool{New: func() any { return new(gzip.Reader) }}

// check compresses batch and returns the size, once it has seen that the result
// is one member, within the bound, that decodes without any other.
func check(c accel.Compressor, batch []byte) (int, error) {
	const prefix = "kept"
	out, err := c.Compress([]byte(prefix), batch)
	if err != nil {
		return 0, err
	}
	member, ok := bytes.CutPrefix(out, []byte(prefix))
	if !ok {
		return 0, fmt.Errorf("dst now starts with %q", out[:len(prefix)])
	}
	if most := len(batch) + 64 + len(batch)/1000; len(member) > most {
		return 0, fmt.Errorf("%d bytes became %d; the most is %d", len(batch), len(member), most)
	}
	in, r := bytes.NewReader(member), readers.Get().(*gzip.Reader)
	defer readers.Put(r)
	if err := r.Reset(in); err != nil {
		return 0, err
	}
	r.Multistream(false)
	if got, err := io.ReadAll(r); err != nil {
		return 0, fmt.Errorf("reading %d bytes back: %w", len(batch), err)
	} else if !bytes.Equal(got, batch) || in.Len() != 0 {
		return 0, fmt.Errorf("%d bytes came back as %d others, with %d unread", len(batch), len(got), in.Len())
	}
	return len(member), nil
}

// total checks each batch, and returns their compressed size.
func total(t *testing.T, c accel.Compressor, batches ...[]byte) (size int) {
	t.Helper()
	for _, batch := range batches {
		n, err := check(c, batch)
		if err != nil {
			t.Fatal(err)
		}
		size += n
	}
	return size
}

// train has c compress the batches the given number of times over.
func train(t *testing.T, c accel.Compressor, times int, batches [][]byte) accel.Compressor {
	t.Helper()
	var out []byte
	for i := range times * len(batches) {
		var err error
		if out, err = c.Compress(out[:0], batches[i%len(batches)]); err != nil {
			t.Fatal(err)
		}
	}
	return c
}

// within fails unless got is at most the given percentage over want.
func within(t *testing.T, percent, got, want int, what string) {
	t.Helper()
	if got*100 > want*(100+percent) {
		t.Errorf("%s: %d bytes, more than %d%% over %d", what, got, percent, want)
	}
}

// alone returns the size of the batches when each has tables of its own.
func (s suite) alone(t *testing.T, batches ...[]byte) (size int) {
	t.Helper()
	for _, batch := range batches {
		size += total(t, s.ownTables(), batch)
	}
	return size
}

// Each topic in turn replaces the one before, more often than there are places for.
func (s suite) testDrift(t *testing.T) {
	c := s.subject()
	for i, topic := range []codectest.Topic{codectest.Orders, codectest.Readings, codectest.Alphabet('A', 8), codectest.Alphabet(200, 40), codectest.Alphabet(1, 4), codectest.Alphabet('a', 26), codectest.Orders} {
		batches := topic.Batches(1, 50, 500)
		want := s.alone(t, batches...)
		within(t, maxLoss, total(t, c, batches...), want, fmt.Sprint("the first batches of topic ", i))
		within(t, maxLoss, total(t, train(t, c, 40, batches), batches...), want, fmt.Sprint("the later batches of topic ", i))
	}
}

// The letters move up by one at a time, so no batch stands out from those before.
func (s suite) testSlowDrift(t *testing.T) {
	c := s.subject()
	var batches [][]byte
	for first := range 16 {
		batches = codectest.Alphabet(first, 16).Batches(1, 50, 500)
		train(t, c, 20, batches)
	}
	within(t, maxLoss, total(t, c, batches...), s.alone(t, batches...), "after the drift")
}

func (s suite) testTopicsInTurn(t *testing.T) {
	many := []codectest.Topic{codectest.Orders, codectest.Readings, codectest.Noise}
	for first := 0; first < 256; first += 40 {
		many = append(many, codectest.Alphabet(first, 16))
	}
	for _, topics := range [][]codectest.Topic{many[:2], many} {
		for _, size := range []int{1000, 16000} {
			const each = 8
			mixed := make([][]byte, each*len(topics))
			for i := range mixed {
				mixed[i] = topics[i%len(topics)].Batches(uint64(i), 1, size)[0]
			}
			c := train(t, s.subject(), 4, mixed)
			for i, topic := range topics {
				batches := topic.Batches(1000, each, size)
				within(t, maxLoss, total(t, c, batches...), s.alone(t, batches...), fmt.Sprintf("topic %d of %d at %d bytes", i, len(topics), size))
			}
		}
	}
}

// One batch unlike the rest is not forced through their tables.
func (s suite) testStranger(t *testing.T) {
	for _, size := range []int{1000, 16000, 100000} {
		usual := codectest.Orders.Batches(1, 10, size)
		noise := codectest.Noise.Batches(1, 1, size)[0]
		for name, batch := range map[string][]byte{
			"binary":     codectest.Readings.Batches(1, 1, size)[0],
			"noise":      noise,
			"half noise": slices.Concat(usual[0][:size/2], noise[:size/2]),
		} {
			c := train(t, s.subject(), 2, usual)
			within(t, 3, total(t, c, batch), s.alone(t, batch), fmt.Sprintf("%d bytes of %s", size, name))
		}
	}
}

// Bytes that no code shortens are still searched for repeats.
func (s suite) testRepeatedNoise(t *testing.T) {
	for _, size := range []int{300, 3001, 20000} {
		within(t, 100, total(t, s.subject(), bytes.Repeat(codectest.Noise.Batches(1, 1, size)[0], 8)), size, "eight copies of noise")
	}
}

// The worst that a table can meet looks familiar and is mostly rare bytes.
func (s suite) testSizeBound(t *testing.T) {
	for _, size := range []int{0, 1, 2, 9, 100, 1000, 32767, 32768, 32769, 65535, 65536, 200000} {
		noise := codectest.Noise.Batches(1, 3, size)
		total(t, s.subject(), noise...)
		for _, usual := range []codectest.Topic{codectest.Orders, codectest.Alphabet(0, 1), codectest.Alphabet(0, 230)} {
			total(t, train(t, s.subject(), 4, usual.Batches(1, 2, size)), noise...)
		}
	}
}

// A batch that passes for familiar may hold any byte, length and distance.
func (s suite) testEverySymbol(t *testing.T) {
	for _, size := range []int{127, 128, 1023, 1024, 16383, 32768, 40000} {
		usual := codectest.Alphabet('a', 16).Batches(1, 8, size)
		c := train(t, s.subject(), 2, usual)
		for i := range 256 {
			batch := slices.Clone(usual[0])
			length := min(4+i, size/4)
			from := max(size-length-32768, 0)
			if i%2 == 0 {
				from = size - length - min(1<<(i/2%16), size-length)
			}
			for j := range length {
				batch[size-length+j] = batch[from+j]
			}
			batch[size/2] = byte(i)
			total(t, c, batch)
			if size > 1024 && i > 32 {
				break
			}
		}
	}
}

// What one compressor learns changes its own output, and no other's.
func (s suite) testOwnTables(t *testing.T) {
	batches := codectest.Orders.Batches(1, 20, 1000)
	before := compress(t, s.subject(), batches[0])
	if bytes.Equal(compress(t, train(t, s.subject(), 1, batches), batches[0]), before) {
		t.Error("a compressor learned nothing")
	}
	if !bytes.Equal(compress(t, s.subject(), batches[0]), before) {
		t.Error("a new compressor's output depends on another's batches")
	}
}

func (s suite) testConcurrent(t *testing.T) {
	c := s.subject()
	var wg sync.WaitGroup
	for i, topic := range []codectest.Topic{codectest.Orders, codectest.Orders, codectest.Readings, codectest.Readings, codectest.Noise, codectest.Alphabet(0, 9), codectest.Alphabet(50, 9), codectest.Alphabet(99, 9)} {
		wg.Go(func() {
			for _, batch := range append(topic.Batches(uint64(i), 100, 700), topic.Batches(uint64(i), 2, 70000)...) {
				if _, err := check(c, batch); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func (s suite) testAllocations(t *testing.T) {
	if codectest.Instrumented {
		t.Skip("instrumented code allocates")
	}
	for _, size := range []int{1000, 100000} {
		batches := codectest.Orders.Batches(1, 10, size)
		c := train(t, s.subject(), 20, batches)
		dst := make([]byte, 0, size/2+64) // room for the result, though not for the worst case
		if n := codectest.Allocations(50, func() { _, _ = c.Compress(dst, batches[0]) }); n != 0 {
			t.Errorf("%v allocations for a batch of %d bytes", n, size)
		}
	}
}

// Fuzz sends sequences of batches through one compressor. Each byte of script
// makes a batch from data: the low bits choose a size, the high bits a place.
// Sizes beyond data's are filled with changed copies of it.
func Fuzz(f *testing.F, subject Subject) {
	f.Add([]byte("\x00\x01\x02\x13\x23\x33"), []byte("a"))
	f.Add([]byte("\x07\x17\x27\x37\x47\xf7\x0f"), codectest.Orders.Batches(1, 1, 600)[0])
	f.Add([]byte("\x05\x15\xe5\xf5\x0d\x8d\x0e"), slices.Concat(codectest.Readings.Batches(1, 1, 200)[0], codectest.Noise.Batches(1, 1, 200)[0]))
	f.Add([]byte("\x0a\x1a\x2a\x0c"), slices.Concat(make([]byte, 300), bytes.Repeat([]byte{0xff}, 300)))
	sizes := [16]int{0, 1, 7, 12, 40, 120, 250, 500, 1000, 2000, 4090, 9000, 16380, 32760, 33000, 65530}
	f.Fuzz(func(t *testing.T, script, data []byte) {
		if len(data) == 0 {
			return
		}
		c := subject()
		var batch []byte
		for _, step := range script[:min(len(script), 24)] {
			place := int(step >> 4)
			size := sizes[step&15] + place
			batch = append(batch[:0], data[len(data)*place/16:]...)
			for round := 0; len(batch) < size; round++ {
				batch = append(batch, data...)
				batch[len(batch)-1-round*round%len(data)] += byte(round * place)
			}
			total(t, c, batch[:size])
		}
	})
}

// Forgets checks that c's output for a batch does not depend on earlier ones.
func Forgets(t *testing.T, c accel.Compressor) {
	t.Helper()
	for _, size := range []int{100, 1000, 40000} {
		batches := codectest.Orders.Batches(1, 4, size)
		before := compress(t, c, batches[0])
		if !bytes.Equal(compress(t, train(t, c, 1, batches), batches[0]), before) {
			t.Errorf("the output for %d bytes changed after other batches", size)
		}
	}
}

func compress(t *testing.T, c accel.Compressor, batch []byte) []byte {
	t.Helper()
	out, err := c.Compress(nil, batch)
	if err != nil {
		t.Fatal(err)
	}
	return out
}
