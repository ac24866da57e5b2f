package codectest

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
)

// A Topic appends one made-up record to a batch.
type Topic func(batch []byte, r *rand.Rand) []byte

// Batches returns n batches of exactly size bytes. A seed always gives the same.
func (topic Topic) Batches(seed uint64, n, size int) [][]byte {
	r := rand.New(rand.NewPCG(seed, 1))
	batches := make([][]byte, n)
	for i := range batches {
		var batch []byte
		for len(batch) < size {
			batch = topic(batch, r)
		}
		batches[i] = batch[:size:size]
	}
	return batches
}

// Orders are JSON.
var Orders Topic = func(batch []byte, r *rand.Rand) []byte {
	states := [...]string{"created", "paid", "shipped", "returned"}
	return fmt.Appendf(batch, `{"order":"%016x","customer":%d,"price":%.2f,"state":%q}`,
		r.Uint64(), r.IntN(5000), r.Float64()*200, states[r.IntN(len(states))])
}

// Readings are binary, in the manner of protocol buffers.
var Readings Topic = func(batch []byte, r *rand.Rand) []byte {
	batch = binary.AppendUvarint(append(batch, 0x08), 1<<40+r.Uint64N(1<<12))
	batch = append(batch, 0x12, 8, 0xf0, 0x9f, 0x8c, 0xa1, 0xe2, 0x84, 0x83, byte(0x80+r.IntN(4)))
	return binary.LittleEndian.AppendUint64(append(batch, 0x19), uint64(r.IntN(8))<<56|uint64(0xc0+r.IntN(32)))
}

// Noise does not compress.
var Noise Topic = func(batch []byte, r *rand.Rand) []byte {
	return binary.LittleEndian.AppendUint64(batch, r.Uint64())
}

// Alphabet returns a topic of random letters: the n bytes from first on.
func Alphabet(first, n int) Topic {
	return func(batch []byte, r *rand.Rand) []byte { return append(batch, byte(first+r.IntN(n))) }
}
