//go:build linux || darwin

package codectest

import (
	"os"
	"syscall"
	"testing"
)

// HasGuardPages reports whether stepping outside [Guarded] memory faults.
const HasGuardPages = true

func mapGuarded(tb testing.TB, size int) Guarded {
	tb.Helper()
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	all, err := syscall.Mmap(-1, 0, size+2*page, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = syscall.Munmap(all) })
	inside := all[page : page+size : page+size]
	if err := syscall.Mprotect(inside, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		tb.Fatal(err)
	}
	return inside
}
