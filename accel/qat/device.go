//go:build qat && cgo && linux && amd64

package qat

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kpress-go/kpress/accel"
)

const (
	// maxSlots is as many instances as a two-socket host gives a process by default.
	maxSlots = 16
	// probationBatches is how many compressed batches are read back after a fault.
	probationBatches = 256
)

var (
	errBusy  = fmt.Errorf("%w: qat: every instance is busy", accel.ErrDeclined)
	errDown  = errors.New("qat: no instance accepts work")
	errStuck = errors.New("qat: the device does not answer")
)

// A device shares the process's QAT instances between goroutines, and keeps
// them from waiting on one that is busy or stuck.
type device struct {
	idle chan *slot

	// stuck counts the abandoned jobs. Until they end no batch is taken, so a
	// stuck device delays each caller once at most.
	stuck atomic.Int32
	// refusedSince is when QATzip first had no instance since the last success.
	refusedSince atomic.Pointer[time.Time]
	// probation counts down the batches that are still to be read back.
	probation atomic.Int32
}

// A slot is the right to have one job on the device. Slots are few and never
// freed, unlike pooled contexts: a device may write to one after failing its job.
type slot struct {
	*workspace

	job    job
	result result
	work   func() // runs job; made once, so that starting it does not allocate
	done   chan error
	timer  *time.Timer

	abandoned bool // work is still running
}

func newDevice(slots int) *device {
	d := &device{idle: make(chan *slot, slots)}
	for range slots {
		s := &slot{workspace: newWorkspace(), done: make(chan error, 1), timer: time.NewTimer(0)}
		s.work = func() {
			var err error
			s.result, err = s.run(s.job)
			s.done <- err
		}
		d.idle <- s
	}
	return d
}

// acquire returns an idle slot without waiting. The caller must release it.
func (d *device) acquire() (*slot, error) {
	if d.stuck.Load() > 0 {
		return nil, errStuck
	}
	select {
	case s := <-d.idle:
		return s, nil
	default:
		return nil, errBusy
	}
}

// release takes back s, whose batch ended with err.
func (d *device) release(s *slot, err error) {
	if s.abandoned {
		d.stuck.Add(1)
		go func() {
			lateErr := <-s.done
			s.abandoned = false
			d.release(s, errors.Join(errStuck, lateErr))
			d.stuck.Add(-1)
		}()
		return
	}
	if err != nil && !errors.Is(err, errBusy) {
		s.closeSessions()
		d.probation.Store(probationBatches)
	}
	d.idle <- s
}

// do runs j on another goroutine, because QATzip waits for the device for ever
// and a C call cannot be interrupted. After an error s may only be released,
// unless the error is errBusy.
func (d *device) do(s *slot, j job) (result, error) {
	s.job = j
	s.timer.Reset(jobTimeout)
	go s.work()
	select {
	case <-s.timer.C:
		s.abandoned = true
		return result{}, errStuck
	case err := <-s.done:
		s.timer.Stop()
		switch {
		case errors.Is(err, errNoInstance):
			return result{}, d.refused()
		case err != nil:
			return result{}, fmt.Errorf("qat: %w", err)
		}
		d.refusedSince.Store(nil)
		return s.result, nil
	}
}

// refused tells a busy device from a dead one, for which QATzip has the same
// status: a busy one keeps finishing jobs.
func (d *device) refused() error {
	since := d.refusedSince.Load()
	if since == nil {
		d.refusedSince.CompareAndSwap(nil, new(time.Now()))
	} else if time.Since(*since) > jobTimeout {
		return errDown
	}
	return errBusy
}
