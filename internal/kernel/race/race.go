// Package race tells the race detector which memory assembly reads and writes,
// since it sees only Go's accesses. Without -race the calls compile to nothing.
package race

import "unsafe"

// Read reports a read of s.
func Read[T any](s []T) {
	if len(s) > 0 {
		read(unsafe.Pointer(&s[0]), len(s)*int(unsafe.Sizeof(s[0])))
	}
}

// Write reports a write to s.
func Write[T any](s []T) {
	if len(s) > 0 {
		write(unsafe.Pointer(&s[0]), len(s)*int(unsafe.Sizeof(s[0])))
	}
}
