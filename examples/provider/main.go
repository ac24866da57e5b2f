// Command provider adds a provider to kpress: a snappy compressor that spends
// more CPU for smaller batches.
package main

import (
	"bytes"
	"fmt"
	"log"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
)

var provider = accel.Provider{
	Name:             "smaller",
	Type:             accel.Snappy,
	CompressPriority: accel.PriorityLibrary,
	NewCompressor:    func(int) (accel.Compressor, error) { return smaller{}, nil },
}

func init() { accel.Register(provider) }

type smaller struct{}

func (smaller) Compress(dst, src []byte) ([]byte, error) {
	if len(src) > 8<<20 {
		return dst, accel.ErrDeclined // too slow; the next provider takes it
	}
	dst = slices.Grow(dst, s2.MaxEncodedLen(len(src)))
	block := s2.EncodeSnappyBetter(dst[len(dst):cap(dst)], src)
	return dst[:len(dst)+len(block)], nil
}

func main() {
	c, err := codec.New(codec.Snappy)
	if err != nil {
		log.Fatal(err)
	}
	for _, records := range []int{1000, 1_000_000} {
		if _, err := c.Compress(nil, bytes.Repeat([]byte("one record, "), records)); err != nil {
			log.Fatal(err)
		}
	}
	for _, p := range c.Stats().Compress {
		fmt.Printf("%s took %d and passed on %d\n", p.Name, p.Batches, p.Fallbacks)
	}
}
