package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// turn is how many records a task processes before the next task's turn.
const turn = 256

// A thread is a goroutine that processes the records of its active tasks, and
// commits for all of them together.
type thread struct {
	*runtime
	index    int
	name     string
	consumer *kgo.Client
	restorer *restorer
	mailbox  *mailbox
	writer   *writer // nil after a failure

	tasks  []*activeTask
	inputs map[TopicPartition]*input
	// commitTimer is set while there is something to commit.
	commitTimer *time.Timer
	uncommitted Stats
}

// lend runs a on the thread until ctx ends, when its work is committed, or until
// the thread gives it back with an error.
func (th *thread) lend(ctx context.Context, a *activeTask) error {
	a.returned = make(chan error, 1)
	th.mailbox.call(func() { th.add(a) })
	select {
	case err := <-a.returned:
		return err
	case <-ctx.Done():
	}
	th.mailbox.call(func() {
		if slices.Contains(th.tasks, a) {
			th.commit()
			th.giveBack(a, nil)
		}
	})
	return nil
}

func (th *thread) add(a *activeTask) {
	// One commit cannot speak for two sessions.
	if len(th.tasks) > 0 && th.tasks[0].session != a.session {
		if a.session < th.tasks[0].session {
			a.returned <- errNotOwner
			return
		}
		th.rollback(errNotOwner)
	}
	th.tasks = append(th.tasks, a)
	for _, in := range a.inputs {
		in.queue, in.paused = nil, false
		th.inputs[in.tp] = in
		consumePartition(th.consumer, in.tp, in.position)
	}
	if slices.ContainsFunc(a.stores, func(p *storePart) bool { return len(p.Writes()) > 0 }) {
		th.scheduleCommit()
	}
}

func (th *thread) giveBack(a *activeTask, why error) {
	i := slices.Index(th.tasks, a)
	if i < 0 {
		return
	}
	th.tasks = slices.Delete(slices.Clone(th.tasks), i, i+1) // callers may be ranging over it
	for _, in := range a.inputs {
		delete(th.inputs, in.tp)
		dropPartition(th.consumer, in.tp)
	}
	a.returned <- why
}

func (th *thread) run() {
	defer close(th.mailbox.closed)
	for th.ctx.Err() == nil {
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
		if th.ctx.Err() == nil && !isFatal(err) {
			th.logger.Warn("streams: starting a producer", "thread", th.name, "error", err)
		}
		return !isFatal(err)
	}
	err := retry(th.ctx, again, func() (err error) {
		th.writer, err = newWriter(th)
		return err
	})
	if isFatal(err) {
		th.fail(err)
	}
}

func (th *thread) fetch() {
	began := time.Now()
	if slices.ContainsFunc(th.tasks, func(a *activeTask) bool { return a.waiting }) {
		defer time.AfterFunc(time.Second, func() { th.mailbox.post(func() {}) }).Stop()
	}
	for _, in := range th.inputs {
		if full := len(in.queue) > maxQueued; full != in.paused {
			if in.paused = full; full {
				th.consumer.PauseFetchPartitions(in.tp.asMap())
			} else {
				th.consumer.ResumeFetchPartitions(in.tp.asMap())
			}
		}
	}
	th.poll(th.consumer, th.mailbox, func(tp TopicPartition, fetched kgo.FetchPartition) {
		if errors.Is(fetched.Err, kerr.OffsetOutOfRange) {
			th.relocate(tp, fetched.Err)
		}
		in := th.inputs[tp]
		if in == nil || len(fetched.Records) == 0 {
			return
		}
		if in.end = fetched.LastStableOffset; len(in.queue) == 0 {
			in.queue = fetched.Records
		} else {
			in.queue = append(in.queue, fetched.Records...)
		}
	})
	for _, a := range th.tasks {
		if a.waiting {
			a.waited += time.Since(began)
		}
	}
}

// relocate sends the task that reads tp back to find its place in the log.
func (th *thread) relocate(tp TopicPartition, why error) {
	th.commit()
	for _, a := range th.tasks {
		if slices.Contains(a.inputs, th.inputs[tp]) {
			th.giveBack(a, fmt.Errorf("reading %v: %w", tp, why))
		}
	}
}

// process gives each task a turn, and reports whether there may be more to do.
func (th *thread) process() (busy bool) {
	cached := 0
	for _, a := range th.tasks {
		for range turn {
			i := a.next()
			if i < 0 {
				break
			}
			th.scheduleCommit() // before the record, as it may begin a transaction
			in := a.inputs[i]
			out, err := a.process(i, in.queue[0], &th.uncommitted)
			if err != nil {
				th.processFailed(a, err)
				return true
			}
			for _, r := range out {
				th.writer.send(r)
			}
			in.pop()
			// A slow processor must not hold up a commit or a stop.
			if busy = true; th.mailbox.pending.Load() {
				break
			}
		}
		if slices.ContainsFunc(a.inputs, (*input).moved) {
			th.scheduleCommit() // transaction markers alone move it too
		}
		for _, part := range a.stores {
			cached += part.WriteBytes()
		}
		if th.mailbox.pending.Load() {
			// Start with another task next time, so that none starves.
			i := slices.Index(th.tasks, a) + 1
			th.tasks = slices.Concat(th.tasks[i:], th.tasks[:i])
			return true
		}
	}
	if cached > th.cacheBytes/len(th.threads) || th.writer.failure() != nil {
		th.commit()
		return true
	}
	return busy
}

// processFailed keeps the work before the record, and stops unless a rebuild can help.
func (th *thread) processFailed(a *activeTask, err error) {
	_, badRecord := errors.AsType[*RecordError](err)
	if badRecord {
		th.fail(err)
	} else if th.ctx.Err() == nil {
		th.commit()
		th.giveBack(a, err)
	}
}

func (th *thread) scheduleCommit() {
	if th.commitTimer != nil {
		return
	}
	th.commitTimer = time.AfterFunc(th.commitInterval, func() { th.mailbox.post(th.commit) })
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
	th.uncommitted = Stats{}
	if th.writer != nil {
		th.writer.close()
		th.writer = nil
	}
	if isFatal(cause) {
		th.fail(fmt.Errorf("streams: %w", cause))
	} else if th.ctx.Err() != nil {
		th.logger.Warn("streams: the last commit failed, so its work will be done again", "thread", th.name, "error", cause)
	}
	for _, a := range th.tasks {
		for _, part := range a.stores {
			part.rollback()
		}
		th.giveBack(a, cause)
	}
}
