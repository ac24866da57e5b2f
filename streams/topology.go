package streams

import (
	"fmt"
	"reflect"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams/internal/graph"
)

// A Topology is a graph of operations, begun with [From] or [FromTable]. The zero
// value is empty and ready to use. Mistakes in it are reported by [New]. Build it
// in one goroutine, and do not change it afterwards.
type Topology struct {
	graph  graph.Graph
	stores map[*graph.Store]AnyStore
	errs   []error
}

// A Record is a key and a value as a processor sees them.
type Record[K, V any] struct {
	Key   K
	Value V
	// Timestamp is the input's, unless a processor changes it. Zero means now.
	Timestamp time.Time
	// Headers are shared with other records: replace the slice, do not change it.
	Headers []kgo.RecordHeader
}

// derive returns a record with r's timestamp and headers.
func derive[K, V, K2, V2 any](r Record[K, V], key K2, value V2) Record[K2, V2] {
	return Record[K2, V2]{key, value, r.Timestamp, r.Headers}
}

// A Stream is a sequence of records. It may feed several operations, which see
// each record in the order in which they were added.
//
// The functions given to operations run on every thread at once. They may run
// again for the same record after a failure.
type Stream[K, V any] struct {
	topology *Topology
	node     *graph.Node
	// rekeyed means that a key may be in another key's partition.
	rekeyed bool
}

// then adds an operation below s.
func then[K, V, K2, V2 any](s *Stream[K, V], name string, rekeys bool, op func(*Context, func(Record[K2, V2])) func(Record[K, V])) *Stream[K2, V2] {
	n := s.topology.graph.Add(&graph.Node{Name: name}, s.node)
	n.Op = recordOp[K, V](func(b *builder) func(Record[K, V]) { return op(b.ctx, below[K2, V2](b, n)) })
	return &Stream[K2, V2]{s.topology, n, s.rekeyed || rekeys}
}

// uses gives stores to the operation that makes s.
func (s *Stream[K, V]) uses(stores ...AnyStore) *Stream[K, V] {
	t := s.topology
	if t.stores == nil {
		t.stores = map[*graph.Store]AnyStore{}
	}
	for _, store := range stores {
		if store == nil || reflect.ValueOf(store).IsNil() {
			t.errorf("a store below %v is nil", s.node.FirstSource())
			continue
		}
		t.stores[store.spec()] = store
		s.node.Stores = append(s.node.Stores, store.spec())
	}
	return s
}

func (t *Topology) errorf(format string, args ...any) {
	t.errs = append(t.errs, fmt.Errorf(format, args...))
}

// From returns the records of a topic. Here and elsewhere, a nil serde stands for
// the default one, which must then be set. A topology may read a topic once.
func From[K, V any](t *Topology, topic string, key serde.Serde[K], value serde.Serde[V]) *Stream[K, V] {
	return read(t, &graph.Node{Kind: graph.Source, Topics: []string{topic}}, key, value)
}

func read[K, V any](t *Topology, n *graph.Node, key serde.Serde[K], value serde.Serde[V]) *Stream[K, V] {
	n.Op = sourceOp(func(b *builder, topic string) func(*kgo.Record) {
		serdes := resolve(b, n.String(), topic, key, value)
		ctx, next := b.ctx, below[K, V](b, n)
		return func(raw *kgo.Record) {
			if r, err := serdes.decode(raw); ctx.ok(err) {
				next(r)
			}
		}
	})
	return &Stream[K, V]{topology: t, node: t.graph.Add(n)}
}

// To writes the records to a topic, in the partitions that Java would choose.
func (s *Stream[K, V]) To(topic string, key serde.Serde[K], value serde.Serde[V]) {
	s.write(&graph.Node{Kind: graph.Sink, Topics: []string{topic}}, key, value)
}

func (s *Stream[K, V]) write(n *graph.Node, key serde.Serde[K], value serde.Serde[V]) *graph.Node {
	n.Op = recordOp[K, V](func(b *builder) func(Record[K, V]) {
		ctx, serdes := b.ctx, resolve(b, n.String(), b.plan.Topics(n)[0], key, value)
		return func(r Record[K, V]) {
			if key, value, err := serdes.encode(r.Key, r.Value); ctx.ok(err) {
				ctx.task.Send(serdes.topic, key, value, r.Timestamp, r.Headers)
			}
		}
	})
	return s.topology.graph.Add(n, s.node)
}

// Repartition sends the records through the topic <application.id>-<name>-repartition,
// so that equal keys meet in one task. An operation that may change keys must be
// followed by it before [Count], [Aggregate] or a join.
func (s *Stream[K, V]) Repartition(name string, key serde.Serde[K], value serde.Serde[V]) *Stream[K, V] {
	sink := s.write(&graph.Node{Kind: graph.Sink, Repartition: name}, key, value)
	return read(s.topology, &graph.Node{Kind: graph.Source, Repartition: name, Writer: sink}, key, value)
}

// Filter keeps the records for which keep returns true.
func (s *Stream[K, V]) Filter(keep func(K, V) bool) *Stream[K, V] {
	return then(s, "filter", false, func(_ *Context, next func(Record[K, V])) func(Record[K, V]) {
		return func(r Record[K, V]) {
			if keep(r.Key, r.Value) {
				next(r)
			}
		}
	})
}

// Map replaces each record's key and value.
func Map[K, V, K2, V2 any](s *Stream[K, V], f func(K, V) (K2, V2, error)) *Stream[K2, V2] {
	return mapRecords(s, "map", true, f)
}

// MapValues replaces each record's value. Keys stay, so no repartition is needed.
func MapValues[K, V, V2 any](s *Stream[K, V], f func(K, V) (V2, error)) *Stream[K, V2] {
	return mapRecords(s, "map values", false, func(key K, value V) (K, V2, error) {
		mapped, err := f(key, value)
		return key, mapped, err
	})
}

func mapRecords[K, V, K2, V2 any](s *Stream[K, V], name string, rekeys bool, f func(K, V) (K2, V2, error)) *Stream[K2, V2] {
	return then(s, name, rekeys, func(ctx *Context, next func(Record[K2, V2])) func(Record[K, V]) {
		return func(r Record[K, V]) {
			if key, value, err := f(r.Key, r.Value); ctx.ok(err) {
				next(derive(r, key, value))
			}
		}
	})
}

// FlatMap replaces each record with those that f emits before it returns.
func FlatMap[K, V, K2, V2 any](s *Stream[K, V], f func(key K, value V, emit func(K2, V2)) error) *Stream[K2, V2] {
	return then(s, "flat map", true, func(ctx *Context, next func(Record[K2, V2])) func(Record[K, V]) {
		var in Record[K, V]
		emit := func(key K2, value V2) {
			if ctx.ok(nil) {
				next(derive(in, key, value))
			}
		}
		return func(r Record[K, V]) {
			in = r
			ctx.ok(f(r.Key, r.Value, emit))
		}
	})
}

// Process calls f for each record. It may use the stores listed, and emit records
// before it returns. Streams that share a store must be co-partitioned.
func Process[K, V, K2, V2 any](s *Stream[K, V], f func(ctx *Context, in Record[K, V], emit func(Record[K2, V2])) error, stores ...AnyStore) *Stream[K2, V2] {
	return then(s, "process", true, func(ctx *Context, next func(Record[K2, V2])) func(Record[K, V]) {
		emit := func(r Record[K2, V2]) {
			if ctx.ok(nil) {
				next(r)
			}
		}
		return func(r Record[K, V]) { ctx.ok(f(ctx, r, emit)) }
	}).uses(stores...)
}
