package interop

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kpress-go/kpress/internal/bench/workload"
)

type header struct{ name, value string }

type record struct {
	key, value []byte
	headers    []header
}

func (r record) equal(o record) bool {
	return bytes.Equal(r.key, o.key) && bytes.Equal(r.value, o.value) && slices.Equal(r.headers, o.headers)
}

func (r record) String() string {
	return fmt.Sprintf("key %.40q, value %.60q (%d bytes), headers %q", r.key, r.value, len(r.value), r.headers)
}

// recordOverhead is about what the v2 format adds to a record.
const recordOverhead = 9

// A source deals out generated events as batches.
type source struct {
	events []workload.Record
	noise  *rand.ChaCha8
	dealt  int
}

func newSource() *source {
	return &source{events: workload.Events(1, 2<<20).Records, noise: rand.NewChaCha8([32]byte{})}
}

// batch returns at least size bytes of records, a few of which have no key, no
// value, or a value that does not compress. They share their headers, because
// kcat can send no other kind.
func (s *source) batch(size int) []record {
	headers := []header{{"batch-size", fmt.Sprint(size)}, {"origin", "Zürich"}}
	var batch []record
	for size > 0 {
		event := s.events[s.dealt%len(s.events)]
		r := record{event.Key, event.Value, headers}
		switch s.dealt++; s.dealt % 40 {
		case 10:
			r.key = nil
		case 20:
			r.value = nil
		case 30:
			r.value = s.random(200)
		}
		batch = append(batch, r)
		size -= recordOverhead + len(r.key) + len(r.value)
		for _, h := range headers {
			size -= 2 + len(h.name) + len(h.value)
		}
	}
	return batch
}

func (s *source) random(size int) []byte {
	b := make([]byte, size)
	_, _ = s.noise.Read(b) // never fails
	return b
}

// matrixBatches returns a batch of one record, one of Kafka's default size, one
// just past a 64 KiB block, and one of about 1 MiB. The first is repetitive,
// since clients send a batch as it is unless it shrinks.
func matrixBatches() [][]record {
	s := newSource()
	one := record{key: []byte("alone"), value: bytes.Repeat([]byte("a batch of one record. "), 20)}
	return [][]record{{one}, s.batch(16 << 10), s.batch(65 << 10), s.batch(1 << 20)}
}

// checkRead has reader read topic, and compares what it got with batches.
func checkRead(t *testing.T, reader client, topic string, batches [][]record) {
	t.Helper()
	want := slices.Concat(batches...)
	got := reader.read(t, topic, len(want))
	for i := range min(len(got), len(want)) {
		if !got[i].equal(want[i]) {
			t.Fatalf("record %d:\n got %v\nwant %v", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("read %d records, want %d", len(got), len(want))
	}
}
