//go:build !amd64 || purego || noasm || !gc

package xxh32

func stripes(v *[4]uint32, b []byte) { stripesGo(v, b) }
