// Package codectest makes the inputs that the tests of providers share.
package codectest

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// Random returns n incompressible bytes.
func Random(seed uint64, n int) []byte {
	random := rand.NewPCG(seed, 0)
	b := make([]byte, 0, n+8)
	for len(b) < n {
		b = binary.LittleEndian.AppendUint64(b, random.Uint64())
	}
	return b[:n:n]
}

// Text returns n bytes of log lines that compress to about a quarter.
func Text(seed uint64, n int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	words := []string{"order", "payment", "refund", "shipment", "login", "search", "cart", "review"}
	b := make([]byte, 0, n+128)
	for len(b) < n {
		b = fmt.Appendf(b, `{"event":%q,"user":%d,"trace":"%08x","ok":%t}`+"\n",
			words[random.IntN(len(words))], random.IntN(5000), random.Uint32(), random.IntN(9) > 0)
	}
	return b[:n:n]
}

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
