package harness

import (
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime returns the user and system time that the running broker has used.
func (b *Broker) CPUTime() time.Duration {
	b.tb.Helper()
	const schedulerClock = 2 // as clock_getcpuclockid(3) makes a process's clock
	var t unix.Timespec
	if err := unix.ClockGettime(int32(^b.cmd.Process.Pid<<3|schedulerClock), &t); err != nil {
		b.tb.Fatal(err)
	}
	return time.Duration(t.Nano())
}
