package task

import (
	"time"

	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// Timers keeps timers in a store, under two keys each:
//
//	'k' key         the time
//	't' time key    a byte that is 0 for a null value, then the value
type Timers struct {
	store    *state.Store
	schedule *Schedule
	// from is no later than the first timer. Searching from it passes over the timers
	// that are deleted in memory and still on disk.
	from string
	key  []byte // scratch
}

// TimerOverhead is what a stored key has beside the timer's.
const TimerOverhead = 1 + state.TimeSize

// NewTimers looks after a store of the task, and calls fire for each timer that is due.
func (t *Task) NewTimers(store *graph.PlannedStore, wallClock bool, fire func(key, value []byte, at int64)) *Timers {
	ts := &Timers{store: t.Stores[store.Index], from: "t"}
	var key, value []byte
	var at int64
	ts.schedule = t.AddSchedule(&Schedule{
		WallClock: wallClock,
		Topic:     store.Changelog,
		Next: func() (int64, error) {
			k, v, err := ts.store.First(state.Owner, state.Range{From: ts.from})
			if len(k) < TimerOverhead || len(v) == 0 {
				return Never, err
			}
			ts.from, at, key, value = string(k), state.Time(k[1:]), k[TimerOverhead:], Unwrap(v)
			return at, nil
		},
		Take: func() (_, _ []byte) {
			ts.store.Put(ts.byTime(at, key), nil, time.Time{})
			ts.store.Put(ts.byKey(key), nil, time.Time{})
			return key, value
		},
		Fire: func() { fire(key, value, at) },
	})
	return ts
}

func (ts *Timers) byKey(key []byte) []byte {
	ts.key = append(append(ts.key[:0], 'k'), key...)
	return ts.key
}

func (ts *Timers) byTime(at int64, key []byte) []byte {
	ts.key = append(state.AppendTime(append(ts.key[:0], 't'), at), key...)
	return ts.key
}

// Set sets the timer of key, in place of any other. It copies key and value.
func (ts *Timers) Set(key, value []byte, at int64) error {
	if err := ts.Cancel(key); err != nil {
		return err
	}
	ts.store.Put(ts.byKey(key), state.AppendTime(nil, at), time.Time{})
	ts.store.Put(ts.byTime(at, key), Wrap(value), time.Time{})
	if string(ts.key) < ts.from {
		ts.from = string(ts.key)
	}
	ts.schedule.Expect(at)
	return nil
}

// Get returns the value of the timer of key, which the caller must not change.
func (ts *Timers) Get(key []byte) (value []byte, found bool, err error) {
	at, err := ts.store.Get(ts.byKey(key))
	if len(at) != state.TimeSize {
		return nil, false, err
	}
	stored, err := ts.store.Get(ts.byTime(state.Time(at), key))
	return Unwrap(stored), stored != nil, err
}

// Cancel removes the timer of key, if there is one.
func (ts *Timers) Cancel(key []byte) error {
	at, err := ts.store.Get(ts.byKey(key))
	if len(at) == state.TimeSize {
		ts.store.Put(ts.key, nil, time.Time{})
		ts.store.Put(ts.byTime(state.Time(at), key), nil, time.Time{})
	}
	return err
}

// Wrap returns a copy of value that a store can hold even if value is null.
func Wrap(value []byte) []byte {
	if value == nil {
		return []byte{0}
	}
	return append(append(make([]byte, 0, 1+len(value)), 1), value...)
}

// Unwrap undoes Wrap.
func Unwrap(stored []byte) []byte {
	if len(stored) == 0 || stored[0] == 0 {
		return nil
	}
	return stored[1:]
}

// NewTicks calls fire when a clock reaches a multiple of interval. If it passes several
// at once, fire is called for the first.
func (t *Task) NewTicks(wallClock bool, interval int64, fire func(at int64)) {
	var next, at int64 = NoTime, 0
	after := func(ms int64) int64 { return state.Floor(ms, interval) + interval }
	t.AddSchedule(&Schedule{
		WallClock: wallClock,
		Topic:     t.Inputs[0].Topic,
		Next: func() (int64, error) {
			switch {
			case next != NoTime:
			case !wallClock && t.streamTime != NoTime:
				next = after(t.streamTime)
			case t.Horizon(wallClock) != NoTime:
				next = after(t.Horizon(wallClock))
			default:
				return NoTime + 1, nil // ask again at the first record
			}
			at = next
			return at, nil
		},
		Take: func() (_, _ []byte) { return nil, nil },
		Fire: func() { fire(at) },
		Done: func() { next = after(t.Horizon(wallClock)) },
	})
}
