package deflate

import (
	"bytes"
	"compress/flate"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kpress-go/kpress/internal/codectest"
)

func inflateStd(stream []byte) (content, rest []byte, err error) {
	in := bytes.NewReader(stream)
	content, err = io.ReadAll(flate.NewReader(in))
	return content, stream[len(stream)-in.Len():], err
}

func roundTrip(t *testing.T, kernel string, e *Encoder, batch []byte) []byte {
	t.Helper()
	stream := e.Append(nil, batch)
	if got, rest, err := inflateStd(stream); err != nil || len(rest) != 0 || !bytes.Equal(got, batch) {
		t.Fatalf("%s: %d bytes came back as %d, with %d unread and error %v", kernel, len(batch), len(got), len(rest), err)
	}
	if most := len(batch) + 8*(len(batch)/chunkSize+1); len(stream) > most {
		t.Fatalf("%s: %d bytes became %d", kernel, len(batch), len(stream))
	}
	return stream
}

func TestRoundTrip(t *testing.T) {
	eachKernel(func(kernel string) {
		e := NewEncoder()
		for size := range 600 {
			roundTrip(t, kernel, e, codectest.Mixed(uint64(size), size))
			roundTrip(t, kernel, e, make([]byte, size))
		}
		for seed := range uint64(40) {
			size := int(1+seed%3)*chunkSize + int(seed/3) - 4
			roundTrip(t, kernel, e, codectest.Mixed(seed, size))
			roundTrip(t, kernel, e, codectest.Repetitive(seed, size))
			roundTrip(t, kernel, e, codectest.Random(seed, size))
		}
	})
}

func TestFindsRepeatsOfNoise(t *testing.T) {
	eachKernel(func(kernel string) {
		for _, period := range []int{1, 3, 700, 5001, 30000} {
			batch := bytes.Repeat(codectest.Random(1, period), 1+120000/period)
			if n := len(roundTrip(t, kernel, NewEncoder(), batch)); n > period+period/2+2000 {
				t.Errorf("%s: repeats of %d bytes took %d", kernel, period, n)
			}
		}
	})
}

func TestLongestDistance(t *testing.T) {
	eachKernel(func(kernel string) {
		for _, distance := range []int{maxDistance - 1, maxDistance, maxDistance + 1} {
			noise := codectest.Random(1, 400)
			n := len(roundTrip(t, kernel, NewEncoder(), slices.Concat(noise, make([]byte, distance-len(noise)), noise)))
			if found := n < 2*len(noise); found != (distance <= maxDistance) {
				t.Errorf("%s: a repeat at distance %d took %d bytes", kernel, distance, n)
			}
		}
	})
}

// Matchers are shared by all Encoders, so one user's bytes must not show in
// another's output, not even by its size.
func TestEarlierBatchesDecideNoToken(t *testing.T) {
	eachKernel(func(kernel string) {
		random, used := rand.New(rand.NewPCG(1, 2)), new(matcher)
		for seed := range uint64(100) {
			text := codectest.Repetitive(seed, windowSize)
			used.tokenize(text, 0, chunkSize, 0, maxHashBits)
			used.tokenize(text, chunkSize, windowSize, 0, maxHashBits)
			batch := text[chunkSize:][:1+random.IntN(10000)]
			if !slices.Equal(used.tokenize(batch, 0, len(batch), 0, maxHashBits), new(matcher).tokenize(batch, 0, len(batch), 0, maxHashBits)) {
				t.Fatalf("%s: seed %d: a used matcher found other tokens than a new one", kernel, seed)
			}
		}
	})
}

// FuzzKernels covers the generic kernels too on a CPU that would not use them.
func FuzzKernels(f *testing.F) {
	f.Add(codectest.Mixed(1, 3000), uint16(0))
	f.Add(codectest.Text(1, 300), uint16(chunkSize-100))
	f.Fuzz(func(t *testing.T, data []byte, gap uint16) {
		eachKernel(func(kernel string) {
			e := NewEncoder()
			roundTrip(t, kernel, e, data)
			roundTrip(t, kernel, e, data[len(data)/4:])
			roundTrip(t, kernel, e, slices.Concat(data, make([]byte, gap), data))
		})
	})
}
