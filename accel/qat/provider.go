//go:build qat && cgo && linux && amd64

package qat

import (
	"errors"
	"fmt"
	"time"

	"github.com/kpress-go/kpress/accel"
)

// Variables only so that tests can change them.
var (
	// startTimeout is generous because starting pins tens of megabytes.
	startTimeout = 10 * time.Second
	// jobTimeout is how long the device may take over one chunk.
	jobTimeout = time.Second
	// minBatch keeps from the device what a CPU finishes within a round trip to it.
	minBatch = 4 << 10
)

// theDevice is set by probe.
var theDevice *device

func init() {
	p := identity()
	p.Probe = probe
	p.NewCompressor = func(level int) (accel.Compressor, error) {
		// A level promises a ratio, and no device's ratios have been measured.
		if level != accel.NoLevel {
			return nil, accel.ErrDeclined
		}
		return theDevice, nil
	}
	p.NewDecompressor = func() (accel.Decompressor, error) { return theDevice, nil }
	accel.Register(p)
}

func probe() (string, error) {
	functions, err := thisHost.detect()
	if err != nil {
		return "", err
	}
	if err := loadQATzip(); err != nil {
		return "", fmt.Errorf("%w; install QATzip 1.2 or later (package libqatzip3 or qatzip-libs)", err)
	}
	theDevice = newDevice(min(len(functions)*instancesPerFunction, maxSlots))
	started := make(chan error, 1)
	go func() { started <- theDevice.start() }()
	select {
	case err = <-started:
	case <-time.After(startTimeout):
		err = fmt.Errorf("the device did not start within %v; restart the qat service, and look in dmesg", startTimeout)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%v, generation %d", functions[0], functions[0].generation), nil
}

// start runs a first job, since QATzip starts happily without an instance or
// the memory to use one.
func (d *device) start() error {
	if err := initQATzip(); err != nil {
		return fmt.Errorf("%w: qatlib did not start; other processes may hold every virtual function, or it is too old for the device", err)
	}
	s := <-d.idle
	_, err := s.run(job{direction: deflate, in: minChunk, last: true})
	d.release(s, err)
	switch {
	case errors.Is(err, errNoInstance):
		return fmt.Errorf("%w: this process was given no compression instance; set ServicesEnabled=dc on the host, or pass in a virtual function that has it", err)
	case errors.Is(err, errLowMemory):
		return fmt.Errorf("%w: memory could not be pinned; raise memlock with ulimit -l, LimitMEMLOCK= or --ulimit memlock", err)
	case err != nil:
		return fmt.Errorf("%w: the device failed its first job; look in dmesg", err)
	}
	return nil
}
