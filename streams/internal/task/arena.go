package task

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// freeRecords holds used records. Allocating each anew would be most of the
// garbage collector's work.
var freeRecords = sync.Pool{New: func() any { return new(kgo.Record) }}

// Recycle takes back a record of an [Arena] once a broker has accepted it.
func Recycle(r *kgo.Record) { freeRecords.Put(r) }

// An Arena makes records whose bytes are allocated in blocks.
type Arena struct {
	bytes []byte
	// The first ready of records are zeroed.
	records [32]*kgo.Record
	ready   int
}

// refill zeroes many records in one loop. Another core has used them last, and this way
// their cache misses overlap.
func (a *Arena) refill() {
	for i := range a.records {
		a.records[i] = freeRecords.Get().(*kgo.Record)
	}
	for _, r := range &a.records {
		*r = kgo.Record{}
	}
	a.ready = len(a.records)
}

// NewRecord copies key and value, since a processor may reuse their memory.
func (a *Arena) NewRecord(key, value []byte) *kgo.Record {
	if a.ready == 0 {
		a.refill()
	}
	a.ready--
	r := a.records[a.ready]
	r.Key, r.Value = a.clone(key), a.clone(value)
	return r
}

func (a *Arena) clone(b []byte) []byte {
	const block = 8 << 10
	if len(b) == 0 || len(b) > block/8 {
		return slices.Clone(b)
	}
	if len(b) > len(a.bytes) {
		a.bytes = make([]byte, block)
	}
	n := copy(a.bytes, b)
	b, a.bytes = a.bytes[:n:n], a.bytes[n:]
	return b
}
