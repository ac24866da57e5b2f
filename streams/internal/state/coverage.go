package state

import (
	"math"
	"time"
)

// Earlier releases let the changelog of a segmented store lose its oldest records. One
// key, above the note, tells what is known of such a loss. Its value is a kind and a number:
//
//	'w' offset    the changelog is whole while it starts no later than that offset
//	'r' segment   the store was rebuilt from what was left, whose first entry lay in that segment
//
// The second is never logged.
const (
	coverageKey = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"

	whole   = 'w'
	rebuilt = 'r'
)

// A Coverage is what a store knows of the records that its changelog has lost.
type Coverage struct {
	// Whole means that the changelog lacks nothing that counts.
	Whole bool
	// Rebuilt means that the store lacks those records too. They were written before an
	// entry of FirstSegment, which is math.MaxInt64 if no entry was left.
	Rebuilt      bool
	FirstSegment int64
}

func coverageValue(kind byte, n int64) []byte { return AppendTime([]byte{kind}, n) }

// Coverage returns that of a changelog which starts at the given offset.
func (s *Store) Coverage(start int64) (Coverage, error) {
	value, err := s.Get([]byte(coverageKey))
	if len(value) != 1+TimeSize {
		return Coverage{}, err
	}
	n := Time(value[1:])
	return Coverage{Whole: value[0] == whole && start <= n, Rebuilt: value[0] == rebuilt, FirstSegment: n}, nil
}

// SetWhole has the next commit log, after the writes so far, that the changelog lacks
// nothing from before offset.
func (s *Store) SetWhole(offset int64) {
	s.Put([]byte(coverageKey), coverageValue(whole, offset), time.Time{})
	s.Mark()
}

// BeginPartialRebuild tells an empty store that its changelog has lost its first records.
func (s *Store) BeginPartialRebuild() {
	s.Replay([]byte(coverageKey), coverageValue(rebuilt, math.MaxInt64))
	s.awaitsEntry = true
}

// noteReplayed keeps the coverage of a partial rebuild. It needs s.mu held.
func (s *Store) noteReplayed(key string, value []byte) {
	switch {
	case key == coverageKey:
		s.awaitsEntry = false
	case len(key) > TimeSize && key < string(NoteKey) && value != nil:
		s.set(coverageKey, coverageValue(rebuilt, Time([]byte(key))))
		s.awaitsEntry = false
	}
}

// IsOutdatedCoverage reports a record that called its changelog whole, which has lost more since.
func IsOutdatedCoverage(key, value []byte, start int64) bool {
	return string(key) == coverageKey && len(value) == 1+TimeSize && Time(value[1:]) < start
}
