package streams

import (
	"bytes"
	"errors"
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
// A processor reads and writes its task's part with Get, Put, Delete and Range.
// Other code reads with [Store.Query] and [Store.QueryRange].
type Store[K, V any] struct {
	graph graph.Store
	key   serde.Serde[K]
	value serde.Serde[V]
}

// AnyStore is a [Store] of any types.
type AnyStore interface {
	fmt.Stringer
	spec() *graph.Store
	// bind returns the store's serdes for an application.
	bind(b *builder, changelog string) storeSerdes
}

// storeSerdes is a *serdes of any types.
type storeSerdes interface {
	encodeAnyKey(topic string, key any) ([]byte, error)
}

// MemoryStore describes a store that is rebuilt from its changelog at each start.
func MemoryStore[K, V any](name string, key serde.Serde[K], value serde.Serde[V]) *Store[K, V] {
	return &Store[K, V]{graph.Store{Name: name}, key, value}
}

// DiskStore describes a store that is kept under state.dir, so that it may outgrow
// memory and a restart replays only the end of its changelog. A serialized key may
// have up to 32,767 bytes.
func DiskStore[K, V any](name string, key serde.Serde[K], value serde.Serde[V]) *Store[K, V] {
	return &Store[K, V]{graph.Store{Name: name, OnDisk: true}, key, value}
}

// Name returns the store's name.
func (s *Store[K, V]) Name() string { return s.graph.Name }

// String describes the store as errors do.
func (s *Store[K, V]) String() string { return s.graph.String() }

func (s *Store[K, V]) spec() *graph.Store { return &s.graph }

func (s *Store[K, V]) bind(b *builder, changelog string) storeSerdes {
	return resolve(b, s.String(), changelog, s.key, s.value)
}

func (s *serdes[K, V]) encodeAnyKey(topic string, key any) ([]byte, error) {
	k, ok := key.(K)
	if !ok {
		return nil, fmt.Errorf("the key is a %T, want a %v", key, reflect.TypeFor[K]())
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
	for _, part := range ctx.stores {
		if part.owner == AnyStore(s) {
			return typedPart[K, V]{part.serdes.(*serdes[K, V]), part, ctx}, nil
		}
	}
	return typedPart[K, V]{}, fmt.Errorf("streams: %v was not passed to Process", s)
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
	switch {
	case key == nil:
		return fmt.Errorf("%v cannot hold a null key", p.owner)
	case p.OnDisk && len(key) > state.MaxKeySize:
		return fmt.Errorf("%v cannot hold a key of %d bytes; the limit is %d", p.owner, len(key), state.MaxKeySize)
	}
	p.data.Put(key, value, timestamp)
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

// Range calls f for each entry of the task's part, in the order of the serialized
// keys, until it returns false. f may change the store.
func (s *Store[K, V]) Range(ctx *Context, f func(K, V) bool) error {
	part, err := s.in(ctx)
	if err != nil {
		return err
	}
	_, err = part.scan(part.part.data, true, f)
	if errors.Is(err, state.ErrDamaged) {
		ctx.task.StoreFailed(err)
	}
	return err
}

func (s *serdes[K, V]) scan(part *state.Store, uncommitted bool, f func(K, V) bool) (more bool, err error) {
	more = true
	scanErr := part.Scan(uncommitted, func(k, v []byte) bool {
		var key K
		var value V
		if key, err = s.decodeKey(k); err == nil {
			value, _, err = s.decodeStored(v)
		}
		more = err == nil && f(key, value)
		return more
	})
	return more, errors.Join(scanErr, err)
}
