package state

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestOwnerMayWriteDuringAScan(t *testing.T) {
	s := InMemory()
	for i := range 100 {
		s.Put(fmt.Appendf(nil, "%03d", i), []byte("old"), time.Time{})
	}
	check(t, s.Commit(Checkpoint{}))
	var seen []string
	check(t, s.Scan(Owner, Range{}, func(k, v []byte) bool {
		seen = append(seen, string(k)+"="+string(v))
		s.Put(append(k, '+'), []byte("added"), time.Time{})
		s.Put([]byte("050"), nil, time.Time{})
		s.Put([]byte("099"), []byte("new"), time.Time{})
		return len(seen) < 1000
	}))
	if len(seen) != 99 || seen[98] != "099=new" || slices.Contains(seen, "050=old") {
		t.Errorf("saw %q", seen)
	}
}

func TestPrefix(t *testing.T) {
	for prefix, want := range map[string]Range{
		"":      {},
		"ab":    {From: "ab", To: "ac", Bounded: true},
		"a\xff": {From: "a\xff", To: "b", Bounded: true},
		"\xff":  {From: "\xff"},
	} {
		if got := Prefix([]byte(prefix)); got != want {
			t.Errorf("Prefix(%q) = %+v, want %+v", prefix, got, want)
		}
	}
}

// Old segments must leave the owner's store, and that of whoever replays its writes.
func TestSegmentsExpire(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s.db")
	owner, memory, spilled := open(t, path), InMemory(), open(t, path+"2")
	owner.disk.memoryLimit, spilled.disk.memoryLimit = 20<<10, 20<<10
	all := []*Store{owner, memory, spilled}
	for _, s := range all {
		s.SetExpiring(true)
	}
	segments := Segments{owner, 10}
	var early int64
	for round := range int64(200) {
		now := 10 * (round - 100) // also before 1970
		for i := range 100 {
			owner.Put(segments.GroupKey(nil, fmt.Append(nil, i), now+3, nil), []byte("v"), time.Time{})
		}
		segments.Expire(now - 20)
		for _, w := range owner.Writes() {
			memory.Replay([]byte(w.Key), w.Value)
			spilled.Replay([]byte(w.Key), w.Value)
		}
		check(t, owner.Commit(Checkpoint{Offset: round + 1}))
		check(t, spilled.Advance(Checkpoint{Offset: round + 1}, round == 199))
		info, err := os.Stat(path)
		check(t, err)
		if round == 20 {
			early = info.Size()
		} else if round > 20 && info.Size() > 2*early {
			t.Fatalf("the file grew from %d to %d bytes", early, info.Size())
		}
	}
	want := contents(t, owner, false)
	if len(want) != 301 || len(memory.recent.hash) != 301 {
		t.Fatalf("the stores have %d and %d entries, want three segments and the floor", len(want), len(memory.recent.hash))
	}
	var times []int64
	check(t, segments.ScanGroup(Committed, []byte("7"), -1<<50, 1<<50, func(at int64, _, _ []byte) bool {
		times = append(times, at)
		return true
	}))
	if !slices.Equal(times, []int64{973, 983, 993}) {
		t.Errorf("group 7 has the times %v", times)
	}
	check(t, owner.Close())
	all[0] = open(t, path)
	for i, s := range all {
		if !maps.Equal(contents(t, s, false), want) {
			t.Errorf("store %d differs", i)
		}
		check(t, s.Close())
	}
}

func TestDeletionsAreLoggedLast(t *testing.T) {
	s := InMemory()
	s.Put([]byte("old"), nil, time.Time{})
	s.Put([]byte("new"), []byte{}, time.Time{})
	var got []string
	for i, w := range s.InLogOrder() {
		got = append(got, fmt.Sprint(i, w.Key))
	}
	if !slices.Equal(got, []string{"0new", "1old"}) {
		t.Errorf("got %q", got)
	}
}
