//go:build !race && !asan

package testinput

// Instrumented reports a build with the race detector or the address sanitizer.
const Instrumented = false
