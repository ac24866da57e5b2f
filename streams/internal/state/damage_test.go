//go:build unix

package state

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
)

// withoutDescriptors runs f while the process can open no more files.
func withoutDescriptors(t *testing.T, f func()) {
	var old syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &old))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: old.Max}))
	var held []*os.File
	for file, err := os.Open(os.DevNull); err == nil; file, err = os.Open(os.DevNull) {
		held = append(held, file)
	}
	f()
	for _, file := range held {
		check(t, file.Close())
	}
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &old))
}

func TestNoDescriptorLeftRemovesNothing(t *testing.T) {
	path, want := filled(t, 10)
	dir, err := Lock(filepath.Dir(path))
	check(t, err)
	var openErr, lockErr error
	withoutDescriptors(t, func() {
		_, _, openErr = Open(path)
		_, lockErr = Lock(dir.Path)
	})
	if !errors.Is(openErr, syscall.EMFILE) || !errors.Is(lockErr, syscall.EMFILE) {
		t.Errorf("got %v and %v, want too many open files", openErr, lockErr)
	}
	if _, err := Lock(dir.Path); !errors.Is(err, ErrLocked) {
		t.Errorf("the first lock no longer holds: %v", err)
	}
	s := open(t, path)
	if got := contents(t, s, false); !maps.Equal(got, want) {
		t.Errorf("%d entries are left of %d", len(got), len(want))
	}
	check(t, errors.Join(s.Close(), dir.Unlock()))
}

// Each page that is in use has its sizes checked, since reading alone would not find them wrong.
func TestDamagedPageSizesAreFound(t *testing.T) {
	path, _ := filled(t, 400)
	s := open(t, path)
	s.Replay([]byte("long"), make([]byte, 3*os.Getpagesize()))
	check(t, s.Close())
	good, err := os.ReadFile(path)
	check(t, err)
	check(t, checkPages(path))

	s = open(t, path)
	tx, err := s.disk.db.bolt.Begin(false)
	check(t, err)
	var used []int
	for id := 2; ; id++ {
		page, err := tx.Page(id)
		if check(t, err); page == nil {
			break
		}
		if page.Type != "free" {
			used, id = append(used, id), id+page.OverflowCount
		}
	}
	check(t, errors.Join(tx.Rollback(), s.disk.close()))
	if len(used) < 6 {
		t.Fatalf("only pages %v are in use", used)
	}

	for _, id := range used {
		for bit := range 32 {
			bad := slices.Clone(good)
			bad[id*os.Getpagesize()+12+bit/8] ^= 1 << (bit % 8)
			check(t, os.WriteFile(path, bad, 0o600))
			if err := checkPages(path); !errors.Is(err, ErrDamaged) {
				t.Fatalf("bit %d of the overflow count of page %d: got %v", bit, id, err)
			}
		}
	}
	s, damage, err := Open(path)
	if check(t, err); damage == nil || len(contents(t, s, false)) != 0 {
		t.Error("the store was not emptied for a rebuild")
	}
	check(t, s.Close())
}

func TestFileEmptiedWhileInUse(t *testing.T) {
	for _, pagesLeft := range []int64{0, 2} {
		for name, use := range map[string]func(*Store) error{
			"read": func(s *Store) error {
				errs := make([]error, 4)
				var readers sync.WaitGroup
				for i := range errs {
					readers.Go(func() { _, errs[i] = s.Read([]byte("key-1"), false) })
				}
				readers.Wait()
				return errors.Join(errs...)
			},
			"save": (*Store).save,
		} {
			t.Run(fmt.Sprint(name, pagesLeft), func(t *testing.T) {
				for _, reopen := range []bool{false, true} {
					path, _ := filled(t, 400)
					s := open(t, path)
					check(t, os.Truncate(path, pagesLeft*int64(os.Getpagesize())))
					if err := use(s); !errors.Is(err, ErrDamaged) || !s.Damaged() {
						t.Fatalf("got %v, want damage", err)
					}
					if reopen {
						_ = s.Close() // it reports the damage again
						s = open(t, path)
					} else {
						check(t, s.Wipe())
					}
					s.Replay([]byte("k"), []byte("v"))
					check(t, errors.Join(s.Advance(Checkpoint{Offset: 1}, true), s.save()))
					if got, err := s.Read([]byte("k"), false); err != nil || !bytes.Equal(got, []byte("v")) {
						t.Errorf("the rebuilt store gave %q, %v", got, err)
					}
					check(t, s.Close())
				}
			})
		}
	}
}
