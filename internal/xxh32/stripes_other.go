//go:build !amd64 || purego

package xxh32

func stripes(v *[4]uint32, b []byte) { stripesGo(v, b) }
