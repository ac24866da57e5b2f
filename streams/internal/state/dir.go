package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/uuid"
	bolt "go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"
)

// ErrLocked reports a directory that another instance holds.
var ErrLocked = errors.New("another instance is using it")

// A Dir is an application's state directory, locked against other instances.
type Dir struct {
	Path string
	// ProcessID outlives a restart, so that the new process fences the
	// transactions of the old one at once.
	ProcessID string
	lock      *bolt.DB
}

// Lock creates and locks the directory at path.
func Lock(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	// The lock is an empty database, since bbolt locks files on every system.
	lockPath := filepath.Join(path, "lock")
	open := func() (lock *bolt.DB, err error) {
		err = new(disk).guard(func() error {
			lock, err = openBolt(lockPath)
			return err
		})
		return lock, err
	}
	lock, err := open()
	if errors.Is(err, berrors.ErrTimeout) {
		return nil, ErrLocked
	}
	// bbolt reads the file only once it has the lock, so nobody holds a damaged one.
	if err != nil && !errors.Is(err, os.ErrPermission) && os.Remove(lockPath) == nil {
		lock, err = open()
	}
	if err != nil {
		return nil, err
	}
	d := &Dir{Path: path, lock: lock}
	if d.ProcessID, err = processID(filepath.Join(path, "process-id")); err != nil {
		return nil, errors.Join(err, d.Unlock())
	}
	return d, nil
}

func processID(path string) (string, error) {
	text, _ := os.ReadFile(path)
	if id, err := uuid.ParseBytes(text); err == nil {
		return id.String(), nil
	}
	id := uuid.NewString()
	if err := os.WriteFile(path, []byte(id), 0o600); err != nil {
		return "", fmt.Errorf("saving the process id: %w", err)
	}
	return id, nil
}

// Unlock releases the directory.
func (d *Dir) Unlock() error { return d.lock.Close() }
