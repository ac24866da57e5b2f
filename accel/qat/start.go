//go:build qat && cgo && linux && amd64

package qat

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"
)

// startTimeout is generous because starting pins tens of megabytes. It is a
// variable only so that tests can change it.
var startTimeout = 10 * time.Second

// theDevice starts the device on first use. All codecs share it.
var theDevice = sync.OnceValues(openDevice)

func openDevice() (*device, error) {
	set, err := readSettings()
	if err != nil {
		return nil, err
	}
	name, slots := "QAT, with detection off", maxSlots
	if set.detect {
		functions, err := thisHost.detect()
		if err != nil {
			return nil, err
		}
		name = fmt.Sprintf("%v, generation %d", functions[0], functions[0].generation)
		// The out-of-tree driver's own files say how many instances a function has.
		if !functions[0].outOfTree {
			slots = min(len(functions)*instancesPerFunction, maxSlots)
		}
	}
	if err := loadQATzip(); err != nil {
		return nil, fmt.Errorf("%w; install QATzip 1.2 or later (package libqatzip3 or qatzip-libs)", err)
	}
	d, err := newDevice(name, slots, set)
	if err != nil {
		return nil, err
	}

	// No child process may start between the opening of a file and its marking.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	started := make(chan error, 1)
	go func() { started <- markOpenedBy(d.start) }()
	select {
	case err = <-started:
	case <-time.After(startTimeout):
		err = fmt.Errorf("the device did not start within %v; restart the qat service, and look in dmesg", startTimeout)
	}
	// Even after an error d is kept: the device may still write to its memory.
	return d, err
}

// start runs a first job, since QATzip starts happily without an instance or
// the memory to use one.
func (d *device) start() error {
	if err := initQATzip(); err != nil {
		return fmt.Errorf("%w: qatlib did not start; other processes may hold every virtual function, or it is too old for the device", err)
	}
	switch _, err := d.slots[0].run(job{format: formatDeflate, size: minJob, last: true}); {
	case errors.Is(err, errNoInstance):
		return fmt.Errorf("%w: this process was given no compression instance; set ServicesEnabled=dc on the host, or pass in a virtual function that has it", err)
	case errors.Is(err, errLowMemory):
		return fmt.Errorf("%w: memory could not be pinned; raise memlock with ulimit -l, LimitMEMLOCK= or --ulimit memlock, or without an IOMMU provide huge pages", err)
	case err != nil:
		return fmt.Errorf("%w: the device failed its first job; look in dmesg", err)
	}
	if thisHost.memlock() >= ampleMemlock {
		for _, s := range d.slots {
			s.pinInput()
		}
	}
	return nil
}
