package streams

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// A Window is a span of time, in UTC. End is not in it, except for a session, whose
// Start and End are the timestamps of its first and last records.
type Window struct{ Start, End time.Time }

// A Windowed is a key in one window.
type Windowed[K any] struct {
	Key    K
	Window Window
}

// Windows says how records are grouped by their timestamps. Its lengths are whole
// milliseconds; [New] reports those that make no sense.
//
// A window takes late records for its grace period, and then closes. A record that comes
// after that is left out of it, and counted in [Stats].
type Windows struct {
	sessions bool
	// size is the gap of sessions.
	size, advance, grace, retain time.Duration
}

// Tumbling returns windows that follow one another, counted from 1970 in UTC. A window
// closes when stream time reaches its end plus grace.
func Tumbling(size, grace time.Duration) Windows { return Hopping(size, size, grace) }

// Hopping is like [Tumbling], but a window starts every advance, so they overlap. A
// record may be in at most 10,000 of them.
func Hopping(size, advance, grace time.Duration) Windows {
	return Windows{size: size, advance: advance, grace: grace}
}

// Sessions returns windows that hold a key's records for as long as they are at most gap
// apart. A session closes when stream time passes its end plus gap plus grace.
func Sessions(gap, grace time.Duration) Windows {
	return Windows{sessions: true, size: gap, grace: grace}
}

// Retain keeps a closed window for queries during d more of stream time. By default it
// is dropped once it has closed.
func (w Windows) Retain(d time.Duration) Windows {
	w.retain = d
	return w
}

const maxWindowsPerRecord = 10_000

func (w Windows) check() error {
	err := errors.Join(checkSpan("grace", w.grace, 0), checkSpan("time to retain", w.retain, 0))
	if w.sessions {
		return errors.Join(checkSpan("gap", w.size, time.Millisecond), err)
	}
	if err := errors.Join(checkSpan("size", w.size, time.Millisecond), checkSpan("advance", w.advance, time.Millisecond), err); err != nil {
		return err
	}
	if w.advance > w.size {
		return fmt.Errorf("the advance is %v, want at most the size (%v), or some records would be in no window", w.advance, w.size)
	}
	if n := int64((w.size + w.advance - 1) / w.advance); n > maxWindowsPerRecord {
		return fmt.Errorf("a size of %v and an advance of %v would put a record in %d windows; the limit is %d", w.size, w.advance, n, maxWindowsPerRecord)
	}
	return nil
}

// minSegment is the least width of a segment in which entries are found by key. A search
// costs a seek for each segment, and a segment stays until all of it has expired.
const minSegment = 10 * time.Second

// spec files a session under its end, and any other window under its start, with a
// segment for each start. The definition and the width are part of the stored format.
func (w Windows) spec() task.WindowSpec {
	size := w.size.Milliseconds()
	spec := task.WindowSpec{Width: 1, Delay: size + w.grace.Milliseconds(), Retain: w.retain.Milliseconds()}
	if w.sessions {
		spec.Definition = fmt.Sprintf("sessions with a gap of %d ms", size)
		spec.Width, spec.Delay = max(w.size, minSegment).Milliseconds(), spec.Delay+1
	} else {
		spec.Advance = w.advance.Milliseconds()
		spec.Definition = fmt.Sprintf("windows of %d ms every %d ms", size, spec.Advance)
	}
	return spec
}

// WindowedSerde returns the serde of Java's windowed keys: the key, for a session its end,
// and then the start, each time in 8 big-endian bytes of Unix milliseconds.
func WindowedSerde[K any](w Windows, key serde.Serde[K]) serde.Serde[Windowed[K]] {
	return windowedSerde[K]{w, key}
}

type windowedSerde[K any] struct {
	windows Windows
	key     serde.Serde[K]
}

var errNoKeySerde = fmt.Errorf("%w: WindowedSerde has no serde for its keys", ErrConfig)

func (s windowedSerde[K]) Serialize(topic string, k Windowed[K]) ([]byte, error) {
	if s.key == nil {
		return nil, errNoKeySerde
	}
	data, err := s.key.Serialize(topic, k.Key)
	if err != nil {
		return nil, err
	}
	data = slices.Grow(slices.Clip(data), 16)
	if s.windows.sessions {
		data = binary.BigEndian.AppendUint64(data, uint64(k.Window.End.UnixMilli()))
	}
	return binary.BigEndian.AppendUint64(data, uint64(k.Window.Start.UnixMilli())), nil
}

func (s windowedSerde[K]) Deserialize(topic string, data []byte) (k Windowed[K], err error) {
	if s.key == nil {
		return k, errNoKeySerde
	}
	n := len(data) - 8
	if s.windows.sessions {
		n -= 8
	}
	if n < 0 {
		return k, fmt.Errorf("%d bytes are too few for a windowed key", len(data))
	}
	k.Window.Start = utc(int64(binary.BigEndian.Uint64(data[len(data)-8:])))
	if s.windows.sessions {
		k.Window.End = utc(int64(binary.BigEndian.Uint64(data[n:])))
	} else {
		k.Window.End = k.Window.Start.Add(s.windows.size)
	}
	k.Key, err = s.key.Deserialize(topic, data[:n:n])
	return k, err
}
