package deflate

import (
	"math/rand/v2"
	"testing"

	"github.com/kpress-go/kpress/internal/codectest"
)

// sealed returns a topic of encrypted payloads, each behind the same header.
func sealed(payload codectest.Topic, size int) codectest.Topic {
	return func(batch []byte, r *rand.Rand) []byte {
		batch = append(batch, `{"key":"orders-2025","cipher":"AES-256-GCM","version":3}`...)
		return append(batch, payload.Bytes(r.Uint64(), size+r.IntN(50))...)
	}
}

func TestOnlyNoiseGoesUnsearched(t *testing.T) {
	kinds := append(codectest.Kinds(),
		codectest.Kind{Name: "sealed", Topic: sealed(codectest.Noise, 500)},
		codectest.Kind{Name: "six bits", Topic: codectest.Alphabet(128, 64)},
		codectest.Kind{Name: "letters", Topic: codectest.Alphabet('a', 26)})
	for _, kind := range kinds {
		for _, size := range []int{4000, 16000, 300000} {
			for _, batch := range kind.Batches(1, 3, size) {
				want := map[string]verdict{"noise": noise, "base64": base64Noise}[kind.Name]
				if got := judge(batch, levelTolerance); got != want {
					t.Errorf("%d bytes of %s: got verdict %d, want %d", size, kind.Name, got, want)
				}
			}
		}
	}
}

// A batch can pass for base64 and still be mostly bytes with long codes.
func TestBase64CodeNeverMakesAChunkLarger(t *testing.T) {
	eachKernel(func(kernel string) {
		s, chunk := newStream(nil), codectest.Alphabet(128, 128).Bytes(1, chunkSize)
		s.writeBase64(chunk)
		stream := s.finish()
		if got, _, err := inflateStd(stream); err != nil || string(got) != string(chunk) || len(stream) != len(chunk)+storedHeaderSize {
			t.Errorf("%s: %d bytes became %d, and came back as %d with error %v", kernel, len(chunk), len(stream), len(got), err)
		}
	})
}
