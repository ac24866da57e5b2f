// Package task runs one partition of one sub-topology, a step at a time. A step has
// all of its effects or none.
//
// A task is given its records, its stores and a clock, and returns the records to
// send. It makes no request, so threads and the test driver run the same code.
package task

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/internal/partition"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// Config is what the tasks of an instance share.
type Config struct {
	// Build makes a task's operations, and sets the Process of each input.
	Build  func(*Task)
	Now    func() time.Time
	Logger *slog.Logger

	ErrorPolicy     ErrorPolicy
	DeadLetterTopic string

	// Admit, if set, is asked about each record that an operation sends. Its error
	// fails the step.
	Admit func(*kgo.Record) error
	// FitDeadLetter, if set, may change a dead letter so that its topic accepts it.
	FitDeadLetter func(*kgo.Record)

	badRecordLog Throttle
}

// Stats counts records. It has the fields of streams.Stats.
type Stats struct {
	Processed    int64
	Skipped      int64
	DeadLettered int64
	Restored     int64
}

// Add adds more to s.
func (s *Stats) Add(more Stats) {
	s.Processed += more.Processed
	s.Skipped += more.Skipped
	s.DeadLettered += more.DeadLettered
	s.Restored += more.Restored
}

// A Task belongs to one goroutine at a time. After its work is rolled back it must
// be replaced by a new one.
type Task struct {
	Sub       *graph.Subtopology
	Partition int32
	Inputs    []*Input       // as in Sub.Inputs
	Stores    []*state.Store // as in Sub.Stores

	ctx context.Context
	cfg *Config
	// streamTime is in Unix milliseconds.
	streamTime int64
	// ready is the input that Ready chose.
	ready *Input
	// waiting means that records are held back for an input that lags, and waited
	// is how long the thread has polled for that input.
	waiting bool
	waited  time.Duration

	// The rest belongs to the current step.
	record *kgo.Record
	out    []*kgo.Record
	err    error
	// storeErr is not the record's fault, and counts even if an operation ignores it.
	storeErr error
	arena    Arena
}

// New returns a task whose inputs are empty and at offset 0. ctx ends when the
// application stops.
func New(ctx context.Context, cfg *Config, sub *graph.Subtopology, partition int32, stores []*state.Store) *Task {
	t := &Task{Sub: sub, Partition: partition, Stores: stores, ctx: ctx, cfg: cfg, streamTime: NoTime}
	for _, in := range sub.Inputs {
		t.Inputs = append(t.Inputs, &Input{Input: in, TP: graph.TopicPartition{Topic: in.Topic, Partition: partition}})
	}
	cfg.Build(t)
	return t
}

// Ready reports whether there is a step to take.
func (t *Task) Ready() bool {
	t.ready = t.nextInput()
	return t.ready != nil
}

// Step does the work that Ready found, and counts it in stats. It returns the
// records to send, in a slice that is valid until the next step.
//
// After an error nothing has changed, and the record is still in its queue.
func (t *Task) Step(stats *Stats) ([]*kgo.Record, error) {
	in := t.ready
	t.streamTime = max(t.streamTime, in.queue[0].Timestamp.UnixMilli())
	t.begin(in.queue[0])
	t.call(in.Process)
	if t.err == nil && t.storeErr == nil {
		stats.Processed++
	} else if err := t.undo(stats); err != nil {
		return nil, err
	}
	in.pop()
	return t.out, nil
}

func (t *Task) begin(r *kgo.Record) {
	t.record, t.out, t.err, t.storeErr = r, t.out[:0], nil, nil
	for _, s := range t.Stores {
		s.Mark()
	}
}

func (t *Task) call(f func(*kgo.Record)) {
	defer func() {
		if v := recover(); v != nil {
			t.OK(fmt.Errorf("panic: %v\n%s", v, debug.Stack()))
		}
	}()
	f(t.record)
}

// undo drops the effects of a step that failed. It returns nil if the error policy
// lets the task go on.
func (t *Task) undo(stats *Stats) error {
	t.out = t.out[:0]
	for _, s := range t.Stores {
		s.Undo()
	}
	if t.storeErr != nil {
		return t.storeErr
	}
	if err := t.ctx.Err(); err != nil {
		return err
	}
	return t.applyErrorPolicy(stats)
}

// Context ends when the application stops.
func (t *Task) Context() context.Context { return t.ctx }

// Record returns the input of the current step.
func (t *Task) Record() *kgo.Record { return t.record }

// OK notes err, and reports whether the step may go on.
func (t *Task) OK(err error) bool {
	if err != nil && t.err == nil {
		t.err = err
	}
	return t.err == nil
}

// StoreFailed notes an error of a store, to which the error policy does not apply.
func (t *Task) StoreFailed(err error) { t.storeErr = err }

// Send adds a record to the step's output. It copies key and value.
func (t *Task) Send(topic string, key, value []byte, timestamp time.Time, headers []kgo.RecordHeader) {
	if r := t.send(topic, key, value, timestamp, headers); t.cfg.Admit != nil {
		t.OK(t.cfg.Admit(r))
	}
}

func (t *Task) send(topic string, key, value []byte, timestamp time.Time, headers []kgo.RecordHeader) *kgo.Record {
	r := t.arena.NewRecord(key, value)
	r.Topic, r.Partition, r.Timestamp, r.Headers = topic, partition.Any, timestamp, headers
	t.out = append(t.out, r)
	return r
}

// Uncommitted returns the inputs whose positions the next commit must carry.
func (t *Task) Uncommitted() []*Input {
	return slices.DeleteFunc(slices.Clone(t.Inputs), func(in *Input) bool { return !in.moved() })
}

// NeedsCommit reports whether a position has moved or a store has changed.
func (t *Task) NeedsCommit() bool {
	return slices.ContainsFunc(t.Inputs, (*Input).moved) ||
		slices.ContainsFunc(t.Stores, func(s *state.Store) bool { return len(s.Writes()) > 0 })
}

// Committed is told that Kafka has the positions of Uncommitted.
func (t *Task) Committed() {
	for _, in := range t.Inputs {
		in.Committed = in.Position
	}
}
