//go:build unix

package main

import (
	"io"

	"golang.org/x/sys/unix"
)

// readerIsGone reports, without writing, whether w is a pipe whose reader has
// exited, as head does.
func readerIsGone(w io.Writer) bool {
	f := fileOf(w)
	if f == nil {
		return false
	}
	fds := []unix.PollFd{{Fd: int32(f.Fd()), Events: unix.POLLOUT}}
	_, err := unix.Poll(fds, 0)
	return err == nil && fds[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}
