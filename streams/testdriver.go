package streams

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// A TestDriver runs a topology in the caller's goroutine, with no broker and no
// files. Each topic has one partition, and each record is committed at once.
// Records go in and out through a [TestTopic]. It is not safe for concurrent use.
type TestDriver struct {
	program *program
	tasks   []*task.Task // by sub-topology
	offsets map[string]int64
	unread  map[string][]*kgo.Record
	// now is the wall clock's time, once that has been stopped.
	now   time.Time
	stats task.Stats
}

// NewTestDriver checks the topology as [New] does. Of the options, the default
// serdes, the error policy, the logger, the application id and those about time
// matter; none is needed.
func NewTestDriver(t *Topology, opts ...Option) (*TestDriver, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if s.ApplicationID == "" {
		s.ApplicationID = "test"
	}
	p, err := compile(t, s)
	if err != nil {
		return nil, err
	}
	d := &TestDriver{program: p, offsets: map[string]int64{}, unread: map[string][]*kgo.Record{}}
	s.Now, s.Report = d.Now, d.stats.Add
	for _, sub := range p.plan.Subs {
		stores := make([]*state.Store, len(sub.Stores))
		for i := range stores {
			stores[i] = task.MemoryStore(sub.Stores[i])
			stores[i].SetExpiring(sub.Stores[i].Retention > 0)
		}
		d.tasks = append(d.tasks, task.New(context.Background(), &s.Config.Config, sub, 0, stores))
	}
	for _, table := range p.globals {
		table.Loaded.Store(true)
	}
	return d, nil
}

// Stats returns the driver's counters.
func (d *TestDriver) Stats() Stats { return exportStats(d.stats) }

// Now returns the driver's wall clock. It is the real one until AdvanceWallClock is
// first called, and after that moves only by such calls.
func (d *TestDriver) Now() time.Time {
	if d.now.IsZero() {
		return time.Now()
	}
	return d.now
}

// AdvanceWallClock moves the wall clock, and does what is then due: timers, ticks,
// retries, and with [WithIdleTimeout] what waits for stream time.
func (d *TestDriver) AdvanceWallClock(by time.Duration) error {
	if by < 0 {
		return fmt.Errorf("streams: the wall clock cannot go back by %v", -by)
	}
	d.now = d.Now()
	if err := d.runAll(func(*task.Task) {}); err != nil {
		return err
	}
	d.now = d.now.Add(by)
	return d.runAll(func(*task.Task) {})
}

// AdvanceStreamTime moves the stream time of each task that is behind to, as a record
// would. That closes windows and fires timers.
func (d *TestDriver) AdvanceStreamTime(to time.Time) error {
	if err := checkTime(to); err != nil {
		return fmt.Errorf("streams: %w", err)
	}
	return d.runAll(func(t *task.Task) { t.AdvanceTo(to) })
}

// runAll prepares and runs each task, after those that write to it.
func (d *TestDriver) runAll(prepare func(*task.Task)) (err error) {
	visited := make([]bool, len(d.tasks))
	var visit func(id int)
	visit = func(id int) {
		if visited[id] {
			return
		}
		visited[id] = true
		for _, in := range d.tasks[id].Inputs {
			if in.Writer != nil {
				visit(in.Writer.ID)
			}
		}
		if err != nil {
			return
		}
		prepare(d.tasks[id])
		var out []*kgo.Record
		if out, err = d.run(d.tasks[id]); err == nil {
			err = d.deliver(out...)
		}
	}
	for id := range d.tasks {
		visit(id)
	}
	return err
}

// isSink reports whether the topology may write to topic for others to read.
func (d *TestDriver) isSink(topic string) bool {
	_, in := d.reader(topic)
	return slices.Contains(d.program.plan.Sinks, topic) || d.program.plan.Routes && (in == nil || in.Writer == nil)
}

func (d *TestDriver) localStore(name string) (localStore, error) {
	s, err := d.program.store(name)
	if err != nil {
		return localStore{}, err
	}
	return localStore{boundStore: s, parts: []*state.Store{d.tasks[s.Sub.ID].Stores[s.Index]}}, nil
}

func (d *TestDriver) globals() (map[string]boundGlobal, error) { return d.program.globals, nil }

// reader returns the task and the input that read topic, or nil.
func (d *TestDriver) reader(topic string) (*task.Task, *task.Input) {
	for _, t := range d.tasks {
		if i := slices.Index(t.Sub.Topics(), topic); i >= 0 {
			return t, t.Inputs[i]
		}
	}
	return nil, nil
}

// deliver processes records and all that comes of them.
func (d *TestDriver) deliver(records ...*kgo.Record) error {
	for queue := records; len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		r.Partition, r.Offset = 0, d.offsets[r.Topic]
		d.offsets[r.Topic]++
		if r.Timestamp.IsZero() {
			r.Timestamp = d.Now()
		}
		r.Timestamp = r.Timestamp.Truncate(time.Millisecond)
		if table, ok := d.program.globals[r.Topic]; ok && r.Key != nil {
			table.Replay(r.Key, r.Value)
		}
		t, in := d.reader(r.Topic)
		if t == nil {
			continue
		}
		in.Push([]*kgo.Record{r})
		out, err := d.run(t)
		if err != nil {
			in.Clear()
			return err
		}
		queue = append(queue, out...)
	}
	return nil
}

// run steps a task until it has nothing to do, and commits each step.
func (d *TestDriver) run(t *task.Task) (sent []*kgo.Record, err error) {
	for t.Ready() {
		out, err := t.Step(&d.stats)
		if err != nil {
			return nil, exportError(err)
		}
		for _, store := range t.Stores {
			if err := store.Commit(state.Checkpoint{}); err != nil {
				return nil, err
			}
		}
		for _, r := range out {
			if d.isSink(r.Topic) {
				d.unread[r.Topic] = append(d.unread[r.Topic], r)
			}
		}
		sent = append(sent, out...)
	}
	return sent, nil
}

// A TestTopic writes to a source, or reads from a sink, of a [TestDriver].
type TestTopic[K, V any] struct {
	driver *TestDriver
	serdes serdes[K, V]
}

// NewTestTopic returns a topic of d. Both serdes are required.
func NewTestTopic[K, V any](d *TestDriver, topic string, key serde.Serde[K], value serde.Serde[V]) *TestTopic[K, V] {
	return &TestTopic[K, V]{d, serdes[K, V]{topic, key, value}}
}

func (t *TestTopic[K, V]) check(role string, has bool) error {
	switch {
	case t.serdes.key == nil || t.serdes.value == nil:
		return fmt.Errorf("%w: test topic %q lacks a serde", ErrConfig, t.serdes.topic)
	case !has:
		return fmt.Errorf("%w: %q is not a %s of the topology", ErrConfig, t.serdes.topic, role)
	}
	return nil
}

// Write runs each record through the whole topology. It returns the
// [*RecordError] that would stop an application. After a [Retryable] error it returns
// nil, and the record waits for [TestDriver.AdvanceWallClock].
func (t *TestTopic[K, V]) Write(records ...Record[K, V]) error {
	_, in := t.driver.reader(t.serdes.topic)
	_, global := t.driver.program.globals[t.serdes.topic]
	if err := t.check("source", in != nil || global); err != nil {
		return err
	}
	for _, r := range records {
		key, value, err := t.serdes.encode(r.Key, r.Value)
		if err != nil {
			return fmt.Errorf("streams: %w", err)
		}
		raw := &kgo.Record{Topic: t.serdes.topic, Key: slices.Clone(key), Value: slices.Clone(value), Timestamp: r.Timestamp, Headers: r.Headers}
		if err := t.driver.deliver(raw); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the records that the topology has written since the last call.
func (t *TestTopic[K, V]) Read() ([]Record[K, V], error) {
	if err := t.check("sink", t.driver.isSink(t.serdes.topic)); err != nil {
		return nil, err
	}
	var records []Record[K, V]
	for _, raw := range t.driver.unread[t.serdes.topic] {
		r, err := t.serdes.decode(raw)
		if err != nil {
			return nil, fmt.Errorf("streams: %w", err)
		}
		records = append(records, r)
	}
	delete(t.driver.unread, t.serdes.topic)
	return records, nil
}
