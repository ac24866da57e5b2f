package streams

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kpress-go/kpress/streams/internal/assign"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// cleanupDelay is how long the files of a task that runs elsewhere are kept.
const cleanupDelay = 10 * time.Minute

// A duty is what the assignment asks of a task on this instance.
type duty struct {
	kind    dutyKind
	thread  int
	session int // of an active duty
}

type dutyKind int

const (
	noDuty dutyKind = iota
	standbyDuty
	activeDuty
)

// A task follows its duty in its own goroutine. It lends its stores to a restorer
// or to a thread, one at a time, and after any failure starts again from what
// Kafka has committed.
type task struct {
	*runtime
	id     assign.Task
	sub    *subtopology
	stores []*storePart // nil while closed
	// replayed counts the records of the latest restore.
	replayed int64

	// hasState and current tell the leader how much this instance would have to restore.
	hasState, current atomic.Bool

	mu      sync.Mutex
	duty    duty
	endDuty context.CancelFunc
	// serving is the kind of duty for which readable is up to date.
	serving  dutyKind
	readable []*storePart
}

func newTask(r *runtime, id assign.Task) *task {
	return &task{runtime: r, id: id, sub: r.plan.subs[id.Sub], endDuty: func() {}}
}

func (t *task) assign(d duty) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if d != t.duty {
		t.duty = d
		t.endDuty()
	}
}

func (t *task) nextDuty() (context.Context, duty) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.endDuty()
	ctx, cancel := context.WithCancel(t.ctx)
	t.endDuty = cancel
	return ctx, t.duty
}

func (t *task) setServing(kind dutyKind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.serving, t.readable = kind, t.stores
}

// status reports whether the task is up to its duty, and if so its stores.
func (t *task) status() (stores []*storePart, ready bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.serving == noDuty || t.serving != t.duty.kind {
		return nil, false
	}
	return t.readable, true
}

func (t *task) run() {
	defer t.closeStores()
	var b backoff
	for t.ctx.Err() == nil {
		ctx, d := t.nextDuty()
		began := time.Now()
		err := t.perform(ctx, d)
		t.setServing(noDuty)
		switch {
		case ctx.Err() != nil || err == nil:
			continue
		case errors.Is(err, state.ErrDamaged):
			// openStores wipes it.
		case isFatal(err):
			t.fail(fmt.Errorf("streams: task %v: %w", taskID(t.id), err))
		}
		t.logger.Warn("streams: restarting a task from its last commit", "task", taskID(t.id), "error", err)
		if time.Since(began) > 5*time.Second {
			b = backoff{}
		}
		b.wait(ctx)
	}
}

func (t *task) perform(ctx context.Context, d duty) error {
	switch {
	case d.kind == activeDuty:
		return t.runActive(ctx, d)
	case d.kind == standbyDuty && len(t.sub.stores) > 0:
		return t.restore(ctx, d)
	default:
		t.rest(ctx)
		return nil
	}
}

func (t *task) rest(ctx context.Context) {
	t.closeStores()
	select {
	case <-ctx.Done():
	case <-time.After(cleanupDelay):
		if t.dir != nil {
			t.hasState.Store(false)
			if err := os.RemoveAll(t.path()); err != nil {
				t.logger.Warn("streams: removing a task's files", "task", taskID(t.id), "error", err)
			}
		}
		<-ctx.Done()
	}
}

func (t *task) path() string { return filepath.Join(t.dir.Path, taskID(t.id).String()) }

func (t *task) openStores() error {
	for _, part := range t.stores {
		part.rollback()
		if part.Damaged() {
			if err := t.wipe(part, "it is damaged"); err != nil {
				return err
			}
		}
	}
	if t.stores != nil {
		return nil
	}
	for _, part := range t.sub.newParts() {
		part.Store = state.InMemory()
		if part.onDisk {
			var damage, err error
			if part.Store, damage, err = state.Open(filepath.Join(t.path(), part.name+".db")); err != nil {
				t.closeStores()
				return fatal(fmt.Errorf("opening %v: %w", part.store, err))
			}
			if damage != nil {
				t.logRebuild(part, damage.Error())
			}
		}
		t.stores = append(t.stores, part)
	}
	t.hasState.Store(true)
	return nil
}

func (t *task) logRebuild(part *storePart, why string) {
	t.logger.Warn("streams: rebuilding a store from its changelog", "task", taskID(t.id), "store", part.name, "reason", why)
}

func (t *task) wipe(part *storePart, why string) error {
	t.logRebuild(part, why)
	t.current.Store(false)
	return fatal(part.Wipe())
}

func (t *task) closeStores() {
	if t.stores == nil {
		return
	}
	onDisk := false
	for _, part := range t.stores {
		onDisk = onDisk || part.onDisk
		if err := part.Close(); err != nil {
			t.logger.Warn("streams: closing a store", "task", taskID(t.id), "store", part.name, "error", err)
		}
	}
	t.stores = nil
	t.setServing(noDuty)
	t.current.Store(false)
	t.hasState.Store(onDisk)
}

// storeError makes any failure of a disk fatal, except damage, which a rebuild mends.
func storeError(part *storePart, err error) error {
	if err == nil {
		return nil
	}
	if err = fmt.Errorf("%v: %w", part.store, err); errors.Is(err, state.ErrDamaged) {
		return err
	}
	return fatal(err)
}

// restore brings the stores up to the present end of their changelogs. For a
// standby it goes on following them until ctx ends.
func (t *task) restore(ctx context.Context, d duty) error {
	if err := t.openStores(); err != nil {
		return err
	}
	t.replayed = 0
	replays := make([]*replay, len(t.stores))
	for i, part := range t.stores {
		// The end counts open transactions, which may be a former owner's last commit.
		tp := TopicPartition{part.changelog, t.id.Partition}
		log, err := t.admin.logRange(ctx, tp, false)
		if err != nil {
			return err
		}
		cp := part.Checkpoint()
		if why := t.stale(ctx, part, log); why != "" {
			if err := t.wipe(part, why); err != nil {
				return err
			}
			cp = state.Checkpoint{}
		}
		if cp.Offset == 0 {
			cp = state.Checkpoint{TopicID: log.topicID, Offset: log.start, Current: time.Now()}
		}
		if err := part.Advance(cp, cp.Offset >= log.end); err != nil {
			return storeError(part, err)
		}
		replays[i] = &replay{tp: tp, from: cp.Offset, end: log.end, apply: t.applier(part, log.end)}
	}
	err := t.threads[d.thread].restorer.read(ctx, replays, func() (follow bool) {
		t.current.Store(true)
		if d.kind == standbyDuty {
			t.setServing(standbyDuty)
			t.member.caughtUp()
		}
		return d.kind == standbyDuty
	})
	if errors.Is(err, kerr.OffsetOutOfRange) {
		t.setServing(noDuty)
		for _, part := range t.stores {
			err = errors.Join(err, t.wipe(part, "a changelog no longer has the offset to read"))
		}
	}
	return err
}

// stale returns why replaying the end of log would not give the right state, or "".
func (t *task) stale(ctx context.Context, part *storePart, log logRange) string {
	switch cp := part.Checkpoint(); {
	case cp.Offset == 0:
		return ""
	case cp.TopicID != log.topicID:
		return "its changelog was recreated"
	case cp.Offset < log.start || cp.Offset > log.end:
		return "its changelog no longer has the offset of its checkpoint"
	// The last offset may be the marker of the store's own last transaction.
	case cp.Offset < log.end-markers(t.guarantee) && time.Since(cp.Current) > t.admin.tombstoneRetention(ctx, part.changelog):
		return "deletions that it has not seen may have been compacted away"
	default:
		return ""
	}
}

// markers is how many offsets a commit takes in a log after its last record.
func markers(g Guarantee) int64 {
	if g == ExactlyOnce {
		return 1
	}
	return 0
}
