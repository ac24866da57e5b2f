//go:build qat && cgo && linux && amd64

package qat_test

import (
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/acceltest"
	"github.com/kpress-go/kpress/accel/qat"
	"github.com/kpress-go/kpress/internal/codectest"
)

func TestContract(t *testing.T) {
	onDevice(t, func() { acceltest.Run(t, provider(t)) })
}

// The vectors are too small for the device to be asked, unless it is made to be.
func TestWireVectorsReachDevice(t *testing.T) {
	onDevice(t, func() {
		c := newCodec(t)
		defer func(n int) { *qat.MinBatch = n }(*qat.MinBatch)
		*qat.MinBatch = 1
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
