package task

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// freeRecords holds zeroed records. Allocating each anew would be most of the
// garbage collector's work.
var freeRecords = sync.Pool{New: func() any { return new(kgo.Record) }}

// Recycle takes back a record of an [Arena] once a broker has accepted it.
func Recycle(r *kgo.Record) {
	*r = kgo.Record{}
	freeRecords.Put(r)
}

// An Arena makes records whose bytes are allocated in blocks.
type Arena struct{ bytes []byte }

// NewRecord copies key and value, since a processor may reuse their memory.
func (a *Arena) NewRecord(key, value []byte) *kgo.Record {
	r := freeRecords.Get().(*kgo.Record)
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
