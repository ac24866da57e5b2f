//go:build race || asan

package codectest

// Instrumented reports a build with the race detector or the address sanitizer.
// It runs many times slower, and sync.Pool drops values in it on purpose.
const Instrumented = true
