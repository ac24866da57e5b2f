// Package codectest is the test kit of the codecs: seeded inputs, constructed
// batches, guard pages, and a runner that compares assembly with plain Go.
package codectest

import (
	"encoding/binary"
	"math/rand/v2"
)

// Random returns n incompressible bytes.
func Random(seed uint64, n int) []byte { return Noise.Bytes(seed, n) }

// Text returns n bytes of JSON lines that compress to about a quarter.
func Text(seed uint64, n int) []byte { return Events.Bytes(seed, n) }

// Repetitive returns n bytes that even the highest levels compress quickly,
// yet in which no two stretches of 8 KiB are alike.
func Repetitive(seed uint64, n int) []byte {
	tile := Text(seed, 7001)
	b := make([]byte, n)
	for i := 0; i < n; i += len(tile) {
		binary.LittleEndian.PutUint32(tile, uint32(i))
		copy(b[i:], tile)
	}
	return b
}

// Mixed returns n bytes in which text, noise, runs and copies take turns.
func Mixed(seed uint64, n int) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	b := make([]byte, 0, n)
	for len(b) < n {
		size := min(1+random.IntN(1<<random.IntN(15)), n-len(b))
		switch kind := random.IntN(4); {
		case kind == 0:
			b = append(b, Random(random.Uint64(), size)...)
		case kind == 1 || len(b) == 0:
			b = append(b, Text(random.Uint64(), size)...)
		default:
			back := 1
			if kind == 3 {
				back += random.IntN(len(b))
			}
			for range size {
				b = append(b, b[len(b)-back])
			}
		}
	}
	return b
}

// Sizes returns every size up to 300, where a kernel's head and tail meet, and
// the sizes within 2 of each boundary.
func Sizes(boundaries ...int) []int {
	var sizes []int
	for n := range 301 {
		sizes = append(sizes, n)
	}
	for _, b := range boundaries {
		sizes = append(sizes, b-2, b-1, b, b+1, b+2)
	}
	return sizes
}
