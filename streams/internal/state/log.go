package state

import (
	"errors"
	"time"
)

// Rewrite has the next commit log key as it is, present or not, over whatever the
// changelog has.
func (s *Store) Rewrite(key []byte) error {
	value, err := s.Get(key)
	if err == nil {
		s.Put(key, value, time.Time{})
		s.writes[s.writeIndex[string(key)]].forced = true
		s.Mark()
	}
	return err
}

// RewriteRange is Rewrite for each key that the store has in r.
func (s *Store) RewriteRange(r Range) (err error) {
	failure := s.Scan(Owner, r, func(key, _ []byte) bool {
		err = s.Rewrite(key)
		return err == nil
	})
	return errors.Join(failure, err)
}

// Log calls emit for each record that the changelog needs for the uncommitted writes.
//
// Deletions come last. Without transactions a crash may cut a commit short, and an entry
// that has moved to another key, as a session or a timer does, must then be under one
// of the two.
func (s *Store) Log(emit func(Write)) error {
	floor := s.floor
	for _, w := range s.writes {
		if s.isFloor(w.Key) && w.Value != nil {
			floor = max(floor, w.Key)
		}
	}
	for _, w := range s.writes {
		if w.Value != nil && w.Key >= floor {
			emit(w)
		}
	}
	for _, w := range s.writes {
		needed := w.Value == nil && w.Key >= floor
		if w.forced {
			needed = w.Value == nil || w.Key < floor
		} else if needed && w.wasSet { // it may have come and gone since the last commit
			old, err := s.committed([]byte(w.Key))
			if err != nil {
				return err
			}
			needed = old != nil
		}
		if needed {
			emit(Write{Key: w.Key, Timestamp: w.Timestamp})
		}
	}
	if floor == s.floor {
		return nil
	}
	// A broker knows nothing of segments, and its clock nothing of stream time.
	return s.Scan(Committed, Range{To: floor, Bounded: true}, func(key, _ []byte) bool {
		emit(Write{Key: string(key)})
		return true
	})
}

// LargeWrite is a size that no topic's limit is expected to be below.
const LargeWrite = 512

// CheckLarge calls check for each large write since Mark, and returns its first error.
func (s *Store) CheckLarge(check func(key string, value []byte) error) error {
	if !s.large {
		return nil
	}
	for _, u := range s.undo {
		if w := s.writes[u.index]; len(w.Key)+len(w.Value) >= LargeWrite {
			if err := check(w.Key, w.Value); err != nil {
				return err
			}
		}
	}
	return nil
}
