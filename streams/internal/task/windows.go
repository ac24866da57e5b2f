package task

import (
	"bytes"
	"fmt"
	"time"

	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/watermark"
)

// A WindowSpec says when the entries of a segmented store close and expire. Each
// entry has a time, such as the start of its window. All spans are in milliseconds.
type WindowSpec struct {
	// Definition has what gives the stored keys their meaning.
	Definition string
	// Width is that of a segment.
	Width int64
	// Advance, if not zero, divides the time of every entry.
	Advance int64
	// An entry closes when stream time reaches its time plus Delay, and is kept for
	// Retain after that.
	Delay, Retain int64
	// Age is how long before its time an entry's result may be dated.
	Age int64
}

// Windows closes the entries of a segmented store in the order of their times, each
// once, and then drops their segments.
//
// The store's note has the definition, a zero byte, and the key that closed last.
type Windows struct {
	state.Segments
	spec  WindowSpec
	store *graph.PlannedStore

	closing, expiry *Schedule
	// closedTo is the latest time that the store shows to be closed. The clock may be behind
	// it: after a failure without transactions, or while an older result waits above.
	closedTo int64
	// floor is the first segment that has not expired.
	floor int64
	// note is the store's, as of the last step that a schedule looked for.
	note          []byte
	loaded, noted bool
}

// NewWindows looks after the store of node. Unless holder is nil, it calls closed for
// each entry under a time key when that closes, and holder emits the result.
func (t *Task) NewWindows(node, holder *graph.Node, store *graph.PlannedStore, spec WindowSpec, closed func(at int64, suffix, value []byte)) *Windows {
	w := &Windows{
		Segments: state.Segments{Store: t.Stores[store.Index], Width: spec.Width},
		spec:     spec, store: store, closedTo: NoTime, floor: NoTime,
	}
	if holder != nil {
		w.closing = t.AddSchedule(node, w.closingSchedule(closed))
		w.closing.Holder, w.closing.Age = holder, spec.Delay+spec.Age
	}
	w.expiry = t.AddSchedule(node, w.expirySchedule())
	t.windows = append(t.windows, w)
	return w
}

// Closed reports whether entries of that time are closed.
func (w *Windows) Closed(at int64) bool { return at < w.FirstOpen() }

// FirstOpen returns the earliest time whose entries are open.
func (w *Windows) FirstOpen() int64 {
	return max(watermark.Before(w.expiry.clock.now(), w.spec.Delay), w.closedTo) + 1
}

// Opened is told of a new entry.
func (w *Windows) Opened(at int64) {
	if w.closing != nil {
		w.closing.Expect(at + w.spec.Delay)
	}
	w.expiry.Expect(w.expiresAt(state.Floor(at, w.Width)))
	if !w.noted {
		w.writeNote(w.lastClosed())
	}
}

func (w *Windows) expiresAt(segment int64) int64 {
	return segment + w.Width - 1 + w.spec.Delay + w.spec.Retain
}

func (w *Windows) writeNote(lastClosed []byte) {
	w.Put(state.NoteKey, append([]byte(w.spec.Definition+"\x00"), lastClosed...), time.Time{})
	w.noted = true
}

func (w *Windows) lastClosed() []byte {
	_, key, _ := bytes.Cut(w.note, []byte{0})
	return key
}

// refresh reads how far the store has closed and expired.
func (w *Windows) refresh() (err error) {
	if w.note, err = w.Get(state.NoteKey); err != nil {
		return err
	}
	if key := w.lastClosed(); len(key) > 2*state.TimeSize {
		at, _ := state.SplitTimeKey(key)
		w.closedTo = max(w.closedTo, at)
	}
	if w.loaded {
		return nil
	}
	key, value, err := w.First(state.Owner, state.Range{})
	if err != nil {
		return err
	}
	if was, _, _ := bytes.Cut(w.note, []byte{0}); w.note != nil && string(was) != w.spec.Definition {
		return fmt.Errorf("%w: %v holds %.100q, but the topology has %q; give the store a new name",
			graph.ErrConfig, w.store, was, w.spec.Definition)
	}
	if value != nil && len(key) == state.TimeSize && state.Time(key) != NoTime {
		w.floor = state.Time(key)
		w.closedTo = max(w.closedTo, w.floor-1)
	}
	w.loaded, w.noted = true, w.note != nil
	return nil
}

func (w *Windows) closingSchedule(closed func(at int64, suffix, value []byte)) *Schedule {
	var key, value, suffix []byte
	var at int64
	return &Schedule{
		Topic: w.store.Changelog,
		Next: func() (_ int64, err error) {
			if err := w.refresh(); err != nil {
				return 0, err
			}
			if key, value, err = w.NextByTime(state.Owner, append(bytes.Clone(w.lastClosed()), 0)); value == nil {
				return Never, err
			}
			at, suffix = state.SplitTimeKey(key)
			return at + w.spec.Delay, nil
		},
		Take: func() (_, _ []byte) {
			w.writeNote(key)
			return key, value
		},
		Fire: func() { closed(at, suffix, value) },
		Done: func() { w.closedTo = max(w.closedTo, at) },
	}
}

func (w *Windows) expirySchedule() *Schedule {
	var segment int64
	return &Schedule{
		Topic: w.store.Changelog,
		Next: func() (_ int64, err error) {
			if err := w.refresh(); err != nil {
				return 0, err
			}
			var ok bool
			if segment, ok, err = w.NextSegment(state.Owner, w.floor); !ok {
				return Never, err
			}
			return w.expiresAt(segment), nil
		},
		Take: func() (_, _ []byte) {
			w.floor = segment + w.Width
			w.closedTo = max(w.closedTo, w.floor-1)
			w.Expire(w.floor)
			return nil, nil
		},
	}
}
