package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/group"
	"github.com/kpress-go/kpress/streams/internal/group/assign"
	"github.com/kpress-go/kpress/streams/internal/task"
)

const (
	// turn is how many steps a task takes before the next task's turn.
	turn = 256
	// maxQueued is how many records of one input may wait before its fetching is paused.
	maxQueued = 2000
)

// An activeTask is a task as its thread sees it.
type activeTask struct {
	*task.Task
	stores  []*store
	session int
	topics  *knownTopics
	// positions shows others how far each input has been read.
	positions []*position
	// removed receives why the thread stopped running the task.
	removed chan error
}

// An input is a partition that a thread reads.
type input struct {
	*task.Input
	owner    *activeTask
	position *position
	paused   bool
}

// A thread is a goroutine that processes the records of its active tasks, and
// commits for all of them together.
type thread struct {
	poller
	name       string
	member     *group.Member
	purger     *purger
	restorer   *restorer
	timestamps *timestampLimits
	newWriter  func() (*writer, error)
	writer     *writer // nil after a failure

	tasks  []*activeTask
	inputs map[graph.TopicPartition]*input
	// commitTimer is set while there is something to commit.
	commitTimer *time.Timer
	uncommitted task.Stats
	counted     int64 // records of uncommitted that countHandled has seen
	// slowSteps have made transactions time out, and overdue may do so to the open one.
	slowSteps map[assign.Task]slowStep
	overdue   *overdueStep

	// current and turns tell the watchdog whose turn it is. It closes abandoned when
	// nobody should wait for the thread any more.
	current   atomic.Pointer[activeTask]
	turns     atomic.Int64
	abandoned chan struct{}
}

// runTask runs a on the thread until ctx ends, and then commits its work. It returns
// early with the error for which the thread has removed the task.
func (th *thread) runTask(ctx context.Context, a *activeTask) error {
	a.removed = make(chan error, 1)
	th.mailbox.call(func() { th.add(a) })
	select {
	case err := <-a.removed:
		return err
	case <-ctx.Done():
	}
	th.mailbox.call(func() {
		if slices.Contains(th.tasks, a) {
			th.commit()
			th.remove(a, nil)
		}
	})
	return nil
}

func (th *thread) add(a *activeTask) {
	// One commit cannot speak for two sessions.
	if len(th.tasks) > 0 && th.tasks[0].session != a.session {
		if a.session < th.tasks[0].session {
			a.removed <- group.ErrNotOwner
			return
		}
		th.rollback(group.ErrNotOwner)
	}
	th.tasks = append(th.tasks, a)
	for i, in := range a.Inputs {
		in.Clear()
		th.inputs[in.TP] = &input{Input: in, owner: a, position: a.positions[i]}
		consumePartition(th.client, in.TP, in.Position)
	}
	if a.NeedsCommit() {
		th.scheduleCommit()
	}
}

func (th *thread) remove(a *activeTask, why error) {
	i := slices.Index(th.tasks, a)
	if i < 0 {
		return
	}
	th.tasks = slices.Delete(slices.Clone(th.tasks), i, i+1) // callers may be ranging over it
	for _, in := range a.Inputs {
		delete(th.inputs, in.TP)
		dropPartition(th.client, in.TP)
	}
	a.removed <- why
}

func (th *thread) run() {
	defer close(th.mailbox.closed)
	for th.life.ctx.Err() == nil {
		th.mailbox.serve()
		if th.writer == nil {
			th.connect()
		} else if !th.process() {
			th.fetch()
		}
	}
	th.commit()
	th.cancelCommit()
	if th.writer != nil {
		th.writer.close()
	}
}

func (th *thread) connect() {
	again := func(err error) bool {
		if th.life.ctx.Err() == nil && !admin.IsFatal(err) {
			th.cfg.Logger.Warn("streams: starting a producer", "thread", th.name, "error", err)
		}
		return !admin.IsFatal(err)
	}
	err := admin.Retry(th.life.ctx, again, func() (err error) {
		th.writer, err = th.newWriter()
		return err
	})
	if admin.IsFatal(err) {
		th.life.fail(err)
	}
}

// fetch waits for records, for a call to the mailbox, or until a task needs a turn.
func (th *thread) fetch() {
	began := th.cfg.Now()
	if d, ok := th.wakeAfter(); ok {
		defer time.AfterFunc(d, func() { th.mailbox.post(func() {}) }).Stop()
	}
	for _, in := range th.inputs {
		switch full := in.Queued() > maxQueued; {
		case full && !in.paused:
			th.client.PauseFetchPartitions(asMap(in.TP))
			in.paused = true
		case !full && in.paused:
			th.client.ResumeFetchPartitions(asMap(in.TP))
			in.paused = false
		}
	}
	th.poll(func(tp graph.TopicPartition, fetched kgo.FetchPartition) {
		if errors.Is(fetched.Err, kerr.OffsetOutOfRange) {
			th.relocate(tp, fetched.Err)
		}
		if in := th.inputs[tp]; in != nil && len(fetched.Records) > 0 {
			in.End = fetched.LastStableOffset
			in.position.sawEnd(in.End)
			in.Push(fetched.Records)
		}
	})
	polled := th.cfg.Now().Sub(began)
	for _, a := range th.tasks {
		a.Polled(polled)
	}
}

func (th *thread) wakeAfter() (soonest time.Duration, found bool) {
	for _, a := range th.tasks {
		if d, ok := a.WakeAfter(); ok && (!found || d < soonest) {
			soonest, found = d, true
		}
	}
	return soonest, found
}

// relocate restarts the task that reads tp, so that it finds its place in the log again.
func (th *thread) relocate(tp graph.TopicPartition, why error) {
	th.commit()
	if in := th.inputs[tp]; in != nil {
		th.remove(in.owner, fmt.Errorf("reading %v: %w", tp, why))
	}
}

// process gives each task a turn, and reports whether there may be more to do.
func (th *thread) process() (busy bool) {
	cached := 0
	for _, a := range th.tasks {
		steps, interrupted := th.takeTurn(a)
		th.countHandled()
		for i, in := range a.Inputs {
			a.positions[i].next.Store(in.Position)
		}
		if interrupted {
			return true
		}
		busy = busy || steps > 0
		if a.NeedsCommit() {
			th.scheduleCommit() // transaction markers alone move a position too
		}
		for _, part := range a.stores {
			cached += part.WriteBytes()
		}
		if th.mailbox.pending.Load() {
			// Start with another task next time, so that none starves.
			th.rotate(slices.Index(th.tasks, a) + 1)
			return true
		}
	}
	if cached > th.cfg.CacheBytes/th.cfg.Threads || th.writer.failure() != nil {
		th.commit()
		return true
	}
	return busy
}

// takeTurn steps a task. interrupted means that the thread's tasks may have changed.
func (th *thread) takeTurn(a *activeTask) (steps int, interrupted bool) {
	th.current.Store(a)
	th.turns.Add(1)
	for steps < turn && a.Ready() {
		progress := a.progress()
		if th.mustCommitBefore(a, progress) {
			th.rotate(slices.Index(th.tasks, a))
			th.commit()
			return steps, true
		}
		th.scheduleCommit() // before the step, as it may begin a transaction
		out, err := a.Step(&th.uncommitted)
		if err != nil {
			th.processFailed(a, err)
			return steps, true
		}
		for _, r := range out {
			th.writer.send(r)
		}
		steps++
		// A slow processor must not hold up a commit or a stop.
		if th.mailbox.pending.Load() {
			th.noteIfSlow(a, progress)
			break
		}
	}
	return steps, false
}

// rotate gives the next turn to the task at index i.
func (th *thread) rotate(i int) { th.tasks = slices.Concat(th.tasks[i:], th.tasks[:i]) }

// processFailed keeps the work before the record, and stops unless a rebuild can help.
func (th *thread) processFailed(a *activeTask, err error) {
	_, badRecord := errors.AsType[*task.RecordError](err)
	if badRecord {
		th.life.fail(err)
	} else if th.life.ctx.Err() == nil {
		th.commit()
		th.remove(a, err)
	}
}

func (th *thread) scheduleCommit() {
	if th.commitTimer != nil {
		return
	}
	th.commitTimer = time.AfterFunc(th.cfg.CommitInterval, func() { th.mailbox.post(th.commit) })
}

func (th *thread) cancelCommit() {
	if th.commitTimer != nil {
		th.commitTimer.Stop()
		th.commitTimer = nil
	}
}

// rollback drops all uncommitted work. Whether a failed commit took effect may be
// unknown, so the tasks go back to ask Kafka, and the next producer's first request
// settles the old one's transaction.
func (th *thread) rollback(cause error) {
	th.cancelCommit()
	th.cfg.Counters.rollbacks.Add(1)
	th.takeUncommitted()
	if th.writer != nil {
		th.blameSlowStep()
		th.writer.close()
		th.writer = nil
	}
	th.overdue = nil
	if refused, ok := errors.AsType[*writeError](cause); ok && errors.Is(cause, kerr.InvalidTimestamp) && th.timestamps.learn(refused.topic) {
		cause = fmt.Errorf("topic %s refused a timestamp", refused.topic) // which is no longer fatal
	}
	if admin.IsFatal(cause) {
		th.life.fail(fmt.Errorf("streams: %w", cause))
	} else if th.life.ctx.Err() != nil {
		th.cfg.Logger.Warn("streams: the last commit failed, so its work will be done again", "thread", th.name, "error", cause)
	}
	for _, a := range th.tasks {
		for _, part := range a.stores {
			part.rollback()
		}
		th.remove(a, cause)
	}
}
