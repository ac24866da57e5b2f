// Package state holds one partition of an ordered key-value store.
//
// The changelog is the truth and a store is a copy of a prefix of it, so a store
// keeps a task's writes apart until Kafka has accepted them, and is free to lose
// its most recent commits in a crash.
package state

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/btree"
)

var (
	// ErrDamaged reports that a store's file cannot be trusted. [Store.Wipe] mends it.
	ErrDamaged = errors.New("the store's file is damaged")
	// ErrUnavailable reports a read of a store that is closed or is being loaded.
	ErrUnavailable = errors.New("the store is closed or loading")
)

// MaxKeySize is the longest key of a store on disk, set by bbolt.
const MaxKeySize = 32767

// entryOverhead estimates what an entry costs in memory beside its bytes.
const entryOverhead = 80

// A Checkpoint says which prefix of which changelog a store holds.
type Checkpoint struct {
	TopicID [16]byte
	// Offset is that of the first record that the store lacks.
	Offset int64
	// Current is when the store last held the whole changelog, or was empty.
	Current time.Time
	// Epoch is the highest of the owners that have written that prefix, or 0.
	Epoch int64
}

// A Write is the latest uncommitted value of a key. A nil value deletes.
type Write struct {
	Key       string
	Value     []byte
	Timestamp time.Time
	// wasSet means that an earlier write had a value. forced is for [Store.Rewrite].
	wasSet, forced bool
}

type undo struct {
	index   int
	was     Write
	created bool
}

// A Store has one owner at a time, who alone may call its methods, except that
// anyone may call [Store.Read] and [Store.Scan].
type Store struct {
	mu sync.RWMutex // held to change what Read and Scan see

	writes     []Write
	writeIndex map[string]int
	writeBytes int
	undo       []undo
	// large means that there is a large write in undo.
	large bool
	// lastRead is the write that Get last found, and the one that Put most likely wants.
	lastRead int

	// recent is the committed state that may not be on disk: in memory, all of it.
	recent      entryMap
	recentBytes int
	changes     int // to recent, since the last save
	disk        *disk
	closed      bool
	checkpoint  Checkpoint
	earlier     *Checkpoint // to be saved in its place, or nil

	// version changes whenever recent is emptied, which outdates what was read from disk.
	version uint64
	// index is nil until a scan needs it, so a store that is never scanned pays nothing.
	index *index
	// expiring means that the store has segments, and floor is the key below which
	// they have been dropped.
	expiring bool
	floor    string
	// awaitsEntry is set in a partial rebuild, until the first entry comes.
	awaitsEntry bool
}

// InMemory returns an empty store.
func InMemory() *Store {
	return &Store{writeIndex: map[string]int{}, recent: entryMap{hash: map[string][]byte{}}}
}

// InMemoryQueue is InMemory for keys that mostly come and go in their order, as timers do.
func InMemoryQueue() *Store {
	return &Store{writeIndex: map[string]int{}, recent: entryMap{tree: new(btree.Map[string, []byte])}}
}

// Open returns the store in the file at path, after checking all of it. A
// damaged file is replaced by an empty one, and damage says why. After any other
// failure the file is left as it was.
func Open(path string) (s *Store, damage, err error) {
	s = InMemory()
	s.disk = &disk{path: path, memoryLimit: defaultMemoryLimit}
	s.checkpoint, err = s.disk.open()
	if errors.Is(err, ErrDamaged) || errors.Is(err, errUnusable) {
		damage, err = err, s.Wipe()
	}
	if err != nil {
		return nil, nil, errors.Join(err, s.disk.close())
	}
	return s, damage, nil
}

// Checkpoint returns the position of the committed state.
func (s *Store) Checkpoint() Checkpoint { return s.checkpoint }

// SaveCheckpointAs has the file name an earlier checkpoint than the store's, so that what
// follows it is replayed again. That ends with the next commit, or with a call with nil.
func (s *Store) SaveCheckpointAs(earlier *Checkpoint) { s.earlier = earlier }

// Get returns the owner's view of key, or nil. The caller must not change it.
func (s *Store) Get(key []byte) ([]byte, error) {
	if i, ok := s.writeIndex[string(key)]; ok {
		s.lastRead = i
		return s.writes[i].Value, nil
	}
	return s.committed(key)
}

func (s *Store) committed(key []byte) ([]byte, error) {
	if v, ok := s.recent.getBytes(key); ok || s.disk == nil || string(key) < s.floor {
		return v, nil
	}
	return s.disk.get(key)
}

// Put records an uncommitted write and keeps value.
func (s *Store) Put(key, value []byte, timestamp time.Time) {
	s.mu.Lock()
	i, ok := s.lastRead, true
	if i >= len(s.writes) || s.writes[i].Key != string(key) {
		i, ok = s.writeIndex[string(key)]
	}
	if !ok {
		i = len(s.writes)
		s.writes = append(s.writes, Write{Key: string(key)})
		s.writeIndex[s.writes[i].Key] = i
		s.writeBytes += len(key) + entryOverhead
	}
	w := &s.writes[i]
	s.undo = append(s.undo, undo{i, *w, !ok})
	s.writeBytes += len(value) - len(w.Value)
	appeared := (w.Value == nil) != (value == nil)
	w.Value, w.Timestamp, w.wasSet = value, timestamp, w.wasSet || value != nil
	s.large = s.large || len(key)+len(value) >= LargeWrite
	if !ok || appeared {
		s.reindex(w.Key)
	}
	s.mu.Unlock()
}

// Mark sets the point to which Undo returns.
func (s *Store) Mark() { s.undo, s.large = s.undo[:0], false }

// Undo drops the writes since Mark.
func (s *Store) Undo() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range slices.Backward(s.undo) {
		s.writeBytes += len(u.was.Value) - len(s.writes[u.index].Value)
		s.writes[u.index] = u.was
		if u.created {
			delete(s.writeIndex, u.was.Key)
			s.writes = s.writes[:u.index]
			s.writeBytes -= len(u.was.Key) + entryOverhead
		}
		s.reindex(u.was.Key)
	}
	s.Mark()
}

// Writes returns the uncommitted writes, valid until the next change.
func (s *Store) Writes() []Write { return s.writes }

// WriteBytes estimates the memory that the uncommitted writes take.
func (s *Store) WriteBytes() int { return s.writeBytes }

// Rollback drops the uncommitted writes.
func (s *Store) Rollback() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.writeIndex)
	for _, w := range s.writes {
		s.reindex(w.Key)
	}
	s.dropWrites()
}

// mostIdleWrites bounds the room for writes that a store keeps between commits. Each store
// of a thread may fill the cache in its turn, and must not keep that much.
const mostIdleWrites = 16 << 10

func (s *Store) dropWrites() {
	if cap(s.writes) > mostIdleWrites {
		s.writes, s.writeIndex = nil, map[string]int{}
	}
	clear(s.writeIndex)
	clear(s.writes)
	s.writes, s.writeBytes, s.undo = s.writes[:0], 0, nil
}

// Commit makes the uncommitted writes part of the state at cp.
func (s *Store) Commit(cp Checkpoint) error {
	s.mu.Lock()
	for _, w := range s.writes {
		s.set(w.Key, w.Value)
	}
	s.dropWrites()
	if s.index != nil {
		s.index.deleted.Clear()
	}
	s.dropExpired()
	s.mu.Unlock()
	s.earlier = nil
	return s.Advance(cp, true)
}

// Replay applies a committed record of the changelog. It copies key and value.
func (s *Store) Replay(key, value []byte) {
	s.mu.Lock()
	k := string(key)
	s.set(k, slices.Clone(value))
	s.reindex(k)
	if s.awaitsEntry {
		s.noteReplayed(k, value)
	}
	if s.isFloor(k) {
		s.dropExpired()
	}
	s.mu.Unlock()
}

func (s *Store) set(key string, value []byte) {
	if key < s.floor || value == nil && s.disk == nil {
		s.forget(key)
		return
	}
	if s.isFloor(key) && value != nil {
		s.floor = key
	}
	old, ok := s.recent.set(key, value)
	if !ok {
		s.recentBytes += len(key) + entryOverhead
	}
	s.recentBytes += len(value) - len(old)
	s.changes++
}

func (s *Store) forget(key string) {
	if old, ok := s.recent.delete(key); ok {
		s.recentBytes -= len(key) + len(old) + entryOverhead
	}
}

// Advance moves the checkpoint past the records replayed. Unless settled, many
// more are to come, and the store may stay unreadable until a call that is.
func (s *Store) Advance(cp Checkpoint, settled bool) error {
	s.checkpoint = cp
	switch d := s.disk; {
	case d == nil:
		return nil
	case !settled && s.recentBytes >= d.memoryLimit:
		s.mu.Lock()
		defer s.mu.Unlock()
		if err := d.spill(s.recent.hash); err != nil {
			return err
		}
		s.dropRecent()
		return nil
	case settled && (s.recentBytes >= d.memoryLimit || len(d.runs) > 0 || time.Since(d.saved) >= saveInterval):
		return s.save()
	default:
		return nil
	}
}

// save writes the committed state to disk. Readers go on meanwhile, since
// recent hides the keys that change.
func (s *Store) save() error {
	if err := s.disk.save(s.recent.hash, s.floor, *cmp.Or(s.earlier, &s.checkpoint)); err != nil {
		return err
	}
	// Keys that change again and again would only be read back from the disk. They stay
	// for as long as their changes outnumber the entries that each save goes through.
	if s.changes > len(s.recent.hash) && s.recentBytes < s.disk.memoryLimit && len(s.disk.runs) == 0 {
		s.changes = 0
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropRecent()
	s.disk.dropRuns()
	return nil
}

func (s *Store) dropRecent() {
	s.recent.clear()
	s.recentBytes, s.changes, s.index = 0, 0, nil
	s.version++
}

// Wipe empties the store.
func (s *Store) Wipe() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropWrites()
	s.dropRecent()
	s.checkpoint, s.earlier, s.floor, s.awaitsEntry = Checkpoint{}, nil, "", false
	if s.disk == nil {
		return nil
	}
	err := s.disk.recreate()
	s.closed = err != nil
	return err
}

// Close saves the committed state.
func (s *Store) Close() error {
	if s.closed {
		return nil
	}
	var err error
	if s.disk != nil {
		err = s.save()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed, s.recent, s.index = true, entryMap{}, nil
	if s.disk != nil {
		err = errors.Join(err, s.disk.close())
	}
	return err
}

// Damaged reports whether any read or write has met damage.
func (s *Store) Damaged() bool { return s.disk != nil && s.disk.damaged.Load() }

func (s *Store) readable() bool { return !s.closed && (s.disk == nil || len(s.disk.runs) == 0) }

// Read returns the value of key, or nil. The caller must not change it.
func (s *Store) Read(key []byte, uncommitted bool) ([]byte, error) {
	return s.read(key, uncommitted, nil, 0)
}

// read is Read, given what the disk had for key at version, or nil if that is not known.
func (s *Store) read(key []byte, uncommitted bool, onDisk []byte, version uint64) ([]byte, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if !s.readable() {
		return nil, ErrUnavailable
	}
	if i, ok := s.writeIndex[string(key)]; ok && uncommitted {
		return s.writes[i].Value, nil
	}
	if onDisk != nil && version == s.version {
		if _, newer := s.recent.getBytes(key); !newer {
			return onDisk, nil
		}
	}
	return s.committed(key)
}
