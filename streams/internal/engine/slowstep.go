package engine

import "github.com/kpress-go/kpress/streams/internal/group/assign"

// A slowStep is one that outlasted the transaction which earlier steps had begun.
// Doing the same work again would end the same way. So the next attempt commits
// just before that step, which then runs with no transaction open.
type slowStep struct {
	task assign.Task
	// at is the task's progress before the step.
	at int64
	// repeated means that the same was tried before, and did not help.
	repeated bool
}

// progress is a number that grows with each record that a task reads.
func (a *activeTask) progress() (sum int64) {
	for _, in := range a.Inputs {
		sum += in.Position
	}
	return sum
}

func (a *activeTask) id() assign.Task { return assign.Task{Sub: a.Sub.ID, Partition: a.Partition} }

// mustCommitBefore reports whether the step of a at progress may be a slow one.
func (th *thread) mustCommitBefore(a *activeTask, progress int64) bool {
	if len(th.slowSteps) == 0 || !th.writer.inTransaction {
		return false
	}
	slow, ok := th.slowSteps[a.id()]
	// A step may come sooner than it did: a timer, or a record of another input.
	return ok && (progress == slow.at || slow.repeated && progress < slow.at)
}

// noteIfSlow is called after a step during which a commit became due.
func (th *thread) noteIfSlow(a *activeTask, progress int64) {
	w := th.writer
	if !w.inTransaction || th.cfg.Now().Sub(w.began) < (th.cfg.CommitInterval+th.cfg.TransactionTimeout)/2 {
		return
	}
	_, repeated := th.slowSteps[a.id()]
	th.overdue = &overdueStep{slowStep{a.id(), progress, repeated}, a.Record().Topic, a.Record().Offset}
}

// An overdueStep has kept the open transaction waiting for long.
type overdueStep struct {
	slowStep
	topic  string
	offset int64
}

// blameSlowStep is called when a transaction has failed.
func (th *thread) blameSlowStep() {
	step, age := th.overdue, th.cfg.Now().Sub(th.writer.began)
	if step == nil || age < th.cfg.TransactionTimeout {
		return
	}
	th.slowSteps[step.task] = step.slowStep
	th.cfg.Logger.Warn("streams: a transaction timed out during a slow record, which will run again in one of its own; raise transaction.timeout.ms if this recurs",
		"topic", step.topic, "partition", step.task.Partition, "offset", step.offset, "transaction.timeout.ms", th.cfg.TransactionTimeout.Milliseconds())
}

// forgetSlowSteps is called after a commit, and drops the steps that it has passed.
func (th *thread) forgetSlowSteps() {
	th.overdue = nil
	for _, a := range th.tasks {
		if slow, ok := th.slowSteps[a.id()]; ok && a.progress() > slow.at {
			delete(th.slowSteps, a.id())
		}
	}
}
