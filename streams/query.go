package streams

import (
	"errors"
	"fmt"

	"github.com/kpress-go/kpress/internal/partition"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// An Instance holds parts of stores. It is an [*App] or a [*TestDriver].
type Instance interface {
	localStore(name string) (localStore, error)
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

// partitionOf returns the partition, of n, in which the store's input has key.
func (s *boundStore) partitionOf(key any, n int) (int32, error) {
	data, err := s.serdes.encodeAnyKey(s.Sub.Inputs[0].Topic, key)
	if err == nil && data == nil {
		err = errors.New("a null key has no partition")
	}
	if err != nil {
		return 0, fmt.Errorf("streams: %v: %w", s.owner, err)
	}
	return partition.ForKey(data, int32(n)), nil
}

func (s *Store[K, V]) local(in Instance) (localStore, *serdes[K, V], error) {
	local, err := in.localStore(s.Name())
	if err != nil {
		return local, nil, err
	}
	typed, ok := local.serdes.(*serdes[K, V])
	if !ok {
		return local, nil, fmt.Errorf("%w: %q has other types in this topology", ErrUnknownStore, s.Name())
	}
	if len(local.parts) == 0 {
		return local, nil, fmt.Errorf("%w: %v is not assigned yet", ErrNotAvailable, s)
	}
	return local, typed, nil
}

// Query returns the value of key from an active or standby task of this instance.
// A standby may lag. Under [ExactlyOnce] only committed values are seen.
//
// It fails with [ErrNotAvailable] if the key's partition is elsewhere or is being
// restored; [App.AllMetadataForKey] tells where to ask.
func (s *Store[K, V]) Query(in Instance, key K) (value V, found bool, err error) {
	local, serdes, err := s.local(in)
	if err != nil {
		return value, false, err
	}
	p, err := local.partitionOf(key, len(local.parts))
	if err != nil {
		return value, false, err
	}
	if local.parts[p] == nil {
		return value, false, fmt.Errorf("%w: partition %d of %v", ErrNotAvailable, p, s)
	}
	data, err := serdes.encodeKey(key)
	if err == nil {
		data, err = local.parts[p].Read(data, local.uncommitted)
	}
	if err == nil {
		value, found, err = serdes.decodeStored(data)
	}
	return value, found, s.queryError(err)
}

// QueryRange calls f for each entry in this instance's active and standby tasks,
// partition by partition, until it returns false. It is not a snapshot. It fails
// with [ErrNotAvailable] rather than leave out a task that is being restored.
func (s *Store[K, V]) QueryRange(in Instance, f func(K, V) bool) error {
	local, serdes, err := s.local(in)
	if err != nil {
		return err
	}
	if local.loading {
		return s.queryError(state.ErrUnavailable)
	}
	for _, part := range local.parts {
		if part == nil {
			continue
		}
		if more, err := serdes.scan(part, local.uncommitted, f); err != nil || !more {
			return s.queryError(err)
		}
	}
	return nil
}

func (s *Store[K, V]) queryError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, state.ErrUnavailable), errors.Is(err, state.ErrDamaged):
		return fmt.Errorf("%w: %v: %w", ErrNotAvailable, s, err)
	default:
		return fmt.Errorf("streams: %v: %w", s, err)
	}
}
