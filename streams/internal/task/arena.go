package task

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A bundle is records that pass together from the client's goroutine back to a thread.
// One at a time, each would cost the two cores a turn at the pool.
type bundle [64]*kgo.Record

// freeRecords holds bundles of used records. Allocating each record anew would be most
// of the garbage collector's work.
var freeRecords = sync.Pool{New: func() any {
	b := new(bundle)
	for i := range b {
		b[i] = new(kgo.Record)
	}
	return b
}}

const (
	blockSize = 8 << 10
	// maxSmall is the longest key or value that shares a block.
	maxSmall = blockSize / 8
)

// A Recycler takes back the records of any [Arena]. It serves one goroutine at a time.
type Recycler struct {
	records *bundle
	count   int
}

// Add is given a record once a broker has accepted it.
func (c *Recycler) Add(r *kgo.Record) {
	// An idle application would keep these bytes until the bundle fills. Headers share
	// the memory of a whole fetch.
	if len(r.Key) > maxSmall || len(r.Value) > maxSmall || r.Headers != nil {
		*r = kgo.Record{}
	}
	if c.records == nil {
		c.records = new(bundle)
	}
	c.records[c.count] = r
	if c.count++; c.count == len(c.records) {
		freeRecords.Put(c.records)
		*c = Recycler{}
	}
}

// An Arena makes records whose bytes are allocated in blocks.
type Arena struct {
	bytes []byte
	// The first ready of records are zeroed.
	records *bundle
	ready   int
}

// refill zeroes many records in one loop. Another core has used them last, and this way
// their cache misses overlap.
func (a *Arena) refill() {
	a.records = freeRecords.Get().(*bundle)
	for _, r := range a.records {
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
	if len(b) == 0 || len(b) > maxSmall {
		return slices.Clone(b)
	}
	if len(b) > len(a.bytes) {
		a.bytes = make([]byte, blockSize)
	}
	n := copy(a.bytes, b)
	b, a.bytes = a.bytes[:n:n], a.bytes[n:]
	return b
}
