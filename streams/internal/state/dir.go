package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"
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
	lock      *database
}

// Lock creates and locks the directory at path.
func Lock(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	// The lock is an empty database, since bbolt locks files on every system.
	lockPath := filepath.Join(path, "lock")
	lock, err := openDatabase(lockPath)
	// bbolt reads the file only once it has the lock, so nobody holds a damaged one.
	if errors.Is(err, ErrDamaged) && os.Remove(lockPath) == nil {
		lock, err = openDatabase(lockPath)
	}
	if errors.Is(err, berrors.ErrTimeout) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, err
	}
	d := &Dir{Path: path, lock: lock}
	if d.ProcessID, err = d.readProcessID(); err != nil {
		return nil, errors.Join(err, d.Unlock())
	}
	return d, nil
}

func (d *Dir) processIDPath() string { return filepath.Join(d.Path, "process-id") }

func (d *Dir) readProcessID() (string, error) {
	text, err := os.ReadFile(d.processIDPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if id, err := uuid.ParseBytes(text); err == nil {
		return id.String(), nil
	}
	id := uuid.NewString()
	return id, d.SaveProcessID(id)
}

// SaveProcessID sets the id that the next [Lock] finds.
func (d *Dir) SaveProcessID(id string) error {
	if err := os.WriteFile(d.processIDPath(), []byte(id), 0o600); err != nil {
		return fmt.Errorf("saving the process id: %w", err)
	}
	return nil
}

// Unlock releases the directory.
func (d *Dir) Unlock() error { return d.lock.close() }
