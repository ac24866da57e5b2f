package streams

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kpress-go/kpress/streams/internal/state"
)

// An Instance holds parts of stores. It is an [*App] or a [*TestDriver].
type Instance interface {
	localStore(name string) (localStore, error)
	globals() (map[string]boundGlobal, error)
}

// A localStore is what an instance has of a store at one moment.
type localStore struct {
	*boundStore
	// parts has an entry for each partition, which is nil unless it can be read here.
	parts []*state.Store
	// loading means that a part is assigned here and cannot be read yet.
	loading bool
	// uncommitted lets readers see writes that may yet be rolled back.
	uncommitted bool
}

func (l localStore) view() state.View {
	if l.uncommitted {
		return state.Uncommitted
	}
	return state.Committed
}

// localPart returns what in has of a store, and the store's serdes.
func localPart[K, V any](in Instance, store AnyStore) (localStore, *serdes[K, V], error) {
	local, err := in.localStore(store.spec().Name)
	if err != nil {
		return local, nil, err
	}
	typed, ok := local.serdes.(*serdes[K, V])
	if !ok || local.Definition != store.spec().Definition {
		return local, nil, fmt.Errorf("%w: %q has other types in this topology", ErrUnknownStore, local.Name)
	}
	if len(local.parts) == 0 {
		return local, nil, fmt.Errorf("%w: %v is not assigned yet", ErrNotAvailable, store)
	}
	return local, typed, nil
}

// partFor returns the part that has key.
func (l localStore) partFor(key any) (*state.Store, error) {
	p, err := l.placeKey(key, int32(len(l.parts)))
	if err != nil {
		return nil, err
	}
	if l.parts[p] == nil {
		return nil, fmt.Errorf("%w: partition %d of %v", ErrNotAvailable, p, l.owner)
	}
	return l.parts[p], nil
}

// allParts returns the parts that are assigned here, unless one is being restored.
func (l localStore) allParts() ([]*state.Store, error) {
	if l.loading {
		return nil, l.queryError(state.ErrUnavailable)
	}
	return slices.DeleteFunc(l.parts, func(part *state.Store) bool { return part == nil }), nil
}

// Query returns the value of key from an active or standby task of this instance.
// A standby may lag. Under [ExactlyOnce] only committed values are seen.
//
// It fails with [ErrNotAvailable] if the key's partition is elsewhere or is being
// restored; [App.AllMetadataForKey] tells where to ask.
func (s *Store[K, V]) Query(in Instance, key K) (value V, found bool, err error) {
	local, serdes, err := localPart[K, V](in, s)
	if err != nil {
		return value, false, err
	}
	part, err := local.partFor(key)
	if err != nil {
		return value, false, err
	}
	data, err := serdes.encodeKey(key)
	if err == nil {
		data, err = part.Read(data, local.uncommitted)
	}
	if err == nil {
		value, found, err = serdes.decodeStored(data)
	}
	return value, found, local.queryError(err)
}

// QueryRange calls f for each entry in this instance's active and standby tasks,
// partition by partition, until it returns false. It is not a snapshot. It fails
// with [ErrNotAvailable] rather than leave out a task that is being restored.
func (s *Store[K, V]) QueryRange(in Instance, f func(K, V) bool) error {
	return s.query(in, KeyRange[K]{}, f, scanInTurn)
}

// QueryScan is like [Store.QueryRange] for a range of keys. The entries of all the
// instance's partitions come in one order.
func (s *Store[K, V]) QueryScan(in Instance, keys KeyRange[K], f func(K, V) bool) error {
	return s.query(in, keys, f, state.ScanMerged)
}

func (s *Store[K, V]) query(in Instance, keys KeyRange[K], f func(K, V) bool,
	scan func([]*state.Store, state.View, state.Range, func(key, value []byte) bool) error,
) error {
	local, serdes, err := localPart[K, V](in, s)
	if err != nil {
		return err
	}
	parts, err := local.allParts()
	if err != nil {
		return err
	}
	r, err := serdes.encodeRange(keys)
	if err == nil {
		failure := scan(parts, local.view(), r, serdes.visit(f, &err))
		err = errors.Join(failure, err)
	}
	return local.queryError(err)
}

func scanInTurn(parts []*state.Store, view state.View, r state.Range, yield func(key, value []byte) bool) error {
	more := true
	for _, part := range parts {
		err := part.Scan(view, r, func(key, value []byte) bool {
			more = yield(key, value)
			return more
		})
		if err != nil || !more {
			return err
		}
	}
	return nil
}

func (l localStore) queryError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, state.ErrUnavailable), errors.Is(err, state.ErrDamaged):
		return fmt.Errorf("%w: %v: %w", ErrNotAvailable, l.owner, err)
	default:
		return fmt.Errorf("streams: %v: %w", l.owner, err)
	}
}
