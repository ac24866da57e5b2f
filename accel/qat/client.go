//go:build qat && cgo && linux && amd64

package qat

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/kpress-go/kpress/accel"
)

const (
	// A batch that is under way waits for an instance this many times, rather
	// than waste the jobs that are done.
	busyRetries = 10
	// patientRetries is the same for a batch that tests or measures the device.
	patientRetries = 500
	busyPause      = 50 * time.Microsecond
)

// A client sends the batches of one format to the device.
type client struct {
	device   *device
	format   format
	minBatch int // of uncompressed bytes

	// proven is false until a batch has succeeded. Till then batches wait for a
	// busy device, or the load of one codec could fail another's self-test.
	proven atomic.Bool
	// meter, if set, adds up the CPU time that jobs spend on other threads. Such
	// a client serves one goroutine, and always waits for a busy device.
	meter *time.Duration
}

func (d *device) newClient(f format) *client {
	c := &client{device: d, format: f, minBatch: d.settings.minCompress}
	if f == formatGunzip {
		c.minBatch = d.settings.minDecompress
	}
	if c.minBatch == 0 {
		c.minBatch = defaultMinBatch
	}
	return c
}

// compress sends src to the device, and gives each job's input and result to
// use. The result lasts until use returns. finish is called after the last job.
// An error from either counts as the device's fault.
func (c *client) compress(src []byte, use func(part []byte, r result) error, finish func() error) error {
	if len(src) < c.minBatch {
		return accel.ErrDeclined
	}
	return c.withSlot(func(s *slot) error {
		for done := 0; done < len(src); {
			part := nextPart(src[done:])
			r, err := c.do(s, part, done > 0, done+len(part) == len(src))
			if err != nil {
				return err
			}
			if err := use(part, r); err != nil {
				return err
			}
			done += len(part)
		}
		return finish()
	})
}

// nextPart returns the input of one job: a prefix of src that leaves nothing,
// or at least minJob.
func nextPart(src []byte) []byte {
	if len(src) <= maxJob {
		return src
	}
	return src[:min(maxJob, len(src)-minJob)]
}

// withSlot calls batch with an idle slot. If batch panics, the slot is released
// as after a fault.
func (c *client) withSlot(batch func(*slot) error) error {
	s, err := c.device.acquire()
	for try := 0; c.pauseIfBusy(err, try, false); try++ {
		s, err = c.device.acquire()
	}
	if err != nil {
		return err
	}
	err = errIncomplete
	defer func() { c.device.release(s, err) }()
	if err = batch(s); err == nil && c.meter == nil && !c.proven.Load() {
		c.proven.Store(true)
	}
	return err
}

// do runs one job on a copy of input, so that the device never sees the
// caller's memory.
func (c *client) do(s *slot, input []byte, underWay, last bool) (result, error) {
	j := job{format: c.format, size: copy(s.in[:], input), last: last}
	r, err := c.device.do(s, j)
	for try := 0; c.pauseIfBusy(err, try, underWay); try++ {
		r, err = c.device.do(s, j)
	}
	if err == nil && c.meter != nil {
		*c.meter += s.usage.cpu
	}
	return r, err
}

// pauseIfBusy reports whether to try again after err, and if so waits a little.
func (c *client) pauseIfBusy(err error, try int, underWay bool) bool {
	again := errors.Is(err, errBusy) && (underWay && try < busyRetries || !c.proven.Load() && try < patientRetries)
	if again {
		time.Sleep(busyPause)
	}
	return again
}
