package producer

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A flight is a record on its way. Flights are reused, so that a send allocates
// only its handle, and a handle that is kept does not keep the record's bytes.
type flight struct {
	record  kgo.Record
	handle  *Handle
	ticket  ticket
	size    int64
	promise func(*kgo.Record, error) // answered, bound once
}

var flights sync.Pool

func newFlight(h *Handle) *flight {
	f, ok := flights.Get().(*flight)
	if !ok {
		f = new(flight)
		f.promise = f.answered
	}
	f.handle = h
	return f
}

// answered is called by the client, for one record at a time.
func (f *flight) answered(r *kgo.Record, err error) {
	s, serial, size := f.handle.sender, f.ticket.serial, f.size
	if err != nil {
		err = s.explain(r, err, f.ticket.deadline.Err() != nil)
	} else if s.expiry.err != nil {
		s.expiry = expiry{}
	}
	f.land(err)
	s.buffer.remove(serial, size)
}

// land finishes f's handle, and gives f up.
func (f *flight) land(err error) {
	f.handle.finish(&f.record, err)
	f.record, f.handle = kgo.Record{}, nil
	flights.Put(f)
}

// recordSize is what r counts for in the buffer.
func recordSize(r *kgo.Record) int64 {
	size := int64(len(r.Key)) + int64(len(r.Value))
	for _, h := range r.Headers {
		size += int64(len(h.Key)) + int64(len(h.Value))
	}
	return size
}
