//go:build qat && cgo && linux && amd64

package qat_test

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/acceltest"
	"github.com/kpress-go/kpress/accel/qat"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

func TestContract(t *testing.T) {
	eachCodec(t, func(t *testing.T, typ codec.Type) {
		onDevice(t, func() { acceltest.Run(t, provider(t, typ)) })
	})
}

// The vectors are too small for the device to be asked, unless it is made to be.
func TestWireVectorsReachDevice(t *testing.T) {
	onDevice(t, func() {
		c := newCodec(t, codec.Gzip)
		d, err := provider(t, codec.Gzip).NewDecompressor()
		must(t, err)
		defer qat.SetMinBatch(d, qat.SetMinBatch(d, 1))
		for _, v := range codectest.Vectors(accel.Gzip) {
			if err := v.Check(c.Decompress(nil, v.Batch)); err != nil {
				t.Error(err)
			}
		}
		if s := c.Stats().Decompress[0]; s.Batches == 0 {
			t.Errorf("the device decoded none: %+v", s)
		}
	})
}

func TestCompressionAtEverySize(t *testing.T) {
	eachCodec(t, func(t *testing.T, typ codec.Type) {
		onDevice(t, func() {
			sizes := []int{4 << 10, 33*chunk + 1}
			for _, tail := range []int{-1, 0, 1, 12, 127, 128, 129} {
				sizes = append(sizes, chunk+tail, 16*chunk+tail)
			}
			random := rand.New(rand.NewPCG(1, 2))
			for range 10 {
				sizes = append(sizes, 4<<10+random.IntN(4*chunk))
			}
			c := newCodec(t, typ)
			kinds := [][]byte{sample(34 * chunk), codectest.Random(1, 34*chunk), codectest.Mixed(1, 34*chunk), make([]byte, 34*chunk)}
			if codectest.Instrumented {
				kinds = kinds[2:3]
			}
			for _, data := range kinds {
				for _, n := range sizes {
					must(t, roundTrip(c, data[:n]))
				}
			}
			if s := c.Stats().Compress[0]; s.Name != "qat" || s.Fallbacks > 0 || s.Batches != uint64(len(kinds)*len(sizes)) {
				t.Errorf("stats %+v", s)
			}
		})
	})
}

func TestSetLevelsAreDeclined(t *testing.T) {
	onDevice(t, func() {
		for _, typ := range types {
			for level := 1; level <= 9; level++ {
				if _, err := provider(t, typ).NewCompressor(level); !errors.Is(err, accel.ErrDeclined) {
					t.Errorf("%v level %d: %v", typ, level, err)
				}
			}
		}
	})
}

// An instance is set up anew whenever its codec changes.
func TestCodecsShareInstances(t *testing.T) {
	onDevice(t, func() {
		var wg sync.WaitGroup
		for _, typ := range types {
			wg.Go(func() {
				c, err := codec.New(typ, codec.RequireProvider("qat"))
				for i := 0; i < 50 && err == nil; i++ {
					err = roundTrip(c, codectest.Text(uint64(i), 8<<10))
				}
				if err != nil {
					t.Error(err)
				} else if s := c.Stats().Compress[0]; s.Batches == 0 || s.Failures > 0 {
					t.Errorf("%v: stats %+v", typ, s)
				}
			})
		}
		wg.Wait()
	})
}
