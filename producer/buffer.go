package producer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/cpu"
)

// A buffer accounts for the records that the client holds. It makes senders wait
// for room, gives each record its deadline, and tells Flush when the records
// before it are gone.
type buffer struct {
	maxRecords, maxBytes int64
	deliveryTimeout      time.Duration // zero for none

	turn chan struct{} // held by the first of the waiting senders, so that they go in order
	room chan struct{} // wakes that sender

	mu             sync.Mutex
	records, bytes int64  // these include what left counts, until reclaimLocked
	next           uint64 // the next ticket's serial
	waiting        bool   // a sender is waiting, and others must queue behind it
	closed         bool
	group          *deadlineGroup // the latest
	overdue        uint64         // records with lower serials are past their deadline

	// left counts the records that have been answered. That happens on another
	// core than sending, so it has its own lock and cache line. mu is taken first.
	_    cpu.CacheLinePad
	left struct {
		sync.Mutex
		records, bytes int64
		wake           bool // the next record to leave wakes the waiting sender
		watchers       []*watcher
	}
}

// A ticket is a record's place in the buffer.
type ticket struct {
	serial   uint64
	deadline context.Context // ends at the delivery time-out; nil in the zero ticket
}

// A watcher waits for the records that were in the buffer at one moment.
type watcher struct {
	before  uint64
	pending int64
	done    func()
}

func newBuffer(maxRecords, maxBytes int64, deliveryTimeout time.Duration) *buffer {
	return &buffer{
		maxRecords:      maxRecords,
		maxBytes:        maxBytes,
		deliveryTimeout: deliveryTimeout,
		turn:            make(chan struct{}, 1),
		room:            make(chan struct{}, 1),
	}
}

// tryAdd returns the zero ticket if the record would have to wait.
func (b *buffer) tryAdd(size int64, now time.Time) (ticket, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting && !b.closed {
		return ticket{}, nil
	}
	return b.addLocked(size, now)
}

func (b *buffer) addLocked(size int64, now time.Time) (ticket, error) {
	if b.closed {
		return ticket{}, ErrClosed
	}
	if !b.fitsLocked(size) {
		b.left.Lock()
		b.reclaimLocked()
		fits := b.fitsLocked(size)
		b.left.wake = !fits
		b.left.Unlock()
		if !fits {
			return ticket{}, nil
		}
	}
	b.records++
	b.bytes += size
	b.next++
	return ticket{b.next - 1, b.deadlineLocked(now)}, nil
}

func (b *buffer) fitsLocked(size int64) bool {
	return b.records < b.maxRecords && size <= b.maxBytes-b.bytes
}

// reclaimLocked needs both locks.
func (b *buffer) reclaimLocked() {
	b.records -= b.left.records
	b.bytes -= b.left.bytes
	b.left.records, b.left.bytes = 0, 0
}

// add waits for room. It calls makeRoom each time before it sleeps.
func (b *buffer) add(ctx context.Context, size int64, makeRoom func()) (ticket, error) {
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return ticket{}, fmt.Errorf("%w: %w", ErrBufferFull, ctx.Err())
	}
	for {
		b.mu.Lock()
		t, err := b.addLocked(size, time.Now())
		full := t.deadline == nil && err == nil
		b.waiting = full
		b.mu.Unlock()
		if !full {
			return t, err
		}
		makeRoom()
		select {
		case <-b.room:
		case <-ctx.Done():
			b.mu.Lock()
			b.waiting = false
			b.mu.Unlock()
			return ticket{}, fmt.Errorf("%w: %w", ErrBufferFull, ctx.Err())
		}
	}
}

func (b *buffer) remove(serial uint64, size int64) {
	b.left.Lock()
	defer b.left.Unlock()
	b.left.records++
	b.left.bytes += size
	for _, w := range b.left.watchers {
		if serial < w.before {
			if w.pending--; w.pending == 0 {
				w.done()
			}
		}
	}
	if b.left.wake {
		b.left.wake = false
		b.wake()
	}
}

func (b *buffer) wake() {
	select {
	case b.room <- struct{}{}:
	default:
	}
}

// close fails the waiting senders and all later ones.
func (b *buffer) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.wake()
}

func (b *buffer) isClosed() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.closed
}

// watch calls done, which must not block, once the records now in b are gone.
func (b *buffer) watch(done func()) *watcher {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.left.Lock()
	defer b.left.Unlock()
	b.reclaimLocked()
	w := &watcher{before: b.next, pending: b.records, done: done}
	b.left.watchers = append(b.left.watchers, w)
	if w.pending == 0 {
		done()
	}
	return w
}

// unwatch returns how many of w's records are still in b.
func (b *buffer) unwatch(w *watcher) (pending int64) {
	b.left.Lock()
	defer b.left.Unlock()
	b.left.watchers = slices.DeleteFunc(b.left.watchers, func(other *watcher) bool { return other == w })
	return w.pending
}

// A deadlineGroup is the records, sent at about the same time, that share a timer.
type deadlineGroup struct {
	deadline context.Context
	until    time.Time // when it stops taking records
	end      uint64    // the serial after its last
}

// deadlineLocked returns a context that ends no sooner than the delivery time-out
// of the latest record.
func (b *buffer) deadlineLocked(now time.Time) context.Context {
	const never = 100 * 365 * 24 * time.Hour // a longer time-out could overflow below
	if b.deliveryTimeout == 0 || b.deliveryTimeout > never {
		return context.Background()
	}
	if b.group == nil || !now.Before(b.group.until) {
		span := b.deliveryTimeout / 32 // so about 32 timers run at once
		ctx, cancel := context.WithCancel(context.Background())
		c := &deadlineGroup{deadline: ctx, until: now.Add(span)}
		time.AfterFunc(b.deliveryTimeout+span, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.overdue = max(b.overdue, c.end)
			cancel()
		})
		b.group = c
	}
	b.group.end = b.next
	return b.group.deadline
}

func (b *buffer) isOverdue(serial uint64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return serial < b.overdue
}
