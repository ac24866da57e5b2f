package task

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams/internal/graph"
)

// maxWait is how long a task waits for an input that has unread records, in case
// they never come.
const maxWait = 30 * time.Second

// An Input is one partition that a task reads.
type Input struct {
	graph.Input
	TP graph.TopicPartition
	// Process runs the operations below the source.
	Process func(*kgo.Record)
	// Timestamp, if set, gives a record's time. It is called before Process, with no
	// other record of the input between the two.
	Timestamp func(*kgo.Record) (time.Time, error)
	// Position is the offset after the last record processed, Committed the position
	// that Kafka has, and End the last known end of what can be read.
	Position, Committed, End int64

	queue []*kgo.Record
	head  head
	// plain is how many records at the start of queue are known not to be markers.
	plain int
}

// head is what is known of the first record in a queue.
type head struct {
	known bool
	time  int64 // NoTime after an error
	err   error
}

func (t *Task) readHead(in *Input) {
	if in.Timestamp == nil {
		in.head = head{known: true, time: in.queue[0].Timestamp.UnixMilli()}
		return
	}
	in.head = head{known: true, time: NoTime}
	t.running.Store(in.queue[0])
	defer func() {
		t.running.Store(nil)
		if v := recover(); v != nil {
			in.head.err = panicError(v)
		}
	}()
	var at time.Time
	if at, in.head.err = in.Timestamp(in.queue[0]); in.head.err == nil {
		in.head.time = at.UnixMilli()
	}
}

// Push queues records, and keeps the slice.
func (in *Input) Push(records []*kgo.Record) {
	if len(in.queue) == 0 {
		in.queue = records
	} else {
		in.queue = append(in.queue, records...)
	}
}

// Queued returns the number of records that wait.
func (in *Input) Queued() int { return len(in.queue) }

// Clear drops the queued records.
func (in *Input) Clear() { in.queue, in.head, in.plain = nil, head{}, 0 }

func (in *Input) moved() bool { return in.Position != in.Committed }

func (in *Input) pop() {
	in.Position = in.queue[0].Offset + 1
	in.queue[0] = nil
	in.queue, in.plain = in.queue[1:], max(in.plain-1, 0)
}

// skipMarkers drops the markers of transactions from the start of the queue. It looks at
// many records in one loop: another core has decoded them, and this way their cache
// misses overlap.
func (in *Input) skipMarkers() {
	const ahead = 64
	for in.plain == 0 && len(in.queue) > 0 {
		for in.plain < min(len(in.queue), ahead) && !in.queue[in.plain].Attrs.IsControl() {
			in.plain++
		}
		if in.plain == 0 {
			in.pop()
		}
	}
}

// before reports whether the next record of in goes before that of other: the
// older one first, and a table's among equals.
func (in *Input) before(other *Input) bool {
	return in.head.time < other.head.time || in.head.time == other.head.time && in.Source.Table && !other.Source.Table
}

// nextInput returns the input to read from, or nil. It waits for an empty input
// whose records are on their way, so that a join does not run ahead of its table.
func (t *Task) nextInput() *Input {
	var best *Input
	t.lagging = false
	for _, in := range t.Inputs {
		in.skipMarkers()
		if len(in.queue) == 0 {
			t.lagging = t.lagging || in.Position < in.End
			continue
		}
		if !in.head.known {
			t.readHead(in)
		}
		if best == nil || in.before(best) {
			best = in
		}
	}
	if !t.lagging {
		t.waited = 0
	}
	t.waiting = best != nil && t.lagging && t.waited < maxWait
	if t.waiting {
		return nil
	}
	return best
}

// Polled is told how long the thread has just waited for records.
func (t *Task) Polled(d time.Duration) {
	if t.waiting {
		t.waited += d
	}
}
