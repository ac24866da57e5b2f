package state

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"
)

// A store of windows is cut into segments of time. Each key begins with the start
// of its segment, so old segments lie together at the low end, and are dropped
// together. The keys, which the changelog has too, are:
//
//	segment                                  the floor: all lower keys are dropped
//	segment 'k' length group time suffix     an entry, found by its group and time
//	segment 't' time suffix                  an entry, found by its time
//	0xff, nine times                         a note of the owner's, above all segments
//	0xff, ten times                          the changelog's [Coverage]
//
// A time is in the form of [AppendTime], and a length is a uvarint.
const (
	// TimeSize is the length of an encoded time.
	TimeSize = 8

	byGroup = 'k'
	byTime  = 't'
)

// NoteKey is the first key of a segmented store that is in no segment.
var NoteKey = bytes.Repeat([]byte{0xff}, TimeSize+1)

// AppendTime appends Unix milliseconds in a form whose byte order is that of time.
func AppendTime(b []byte, ms int64) []byte {
	return binary.BigEndian.AppendUint64(b, uint64(ms)^1<<63)
}

// Time reads the start of b as AppendTime wrote it.
func Time(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ 1<<63) }

// Floor rounds ms down to a multiple of step, also before 1970.
func Floor(ms, step int64) int64 { return ms - (ms%step+step)%step }

// SetExpiring says whether the store has segments. It must be called before the
// store is restored.
func (s *Store) SetExpiring(expiring bool) { s.expiring = expiring }

func (s *Store) isFloor(key string) bool { return s.expiring && len(key) == TimeSize }

// dropExpired drops the entries below the floor from memory. It needs s.mu held,
// and no uncommitted writes. The next save drops them from the disk.
func (s *Store) dropExpired() {
	if s.floor == "" {
		return
	}
	s.buildIndex()
	for key, ok := s.index.live.Min(); ok && key < s.floor; key, ok = s.index.live.Min() {
		s.index.live.PopMin()
		s.forget(key)
	}
}

// Segments reads and writes a store by the layout above.
type Segments struct {
	*Store
	// Width is that of a segment, in milliseconds.
	Width int64
}

// TimeKey appends the key of an entry that is found by its time.
func (s Segments) TimeKey(b []byte, at int64, suffix []byte) []byte {
	b = append(AppendTime(b, Floor(at, s.Width)), byTime)
	return append(AppendTime(b, at), suffix...)
}

// SplitTimeKey undoes TimeKey.
func SplitTimeKey(key []byte) (at int64, suffix []byte) {
	return Time(key[TimeSize+1:]), key[2*TimeSize+1:]
}

// CutTimeKey is SplitTimeKey for a key that may be of another kind.
func CutTimeKey(key []byte) (at int64, suffix []byte, ok bool) {
	if ok = len(key) > 2*TimeSize && key[TimeSize] == byTime; ok {
		at, suffix = SplitTimeKey(key)
	}
	return at, suffix, ok
}

// GroupKey appends the key of an entry that is found by its group and time.
func (s Segments) GroupKey(b, group []byte, at int64, suffix []byte) []byte {
	return append(AppendTime(groupPrefix(b, Floor(at, s.Width), group), at), suffix...)
}

func groupPrefix(b []byte, segment int64, group []byte) []byte {
	b = append(AppendTime(b, segment), byGroup)
	return append(binary.AppendUvarint(b, uint64(len(group))), group...)
}

// segmented is the range of the keys in segments, from a key on.
func segmented(from []byte) Range {
	return Range{From: string(from), To: string(NoteKey), Bounded: true}
}

// NextByTime returns the first entry that is found by its time and whose key is at
// least from, or a nil value.
func (s Segments) NextByTime(view View, from []byte) (key, value []byte, err error) {
	for {
		key, value, err = s.First(view, segmented(from))
		if value == nil || len(key) > 2*TimeSize && key[TimeSize] == byTime {
			return key, value, err
		}
		if len(key) < TimeSize || len(key) > TimeSize && key[TimeSize] >= byTime {
			from = append(key, 0) // not of this layout
		} else {
			from = append(key[:TimeSize], byTime)
		}
	}
}

// NextSegment returns the first segment at or after from that has an entry.
func (s Segments) NextSegment(view View, from int64) (segment int64, ok bool, err error) {
	err = s.Scan(view, segmented(AppendTime(nil, from)), func(key, _ []byte) bool {
		if ok = len(key) > TimeSize; ok {
			segment = Time(key)
		}
		return !ok
	})
	return segment, ok, err
}

// ScanGroup calls yield for the entries of group whose times are from from to to,
// both included, oldest first, until it returns false.
func (s Segments) ScanGroup(view View, group []byte, from, to int64, yield func(at int64, suffix, value []byte) bool) error {
	for segment, more := Floor(from, s.Width), from <= to; more; {
		prefix := slices.Clip(groupPrefix(nil, segment, group))
		n := len(prefix)
		r := Range{From: string(AppendTime(prefix, from)), To: string(AppendTime(prefix, to+1)), Bounded: true}
		err := s.Scan(view, r, func(key, value []byte) bool {
			more = yield(Time(key[n:]), key[n+TimeSize:], value)
			return more
		})
		if segment += s.Width; err != nil || !more || segment > to {
			return err
		}
		// Skip the empty segments, of which a long range may have very many.
		if to-segment >= 2*s.Width {
			if segment, more, err = s.NextSegment(view, segment); err != nil {
				return err
			}
		}
	}
	return nil
}

// Expire drops the segments before segment, once the write is committed.
func (s Segments) Expire(segment int64) { s.Put(AppendTime(nil, segment), []byte{}, time.Time{}) }
