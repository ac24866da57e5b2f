package portable

import (
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/learntest"
)

func newLearningGzip() accel.Compressor {
	c, _ := newGzipCompressor(accel.NoLevel)
	return c
}

func TestLearnedGzip(t *testing.T) { learntest.Run(t, newLearningGzip, newLearningGzip) }

func FuzzLearnedGzip(f *testing.F) { learntest.Fuzz(f, newLearningGzip) }

func TestGzipLevelTurnsLearningOff(t *testing.T) {
	for level := 1; level <= 9; level++ {
		c, err := newGzipCompressor(level)
		if err != nil {
			t.Fatal(err)
		}
		learntest.Forgets(t, c)
	}
}

func TestNonLearningGzip(t *testing.T) {
	c, err := newNonLearningGzip()
	if err != nil {
		t.Fatal(err)
	}
	learntest.Forgets(t, c)
}
