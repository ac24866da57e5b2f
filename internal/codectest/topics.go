package codectest

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

// A Topic appends one made-up record to a batch.
type Topic func(batch []byte, r *rand.Rand) []byte

// Bytes returns exactly n bytes of records. A seed always gives the same.
func (topic Topic) Bytes(seed uint64, n int) []byte {
	return topic.fill(rand.New(rand.NewPCG(seed, 0)), n)
}

// Batches returns n batches of exactly size bytes. A seed always gives the same.
func (topic Topic) Batches(seed uint64, n, size int) [][]byte {
	r := rand.New(rand.NewPCG(seed, 1))
	batches := make([][]byte, n)
	for i := range batches {
		batches[i] = topic.fill(r, size)
	}
	return batches
}

func (topic Topic) fill(r *rand.Rand, size int) []byte {
	batch := make([]byte, 0, size+256)
	for len(batch) < size {
		batch = topic(batch, r)
	}
	return batch[:size:size]
}

// A Kind is a Topic with a name for subtests.
type Kind struct {
	Name string
	Topic
}

// Kinds returns one topic of each kind of data that a codec must handle well.
func Kinds() []Kind {
	return []Kind{
		{"json", Orders},
		{"logs", Logs},
		{"avro", Avro},
		{"protobuf", Readings},
		{"integers", Integers},
		{"floats", Floats},
		{"utf16", UTF16},
		{"base64", Base64},
		{"noise", Noise},
		{"runs", Runs},
	}
}

var words = [...]string{"order", "payment", "refund", "shipment", "login", "search", "cart", "review"}

func word(r *rand.Rand) string { return words[r.IntN(len(words))] }

// Events are short lines of JSON.
var Events Topic = func(batch []byte, r *rand.Rand) []byte {
	return fmt.Appendf(batch, `{"event":%q,"user":%d,"trace":"%08x","ok":%t}`+"\n",
		word(r), r.IntN(5000), r.Uint32(), r.IntN(9) > 0)
}

// Logs are the lines of a web service's log, in order of time.
var Logs Topic = func(batch []byte, r *rand.Rand) []byte {
	at := time.UnixMilli(1_740_000_000_000 + int64(len(batch)/8)).UTC()
	batch = at.AppendFormat(batch, "2006-01-02T15:04:05.000Z")
	if r.IntN(8) == 0 {
		return fmt.Appendf(batch, " WARN  [worker-%d] the %s service did not answer within %d ms, retrying (attempt %d of 5)\n",
			r.IntN(16), word(r), 250<<r.IntN(4), 1+r.IntN(5))
	}
	return fmt.Appendf(batch, " INFO  [worker-%d] 10.2.%d.%d GET /api/v2/%s/%d status=200 bytes=%d took=%dms\n",
		r.IntN(16), r.IntN(4), r.IntN(256), word(r), r.IntN(100_000), r.IntN(9000), int(r.ExpFloat64()*30))
}

// Avro is binary records in the manner of Avro, each behind a schema's id.
var Avro Topic = func(batch []byte, r *rand.Rand) []byte {
	text := func(s string) { batch = append(binary.AppendVarint(batch, int64(len(s))), s...) }
	batch = append(batch, 0, 0, 0, 0, 42)
	batch = binary.AppendVarint(batch, 1_740_000_000_000+int64(len(batch)))
	text("customer-" + strconv.Itoa(r.IntN(5000)))
	text(word(r))
	batch = binary.AppendVarint(batch, int64(r.IntN(12)))
	batch = binary.LittleEndian.AppendUint64(batch, math.Float64bits(float64(r.IntN(20_000))/100))
	if r.IntN(3) > 0 {
		return append(batch, 0) // the null branch of a union
	}
	batch = append(batch, 2)
	text("left at the front desk")
	return batch
}

// Integers are decimal numbers between commas, with few long repeats.
var Integers Topic = func(batch []byte, r *rand.Rand) []byte {
	return append(strconv.AppendInt(batch, r.Int64N(1_000_000), 10), ',')
}

// Floats are decimal fractions between commas, as in a vector of features.
var Floats Topic = func(batch []byte, r *rand.Rand) []byte {
	return append(strconv.AppendFloat(batch, r.NormFloat64(), 'f', 6, 64), ',')
}

// UTF16 is Orders in little-endian UTF-16.
var UTF16 Topic = func(batch []byte, r *rand.Rand) []byte {
	for _, c := range Orders(nil, r) {
		batch = append(batch, c, 0)
	}
	return batch
}

// Base64 is noise in base64: nothing repeats, yet a byte holds only six bits.
var Base64 Topic = func(batch []byte, r *rand.Rand) []byte {
	return append(base64.StdEncoding.AppendEncode(batch, Noise.fill(r, 96)), '\n')
}

// Runs are stretches of one byte, up to 8 KiB long.
var Runs Topic = func(batch []byte, r *rand.Rand) []byte {
	return append(batch, bytes.Repeat([]byte{byte(r.Uint32())}, 1+r.IntN(1<<(6+r.IntN(8))))...)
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
