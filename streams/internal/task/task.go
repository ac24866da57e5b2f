// Package task runs one partition of one sub-topology, a step at a time. A step has
// all of its effects or none.
//
// A task is given its records, its stores and a clock, and returns the records to
// send. It makes no request, so threads and the test driver run the same code.
package task

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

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

	// MaxTimeAhead is how far ahead of the wall clock a record may be and still count.
	MaxTimeAhead time.Duration
	// IdleTimeout, if set, is how long after its last record a task's stream time
	// begins to move with the wall clock.
	IdleTimeout time.Duration
	// Report, if set, is told at once of what no commit will count.
	Report func(Stats)

	badRecordLog, futureLog, lateLog, retryLog Throttle
}

// Limits know which records a topic would refuse.
type Limits interface {
	// Admit is asked about each record that an operation sends, and AdmitChange about
	// each large write to a store. Their errors fail the step.
	Admit(*kgo.Record) error
	AdmitChange(changelog, key string, value []byte) error
	// Fit may change a dead letter so that its topic accepts it.
	Fit(*kgo.Record)
}

// A Task belongs to one goroutine at a time. After its work is rolled back it must
// be replaced by a new one.
type Task struct {
	Sub       *graph.Subtopology
	Partition int32
	Inputs    []*Input       // as in Sub.Inputs
	Stores    []*state.Store // as in Sub.Stores
	// Limits may be set before the first step.
	Limits Limits

	ctx context.Context
	cfg *Config

	// ready is the step that Ready chose, and round counts the calls of Ready.
	ready choice
	round uint64
	// retryAt, if set, is when a step may be tried again, after retryDelay.
	retryAt    time.Time
	retryDelay time.Duration

	schedules []*Schedule
	timers    []*Timers
	windows   []*Windows
	loaders   []func(context.Context) error
	flows     []*flow
	redaters  map[*graph.Node]*Redater
	feeds     []*feed
	// wall is the wall clock, as last read. All input from before asOf has been processed.
	wall, asOf   int64
	latestSurvey *Survey
	undrained    pending
	waiting      wait
	heldUp       holdUp
	heldUpSince  time.Time
	// mixed means that the group has an instance of a release that knows no feeds.
	mixed bool
	// fired means that the next commit must carry every input, as after a step of a schedule.
	fired bool

	// running is set during a call of the user's functions.
	running atomic.Pointer[kgo.Record]

	// The rest belongs to the current step.
	record *kgo.Record
	flow   *flow
	out    []*kgo.Record
	err    error
	// storeErr is not the record's fault, and counts even if an operation ignores it.
	storeErr  error
	arena     Arena
	counts    counts
	ifSkipped func()
	ifUndone  []func()
}

// A choice is the next step: a schedule's, or else an input's.
type choice struct {
	schedule *Schedule
	input    *Input
	// err is a store's, met while choosing.
	err error
}

// New returns a task whose inputs are empty and at offset 0. ctx ends when the
// application stops.
func New(ctx context.Context, cfg *Config, sub *graph.Subtopology, partition int32, stores []*state.Store) *Task {
	t := &Task{Sub: sub, Partition: partition, Stores: stores, ctx: ctx, cfg: cfg, redaters: map[*graph.Node]*Redater{}, wall: NoTime, asOf: NoTime}
	for range sub.Flows {
		t.flows = append(t.flows, newFlow())
	}
	for i, spec := range sub.Inputs {
		in := &Input{Input: spec, TP: graph.TopicPartition{Topic: spec.Topic, Partition: partition}, index: i, flow: t.flows[spec.Flow], feedState: newFeedState()}
		t.Inputs = append(t.Inputs, in)
		if in.Feed != nil {
			in.flow.fed = append(in.flow.fed, in)
		}
		if in.Feed != nil && sub.Ordered {
			in.sorter = newSorter()
		}
	}
	cfg.Build(t)
	for _, s := range t.schedules {
		s.clock.findHolders(t.schedules)
	}
	for _, spec := range sub.Feeds {
		f := t.newFeed(spec)
		f.clock.findHolders(t.schedules)
		t.feeds = append(t.feeds, f)
	}
	return t
}

// MemoryStore returns an empty store in memory that suits spec.
func MemoryStore(spec *graph.PlannedStore) *state.Store {
	if spec.Queue {
		return state.InMemoryQueue()
	}
	return state.InMemory()
}

// Ready reports whether there is a step to take.
func (t *Task) Ready() bool {
	if !t.retryAt.IsZero() {
		if t.cfg.Now().Before(t.retryAt) {
			return false
		}
		t.retryAt = time.Time{}
	}
	in := t.nextInput()
	// Wall-clock steps take turns with records, so that neither can hold the other up.
	inputsTurn := in != nil && t.ready.schedule != nil && t.ready.schedule.WallClock
	t.ready = choice{input: in}
	t.round++
	t.moveTime(in)
	if s := t.undrained.last(); in == nil && s != nil && t.nextAlarm(true) <= s.asOf {
		t.noteDrained()
	}
	t.ready.schedule = t.due(false)
	for t.ready.schedule == nil && t.cfg.IdleTimeout > 0 && t.runIdle() {
		t.ready.schedule = t.due(false)
	}
	if t.ready.schedule == nil && !inputsTurn {
		t.ready.schedule = t.due(true)
	}
	return in != nil || t.ready.schedule != nil
}

// Restored prepares the task once its stores are up to date.
func (t *Task) Restored(ctx context.Context) (err error) {
	for _, load := range t.loaders {
		if err := load(ctx); err != nil {
			return err
		}
	}
	for _, f := range t.flows {
		f.shown = f.time()
	}
	// Until a schedule has looked at its store, it holds back all that is below it.
	for _, s := range t.schedules {
		if s.earliest, err = s.Next(); err != nil {
			return err
		}
	}
	return nil
}

// WhenRestored has load called before the task's first step.
func (t *Task) WhenRestored(load func(context.Context) error) { t.loaders = append(t.loaders, load) }
