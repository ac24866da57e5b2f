package acceltest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/kpress-go/kpress/internal/codectest"
)

// guarded calls f with a dst that has content and the given spare capacity. It
// returns what f appended, after checking that f touched nothing else.
func guarded(src []byte, spare int, f func(dst, src []byte) ([]byte, error)) ([]byte, error) {
	const prefix, fence = "kept", "beyond the capacity of dst"
	memory := slices.Concat([]byte(prefix), bytes.Repeat([]byte{0xa5}, spare), []byte(fence))
	in := bytes.Clone(src)
	out, err := f(memory[:len(prefix):len(prefix)+spare], in)
	switch {
	case !bytes.Equal(in, src):
		return nil, errors.New("it changed src")
	case !bytes.HasPrefix(memory, []byte(prefix)) || !bytes.HasSuffix(memory, []byte(fence)):
		return nil, errors.New("it wrote outside dst's spare capacity")
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(out, []byte(prefix)):
		return nil, errors.New("it did not append to dst")
	}
	return out[len(prefix):], nil
}

// roundTrip passes src through both directions, with a decline as a success.
func (s *suite) roundTrip(src []byte, spare int) error {
	packed, err := guarded(src, spare, s.compressor.Compress)
	if declined(s.provider.Name, err) {
		packed, err = s.reference.Compress(nil, src)
	}
	if err != nil {
		return fmt.Errorf("compressing %d bytes with %d spare: %w", len(src), spare, err)
	}
	got, err := guarded(packed, spare, func(dst, src []byte) ([]byte, error) {
		return s.decompressor.Decompress(dst, src, 1<<20)
	})
	switch {
	case declined(s.provider.Name, err):
	case err != nil:
		return fmt.Errorf("decompressing %d bytes with %d spare: %w", len(src), spare, err)
	case !bytes.Equal(got, src):
		return fmt.Errorf("%d bytes with %d spare came back changed", len(src), spare)
	}
	return nil
}

func (s *suite) testBuffers(t *testing.T) {
	for _, src := range [][]byte{nil, codectest.Text(8, 9000), codectest.Random(8, 9000), codectest.Mixed(8, 140_000)} {
		for _, spare := range []int{0, 1, 20, len(src) / 2, max(len(src)-1, 0), len(src), len(src) + 1, 2*len(src) + 1024} {
			if err := s.roundTrip(src, spare); err != nil {
				t.Error(err)
			}
		}
	}
}

func (s *suite) testConcurrency(t *testing.T) {
	var wg sync.WaitGroup
	for g := range uint64(16) {
		wg.Go(func() {
			for i := range uint64(16) {
				src := codectest.Mixed(g<<8|i, 3<<i)
				if err := s.roundTrip(src, int(g)<<10); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
}
