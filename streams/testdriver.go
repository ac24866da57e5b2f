package streams

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// A TestDriver runs a topology in the caller's goroutine, with no broker and no
// files. Each topic has one partition, and each record is committed at once.
// Records go in and out through a [TestTopic]. It is not safe for concurrent use.
type TestDriver struct {
	plan      *plan
	pipelines []*pipeline // by sub-topology
	offsets   map[string]int64
	unread    map[string][]*kgo.Record
	stats     Stats
}

// NewTestDriver checks the topology as [New] does. Of the options, the default
// serdes, the error policy, the logger and the application id matter; none is needed.
func NewTestDriver(t *Topology, opts ...Option) (*TestDriver, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if s.applicationID == "" {
		s.applicationID = "test"
	}
	p, err := newPlan(t, s)
	if err != nil {
		return nil, err
	}
	d := &TestDriver{plan: p, offsets: map[string]int64{}, unread: map[string][]*kgo.Record{}}
	for _, sub := range p.subs {
		parts := sub.newParts()
		for _, part := range parts {
			part.Store = state.InMemory()
		}
		d.pipelines = append(d.pipelines, newPipeline(&builder{settings: s}, sub, TaskID{Subtopology: sub.id}, parts))
	}
	return d, nil
}

// Stats returns the driver's counters.
func (d *TestDriver) Stats() Stats { return d.stats }

func (d *TestDriver) localStore(name string) (localStore, error) {
	s, err := d.plan.store(name)
	if err != nil {
		return localStore{}, err
	}
	return localStore{plannedStore: s, parts: []*storePart{d.pipelines[s.sub.id].stores[s.index]}}, nil
}

// reader returns the pipeline that reads topic, or nil.
func (d *TestDriver) reader(topic string) (p *pipeline, input int) {
	for i, sub := range d.plan.subs {
		if input := slices.Index(sub.topics(), topic); input >= 0 {
			return d.pipelines[i], input
		}
	}
	return nil, 0
}

// deliver processes r and all that comes of it.
func (d *TestDriver) deliver(r *kgo.Record) error {
	for queue := []*kgo.Record{r}; len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		r.Partition, r.Offset = 0, d.offsets[r.Topic]
		d.offsets[r.Topic]++
		if r.Timestamp.IsZero() {
			r.Timestamp = time.Now()
		}
		r.Timestamp = r.Timestamp.Truncate(time.Millisecond)
		p, input := d.reader(r.Topic)
		if p == nil {
			continue
		}
		out, err := p.process(input, r, &d.stats)
		if err != nil {
			return err
		}
		for _, part := range p.stores {
			if err := part.Commit(state.Checkpoint{}); err != nil {
				return err
			}
		}
		for _, r := range out {
			if slices.Contains(d.plan.sinks, r.Topic) {
				d.unread[r.Topic] = append(d.unread[r.Topic], r)
			}
		}
		queue = append(queue, out...)
	}
	return nil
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
// [*RecordError] that would stop an application.
func (t *TestTopic[K, V]) Write(records ...Record[K, V]) error {
	p, _ := t.driver.reader(t.serdes.topic)
	if err := t.check("source", p != nil); err != nil {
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
	if err := t.check("sink", slices.Contains(t.driver.plan.sinks, t.serdes.topic)); err != nil {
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
