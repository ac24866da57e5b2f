//go:build !amd64 || purego || noasm || !gc

package deflate

func eachKernel(f func(name string)) { f("generic") }
