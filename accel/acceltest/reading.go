package acceltest

import (
	"bytes"
	"errors"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/codectest"
)

func (s *suite) pack(t *testing.T, src []byte) []byte {
	packed, err := s.reference.Compress(nil, src)
	if err != nil {
		t.Fatalf("the portable provider failed: %v", err)
	}
	return packed[:len(packed):len(packed)]
}

// mustRead fails unless the provider declines packed or decodes it to want.
func (s *suite) mustRead(t *testing.T, packed, want []byte, limit int) (taken bool) {
	t.Helper()
	got, err := s.decompressor.Decompress(nil, packed, limit)
	if !declined(s.provider.Name, err) && (err != nil || !bytes.Equal(got, want)) {
		t.Errorf("%d bytes under a limit of %d: got %d bytes, error %v", len(want), limit, len(got), err)
	}
	return err == nil
}

// refused reports whether err is a fit answer to bad input. Only the portable
// provider's error reaches users, so only it has to be exact.
func (s *suite) refused(err, want error) bool {
	return err != nil && (s.provider.Name != accel.Portable || errors.Is(err, want))
}

func (s *suite) testReads(t *testing.T) {
	taken := false
	for _, in := range inputs(s.provider.Type) {
		taken = s.mustRead(t, s.pack(t, in.data), in.data, accel.MaxBatchSize) || taken
	}
	if !taken {
		t.Error("it declined every input")
	}
}

// testUnchecked repeats, for the decompressor that skips lz4's content checksum,
// the tests that do not depend on that checksum.
func (s *suite) testUnchecked(t *testing.T) {
	unchecked := *s
	var err error
	if unchecked.decompressor, err = s.provider.NewUncheckedDecompressor(); err != nil {
		t.Fatal(err)
	}
	unchecked.testReads(t)
	unchecked.testLimit(t)
	unchecked.testTruncation(t)
	unchecked.testDamage(t)
}

func (s *suite) testVectors(t *testing.T) {
	for _, v := range codectest.Vectors(s.provider.Type) {
		got, err := s.decompressor.Decompress(nil, v.Batch, 1<<20)
		if declined(s.provider.Name, err) {
			continue
		}
		if err != nil && !s.refused(err, accel.ErrCorrupt) {
			t.Errorf("%s: got %v, want ErrCorrupt", v.Name, err)
		}
		if err := v.Check(got, err); err != nil {
			t.Error(err)
		}
	}
}

func (s *suite) testLimit(t *testing.T) {
	for _, src := range [][]byte{
		codectest.Text(5, 100), codectest.Text(5, 20_000), codectest.Random(5, 70_000), make([]byte, 5<<20),
	} {
		packed := s.pack(t, src)
		s.mustRead(t, packed, src, len(src))
		for _, limit := range []int{1, len(src) / 2, len(src) - 1} {
			for _, dst := range [][]byte{nil, make([]byte, 0, 2*len(src))} {
				if _, err := s.decompressor.Decompress(dst, packed, limit); !s.refused(err, accel.ErrTooLarge) {
					t.Errorf("%d bytes under a limit of %d: got error %v, want ErrTooLarge", len(src), limit, err)
				}
			}
		}
	}
}

func (s *suite) testTruncation(t *testing.T) {
	for _, src := range [][]byte{nil, codectest.Text(6, 6000), codectest.Random(6, 300)} {
		packed := s.pack(t, src)
		for n := 1; n < len(packed); n++ {
			// The generous limit keeps a stray size field from counting as too large.
			if got, err := s.decompressor.Decompress(nil, packed[:n:n], 64<<20); !s.refused(err, accel.ErrCorrupt) {
				t.Fatalf("the first %d of %d bytes: got %d bytes, error %v", n, len(packed), len(got), err)
			}
		}
		s.mustRead(t, packed, src, 1<<20)
	}
}

// testDamage flips a bit in every byte. Only gzip has a checksum that must
// notice, but no codec may let through what dst held before.
func (s *suite) testDamage(t *testing.T) {
	src := codectest.Text(7, 5000)
	packed := s.pack(t, src)
	zeros, ones := make([]byte, 16<<10), make([]byte, 16<<10)
	for i := range packed {
		damaged := bytes.Clone(packed)
		damaged[i] ^= 1 << (i % 8)
		clear(zeros)
		copy(ones, bytes.Repeat([]byte{0xff}, len(ones)))
		got, err := s.decompressor.Decompress(zeros[:0], damaged, 1<<20)
		if err != nil {
			if !s.refused(err, accel.ErrCorrupt) {
				t.Fatalf("byte %d flipped: got %v, want ErrCorrupt", i, err)
			}
			continue
		}
		if s.provider.Type == accel.Gzip && !bytes.Equal(got, src) {
			t.Fatalf("byte %d flipped: wrong content and no error", i)
		}
		if again, err := s.decompressor.Decompress(ones[:0], damaged, 1<<20); err == nil && !bytes.Equal(got, again) {
			t.Fatalf("byte %d flipped: the result holds stale bytes of dst", i)
		}
	}
	s.mustRead(t, packed, src, 1<<20)
}
