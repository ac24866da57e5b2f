//go:build !race && !asan

package codectest

// Instrumented reports a build with the race detector or the address sanitizer.
const Instrumented = false
