//go:build !amd64 || purego || noasm || !gc

package zstd

func eachSearch(f func(name string)) { f("plain") }
