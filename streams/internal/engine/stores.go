package engine

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/group"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// A store is one task's part of a store.
type store struct {
	*state.Store
	spec *graph.PlannedStore
	// seen is how far the task has examined its changelog, if that is past the
	// checkpoint: the uncommitted writes make up for the records between.
	seen int64
}

func (s *store) rollback() {
	s.Rollback()
	s.seen = 0
}

func (r *runner) path() string { return filepath.Join(r.dir.Path, r.id.String()) }

func (r *runner) openStores() error {
	for _, part := range r.stores {
		part.rollback()
		if part.Damaged() {
			if err := r.wipe(part, "it is damaged"); err != nil {
				return err
			}
		}
	}
	if r.stores != nil {
		return nil
	}
	for _, spec := range r.sub.Stores {
		part := &store{Store: task.MemoryStore(spec), spec: spec}
		if part.spec.OnDisk {
			var damage, err error
			if part.Store, damage, err = state.Open(filepath.Join(r.path(), part.spec.Name+".db")); err != nil {
				r.closeStores()
				return admin.Fatal(fmt.Errorf("opening %v: %w", part.spec, err))
			}
			if damage != nil {
				r.logRebuild(part, damage.Error())
			}
		}
		part.SetExpiring(spec.Retention > 0)
		r.stores = append(r.stores, part)
	}
	r.hasState.Store(true)
	return nil
}

func (r *runner) logRebuild(part *store, why string) {
	r.cfg.Logger.Warn("streams: rebuilding a store from its changelog", "task", r.id.String(), "store", part.spec.Name, "reason", why)
}

func (r *runner) wipe(part *store, why string) error {
	r.logRebuild(part, why)
	r.current.Store(false)
	return admin.Fatal(part.Wipe())
}

func (r *runner) closeStores() {
	if r.stores == nil {
		return
	}
	onDisk := false
	for _, part := range r.stores {
		onDisk = onDisk || part.spec.OnDisk
		if err := part.Close(); err != nil {
			r.cfg.Logger.Warn("streams: closing a store", "task", r.id.String(), "store", part.spec.Name, "error", err)
		}
	}
	r.stores = nil
	r.setServing(group.Unassigned)
	r.current.Store(false)
	r.hasState.Store(onDisk)
}

// storeError makes any failure of a disk fatal, except damage, which a rebuild mends.
func storeError(part *store, err error) error {
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("%v: %w", part.spec, err); errors.Is(err, state.ErrDamaged) {
		return err
	}
	return admin.Fatal(err)
}
