package state

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

// A database is a bbolt file that reports damage as [ErrDamaged].
//
// bbolt panics or faults on a bad page, perhaps with its locks held, and any later
// call would wait for those for ever. So callers wait on the locks here instead,
// and after a panic nobody calls bbolt again.
type database struct {
	bolt *bolt.DB
	file *os.File
	// mu is held to write, and shared to read. Readers take turns, under
	// beginMu, to begin and end their transactions.
	mu      sync.RWMutex
	beginMu sync.Mutex
	broken  atomic.Bool
}

func openDatabase(path string) (*database, error) {
	db := new(database)
	err := db.guard(func() (err error) {
		db.bolt, err = bolt.Open(path, 0o600, &bolt.Options{
			Timeout:      time.Millisecond,
			FreelistType: bolt.FreelistMapType,
			OpenFile: func(name string, flag int, perm os.FileMode) (_ *os.File, err error) {
				db.file, err = os.OpenFile(name, flag, perm)
				return db.file, err
			},
		})
		return err
	})
	if err == nil {
		return db, nil
	}
	if db.file != nil {
		_ = db.file.Close() // bbolt has, unless it panicked
	}
	// A refusal by the system, such as too many open files, says nothing about the file.
	_, system := errors.AsType[syscall.Errno](err)
	if system || errors.Is(err, berrors.ErrTimeout) || errors.Is(err, ErrDamaged) {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
}

func (db *database) guard(f func() error) (err error) {
	if db.broken.Load() {
		return ErrDamaged
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			db.broken.Store(true)
			err = fmt.Errorf("%w: %v", ErrDamaged, r)
		}
	}()
	return f()
}

func (db *database) view(f func(*bolt.Tx) error) error {
	db.mu.RLock()
	defer db.mu.RUnlock()
	var tx *bolt.Tx
	db.beginMu.Lock()
	err := db.guard(func() (err error) {
		tx, err = db.bolt.Begin(false)
		return err
	})
	db.beginMu.Unlock()
	if err != nil {
		return err
	}
	err = db.guard(func() error { return f(tx) })
	db.beginMu.Lock()
	defer db.beginMu.Unlock()
	_ = db.guard(tx.Rollback) // fails only after damage, which its finder reports
	return err
}

func (db *database) update(f func(*bolt.Tx) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.guard(func() error { return db.bolt.Update(f) })
}

func (db *database) close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if !db.broken.Load() {
		return db.bolt.Close()
	}
	// Only bbolt could unmap the file, and the mapping keeps its space and its lock.
	// Emptying it frees the one, and a new file in its place has no need of the other.
	_ = db.file.Truncate(0)
	_ = db.file.Close()
	return removeFile(db.file.Name())
}
