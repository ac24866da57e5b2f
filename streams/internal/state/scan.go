package state

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"
)

// A View is the version of a store that a scan reads.
type View int

const (
	// Committed leaves out the uncommitted writes.
	Committed View = iota
	// Uncommitted has them.
	Uncommitted
	// Owner is Uncommitted for the store's owner, who may write during the scan.
	// The scan leaves out the keys added meanwhile, so that it ends.
	Owner
)

// A Range is the keys from From up to, but without, To. The zero value is all keys.
type Range struct {
	From, To string
	Bounded  bool // To applies
	Reverse  bool
}

// Prefix returns the range of the keys that begin with prefix.
func Prefix(prefix []byte) Range {
	r := Range{From: string(prefix)}
	for i, b := range slices.Backward(prefix) {
		if b < 0xff {
			r.To, r.Bounded = string(append(prefix[:i:i], b+1)), true
			break
		}
	}
	return r
}

func (r Range) contains(key string) bool { return key >= r.From && (!r.Bounded || key < r.To) }

// after returns the part of r that a scan has left once it has passed key.
func (r Range) after(key string) Range {
	if r.Reverse {
		r.To, r.Bounded = key, true
	} else {
		r.From = key + "\x00"
	}
	return r
}

// An index orders the keys that are in memory. Their values stay in the maps.
type index struct {
	// live has the keys with a value in the owner's view. Without the deleted ones,
	// taking the first key again and again costs one seek each time.
	live btree.Set[string]
	// deleted has the committed keys that an uncommitted write deletes.
	deleted btree.Set[string]
}

// buildIndex needs s.mu held.
func (s *Store) buildIndex() {
	if s.index != nil {
		return
	}
	s.index = new(index)
	for _, key := range s.recent.sortedKeys() {
		if s.recent.hasValue(key) {
			s.index.live.Load(key)
		}
	}
	for _, w := range s.writes {
		s.reindex(w.Key)
	}
}

// reindex is told that key may have gained or lost its value.
func (s *Store) reindex(key string) {
	if s.index == nil {
		return
	}
	i, written := s.writeIndex[key]
	if written && s.writes[i].Value != nil || !written && s.recent.hasValue(key) {
		s.index.live.Insert(key)
		return
	}
	s.index.live.Delete(key)
	// A key that stays here needlessly is dropped by the scan, and by the next commit.
	if written && s.recent.hasValue(key) {
		s.index.deleted.Insert(key)
	}
}

// appendKeys appends the first n keys of set that are in r.
func appendKeys(keys []string, set *btree.Set[string], r Range, n int) []string {
	visit := func(key string) bool {
		if !r.contains(key) {
			return r.Reverse && key == r.To // a descent begins at To itself
		}
		keys = append(keys, key)
		n--
		return n > 0
	}
	switch {
	case !r.Reverse:
		set.Ascend(r.From, visit)
	case r.Bounded:
		set.Descend(r.To, visit)
	default:
		set.Reverse(visit)
	}
	return keys
}

// maxPage is the most keys that a scan reads under one lock. Its pages start
// small, since many scans want one entry.
const maxPage = 512

// Scan calls yield for each entry of r in the byte order of the keys, until it
// returns false. No lock is held meanwhile, so the scan is not a snapshot: it sees
// every key that exists throughout, once. yield must not change the value.
func (s *Store) Scan(view View, r Range, yield func(key, value []byte) bool) error {
	before := 0
	if view == Owner {
		before = len(s.writes)
	}
	var p page
	for n := 2; ; n = min(4*n, maxPage) {
		if err := s.fill(&p, view, r, n); err != nil {
			return err
		}
		onDisk := p.onDisk
		for _, key := range p.keys {
			var known []byte
			if len(onDisk) > 0 && onDisk[0].key == key {
				known, onDisk = onDisk[0].value, onDisk[1:]
			}
			k := []byte(key)
			v, err := s.read(k, view != Committed, known, p.version)
			if err == nil && view == Owner && len(s.writes) > before && s.writeIndex[key] >= before {
				v, err = s.unlessNew(k, v)
			}
			if err != nil || v != nil && !yield(k, v) {
				return err
			}
		}
		if len(p.keys) < n {
			return nil
		}
		r = r.after(p.keys[n-1])
	}
}

// unlessNew returns value if key has a committed value too, and otherwise nil.
func (s *Store) unlessNew(key, value []byte) ([]byte, error) {
	if old, err := s.committed(key); old == nil {
		return nil, err
	}
	return value, nil
}

// A page is the next keys of a scan that may have a value.
type page struct {
	keys []string
	// onDisk is what the disk had at version, in the same order.
	onDisk  []entry
	version uint64
}

// fill makes p the first n keys of r.
func (s *Store) fill(p *page, view View, r Range, n int) (err error) {
	s.mu.RLock()
	for s.readable() && s.index == nil {
		s.mu.RUnlock()
		s.mu.Lock()
		s.buildIndex()
		s.mu.Unlock()
		s.mu.RLock()
	}
	defer s.mu.RUnlock()
	if !s.readable() {
		return ErrUnavailable
	}
	r.From = max(r.From, s.floor)
	keys := appendKeys(p.keys[:0], &s.index.live, r, n)
	sorted := len(keys)
	if view == Committed {
		keys = appendKeys(keys, &s.index.deleted, r, n)
	}
	if s.disk != nil {
		p.onDisk, err = s.disk.entries(p.onDisk[:0], r, n)
		for _, e := range p.onDisk {
			keys = append(keys, e.key)
		}
	}
	if len(keys) > sorted {
		slices.Sort(keys)
		keys = slices.Compact(keys)
		if r.Reverse {
			slices.Reverse(keys)
		}
	}
	p.keys, p.version = keys[:min(len(keys), n)], s.version
	return err
}

// First returns the first entry of r, or a nil value.
func (s *Store) First(view View, r Range) (key, value []byte, err error) {
	err = s.Scan(view, r, func(k, v []byte) bool {
		key, value = k, v
		return false
	})
	return key, value, err
}

// ScanMerged is like Scan over several stores at once.
func ScanMerged(stores []*Store, view View, r Range, yield func(key, value []byte) bool) (err error) {
	type source struct {
		key, value []byte
		next       func() (key, value []byte, ok bool)
	}
	// sources is sorted by their first entries.
	var sources []source
	advance := func(s source) {
		var ok bool
		if s.key, s.value, ok = s.next(); !ok {
			return
		}
		i, _ := slices.BinarySearchFunc(sources, s, func(x, y source) int {
			if r.Reverse {
				x, y = y, x
			}
			return bytes.Compare(x.key, y.key)
		})
		sources = slices.Insert(sources, i, s)
	}
	for _, s := range stores {
		next, stop := iter.Pull2(func(yield func(key, value []byte) bool) { err = cmp.Or(s.Scan(view, r, yield), err) })
		defer stop()
		advance(source{next: next})
	}
	for err == nil && len(sources) > 0 && yield(sources[0].key, sources[0].value) {
		first := sources[0]
		sources = slices.Delete(sources, 0, 1)
		advance(first)
	}
	return err
}
