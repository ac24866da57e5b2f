package streams

import (
	"bytes"
	"fmt"
	"reflect"
	"time"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// A Store describes a key-value store. Each task that uses it has its own part,
// backed by one partition of the compacted topic <application.id>-<name>-changelog.
//
// A processor reads and writes its task's part with Get, Put, Delete, Range and Scan.
// Other code reads with [Store.Query], [Store.QueryRange] and [Store.QueryScan].
type Store[K, V any] struct{ storeBase[K, V] }

// AnyStore is a [Store], [WindowStore], [JoinStore] or [Timers] of any types.
type AnyStore interface {
	fmt.Stringer
	spec() *graph.Store
	// bind returns the store's serdes for an application.
	bind(b *builder, changelog string) storeSerdes
}

// A storeBase is what all kinds of store have in common.
type storeBase[K, V any] struct {
	graph graph.Store
	key   serde.Serde[K]
	value serde.Serde[V]
}

// Name returns the store's name.
func (s *storeBase[K, V]) Name() string { return s.graph.Name }

// String describes the store as errors do.
func (s *storeBase[K, V]) String() string { return s.graph.String() }

func (s *storeBase[K, V]) spec() *graph.Store { return &s.graph }

func (s *storeBase[K, V]) bind(b *builder, changelog string) storeSerdes {
	return resolve(b, s.String(), changelog, s.key, s.value)
}

// storeSerdes is a *serdes of any types.
type storeSerdes interface {
	// encodeAnyKey uses instead, if that is a serde of the same type of key.
	encodeAnyKey(instead any, topic string, key any) ([]byte, error)
}

// MemoryStore describes a store that is rebuilt from its changelog at each start.
func MemoryStore[K, V any](name string, key serde.Serde[K], value serde.Serde[V]) *Store[K, V] {
	return &Store[K, V]{storeBase[K, V]{graph.Store{Name: name}, key, value}}
}

// DiskStore describes a store that is kept under state.dir, so that it may outgrow
// memory and a restart replays only the end of its changelog. A serialized key may
// have up to 32,767 bytes.
func DiskStore[K, V any](name string, key serde.Serde[K], value serde.Serde[V]) *Store[K, V] {
	return &Store[K, V]{storeBase[K, V]{graph.Store{Name: name, OnDisk: true}, key, value}}
}

func (s *serdes[K, V]) encodeAnyKey(instead any, topic string, key any) ([]byte, error) {
	k, ok := key.(K)
	if !ok {
		return nil, fmt.Errorf("the key is a %T, want a %v", key, reflect.TypeFor[K]())
	}
	if other, ok := instead.(serde.Serde[K]); ok {
		return other.Serialize(topic, k)
	}
	return s.key.Serialize(topic, k)
}

// A storePart is one task's part of a store.
type storePart struct {
	*boundStore
	data *state.Store
}

// typedPart is a storePart with its serdes.
type typedPart[K, V any] struct {
	*serdes[K, V]
	part storePart
	ctx  *Context
}

func (s *Store[K, V]) in(ctx *Context) (typedPart[K, V], error) {
	part, err := ctx.part(s)
	if err != nil {
		return typedPart[K, V]{}, err
	}
	return typedPart[K, V]{part.serdes.(*serdes[K, V]), part, ctx}, nil
}

func (p typedPart[K, V]) get(key []byte) (value V, found bool, err error) {
	if key == nil {
		return value, false, nil
	}
	data, err := p.part.data.Get(key)
	if err != nil {
		p.ctx.task.StoreFailed(err)
		return value, false, err
	}
	return p.decodeStored(data)
}

// decodeStored copies data first: the value may share its memory, and be changed.
func (s *serdes[K, V]) decodeStored(data []byte) (value V, found bool, err error) {
	if data == nil {
		return value, false, nil
	}
	value, err = s.decodeValue(bytes.Clone(data))
	return value, err == nil, err
}

func (p typedPart[K, V]) put(key []byte, value V, timestamp time.Time) error {
	data, err := p.encodeValue(value)
	if err != nil {
		return err
	}
	return p.part.write(key, bytes.Clone(data), timestamp)
}

func (p storePart) write(key, value []byte, timestamp time.Time) error {
	err := p.checkKey(key, 0)
	if err == nil {
		p.data.Put(key, value, timestamp)
	}
	return err
}

// checkKey checks a key that is stored with overhead more bytes.
func (s *boundStore) checkKey(key []byte, overhead int) error {
	switch limit := state.MaxKeySize - overhead; {
	case key == nil:
		return fmt.Errorf("%v cannot hold a null key", s.owner)
	case s.OnDisk && len(key) > limit:
		return fmt.Errorf("%v cannot hold a key of %d bytes; the limit is %d", s.owner, len(key), limit)
	}
	return nil
}

// locate returns the task's part and the serialized key.
func (s *Store[K, V]) locate(ctx *Context, key K) (typedPart[K, V], []byte, error) {
	part, err := s.in(ctx)
	if err != nil {
		return part, nil, err
	}
	data, err := part.encodeKey(key)
	return part, data, err
}

// Get returns the value of key, with the task's uncommitted writes.
func (s *Store[K, V]) Get(ctx *Context, key K) (value V, found bool, err error) {
	part, k, err := s.locate(ctx, key)
	if err != nil {
		return value, false, err
	}
	return part.get(k)
}

// Put sets the value of key. A value that serializes to null deletes it.
func (s *Store[K, V]) Put(ctx *Context, key K, value V) error {
	part, k, err := s.locate(ctx, key)
	if err != nil {
		return err
	}
	return part.put(k, value, ctx.task.Record().Timestamp)
}

// Delete removes key.
func (s *Store[K, V]) Delete(ctx *Context, key K) error {
	part, k, err := s.locate(ctx, key)
	if err != nil {
		return err
	}
	return part.part.write(k, nil, ctx.task.Record().Timestamp)
}

// Range is [Store.Scan] over all keys.
func (s *Store[K, V]) Range(ctx *Context, f func(K, V) bool) error {
	return s.Scan(ctx, KeyRange[K]{}, f)
}

// A KeyRange chooses keys of a store, by the byte order of their serialized forms. The
// zero value is all keys.
//
// Strings and bytes sort as Go sorts them. Of the integers and floats of package serde,
// the negative ones sort after the others, and negative floats in reverse.
type KeyRange[K any] struct {
	// From is the first key, and To the one after the last. Nil is no limit.
	From, To *K
	// Prefix keeps only the keys whose serialized forms begin with it.
	Prefix []byte
	// Reverse begins at the last key.
	Reverse bool
}

func (s *serdes[K, V]) encodeRange(keys KeyRange[K]) (state.Range, error) {
	r := state.Prefix(keys.Prefix)
	r.Reverse = keys.Reverse
	if keys.From != nil {
		from, err := s.encodeKey(*keys.From)
		if err != nil {
			return r, err
		}
		r.From = max(r.From, string(from))
	}
	if keys.To != nil {
		to, err := s.encodeKey(*keys.To)
		if err != nil {
			return r, err
		}
		if !r.Bounded || string(to) < r.To {
			r.To, r.Bounded = string(to), true
		}
	}
	return r, nil
}

// Scan calls f for each entry of the task's part that is in keys, in order, until it
// returns false. Reaching the first entry costs one search. f may change the store, and
// is not called for the keys that it adds.
func (s *Store[K, V]) Scan(ctx *Context, keys KeyRange[K], f func(K, V) bool) error {
	part, err := s.in(ctx)
	if err != nil {
		return err
	}
	r, err := part.encodeRange(keys)
	if err != nil {
		return err
	}
	if failure := part.part.data.Scan(state.Owner, r, part.visit(f, &err)); failure != nil {
		ctx.task.StoreFailed(failure)
		return failure
	}
	return err
}

// visit makes f a visitor of stored entries, which stops at the first error of a serde.
func (s *serdes[K, V]) visit(f func(K, V) bool, err *error) func(key, value []byte) bool {
	return func(k, v []byte) bool {
		var key K
		var value V
		if key, *err = s.decodeKey(k); *err == nil {
			value, _, *err = s.decodeStored(v)
		}
		return *err == nil && f(key, value)
	}
}
