package streams

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// maxQueued is how many records of one input may wait for another input
	// before its fetching is paused.
	maxQueued = 2000
	// maxWait is how long a task waits for an input that has unread records, in
	// case they never come.
	maxWait = 30 * time.Second
)

// An activeTask is a task as its thread sees it.
type activeTask struct {
	*pipeline
	session int
	inputs  []*input
	// returned receives why the thread gave the task back.
	returned chan error
	// waiting means that the task holds records back for an input that lags, and
	// waited is how long the thread has polled for it.
	waiting bool
	waited  time.Duration
}

// An input is one partition that a task reads.
type input struct {
	plannedInput
	tp      TopicPartition
	topicID [16]byte
	queue   []*kgo.Record
	// position is the offset after the last record processed, and end the last
	// known end of what can be read.
	position, committed, end int64
	paused                   bool
}

func (in *input) moved() bool { return in.position != in.committed }

func (in *input) pop() {
	in.position = in.queue[0].Offset + 1
	in.queue[0] = nil
	in.queue = in.queue[1:]
}

// next returns the input whose next record is the oldest, tables first among equals,
// or -1. It waits for an empty input whose records are on their way, so that a join
// does not run ahead of its table.
func (a *activeTask) next() int {
	best, wait := -1, false
	for i, in := range a.inputs {
		for len(in.queue) > 0 && in.queue[0].Attrs.IsControl() {
			in.pop()
		}
		if len(in.queue) == 0 {
			wait = wait || in.position < in.end
			continue
		}
		if best < 0 {
			best = i
		} else if c := in.queue[0].Timestamp.Compare(a.inputs[best].queue[0].Timestamp); c < 0 || c == 0 && in.table && !a.inputs[best].table {
			best = i
		}
	}
	if !wait {
		a.waited = 0
	}
	if a.waiting = best >= 0 && wait && a.waited < maxWait; a.waiting {
		return -1
	}
	return best
}
