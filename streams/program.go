package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/internal/partition"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// A program is a checked topology with an application's settings. It builds the
// typed operations of each task.
type program struct {
	settings *settings
	plan     *graph.Plan
	stores   map[string]*boundStore
}

// A boundStore is a store with its place in the plan and its resolved serdes.
type boundStore struct {
	*graph.PlannedStore
	owner  AnyStore
	serdes storeSerdes
}

// compile checks t, and tells the settings how to build a task.
func compile(t *Topology, s *settings) (*program, error) {
	if t == nil {
		t = new(Topology)
	}
	plan, errs := t.graph.Plan(s.ApplicationID, s.DeadLetterTopic)
	p := &program{settings: s, plan: plan, stores: map[string]*boundStore{}}
	if errs = slices.Concat(t.errs, errs); len(errs) == 0 {
		errs = p.bind(t)
	}
	if len(errs) > 0 {
		return nil, fmt.Errorf("%w: %w", ErrConfig, errors.Join(errs...))
	}
	s.Partitioner = partition.Partitioner()
	s.Build = func(t *task.Task) { (&builder{program: p}).build(t) }
	return p, nil
}

// bind resolves the serdes of the stores, and builds a task of each sub-topology to
// find the other serdes that are missing.
func (p *program) bind(t *Topology) []error {
	b := &builder{program: p}
	for _, sub := range p.plan.Subs {
		for _, store := range sub.Stores {
			owner := t.stores[store.Store]
			p.stores[store.Name] = &boundStore{store, owner, owner.bind(b, store.Changelog)}
		}
		task.New(context.Background(), &task.Config{Build: b.build, Now: p.settings.Now}, sub, 0, make([]*state.Store, len(sub.Stores)))
	}
	return b.errs
}

func (p *program) store(name string) (*boundStore, error) {
	if s := p.stores[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrUnknownStore, name)
}

// The Op of a node makes one task's copy of its operation.
type (
	sourceOp           func(b *builder, topic string) func(*kgo.Record)
	recordOp[K, V any] func(b *builder) func(Record[K, V])
)

// A builder makes one task's operations.
type builder struct {
	*program
	ctx *Context
	// built has each node's func(Record[K, V]), since several parents may share it.
	built map[*graph.Node]any
	errs  []error
}

func (b *builder) build(t *task.Task) {
	b.ctx, b.built = &Context{task: t}, map[*graph.Node]any{}
	for i, store := range t.Sub.Stores {
		b.ctx.stores = append(b.ctx.stores, storePart{b.stores[store.Name], t.Stores[i]})
	}
	for _, in := range t.Inputs {
		in.Process = in.Source.Op.(sourceOp)(b, in.Topic)
	}
}

// below returns a function that passes a record to each child of n.
func below[K, V any](b *builder, n *graph.Node) func(Record[K, V]) {
	var children []func(Record[K, V])
	for _, child := range n.Children {
		if b.built[child] == nil {
			b.built[child] = child.Op.(recordOp[K, V])(b)
		}
		children = append(children, b.built[child].(func(Record[K, V])))
	}
	if len(children) == 1 {
		return children[0]
	}
	ctx := b.ctx
	return func(r Record[K, V]) {
		for _, child := range children {
			if ctx.ok(nil) {
				child(r)
			}
		}
	}
}

func (b *builder) errorf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	// Both ends of a repartition, or a table and its store, find the same fault.
	if !slices.ContainsFunc(b.errs, func(e error) bool { return e.Error() == err.Error() }) {
		b.errs = append(b.errs, err)
	}
}
