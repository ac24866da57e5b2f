package streams

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
)

// A Topology is a graph of operations, begun with [From] or [FromTable]. The zero
// value is empty and ready to use. Mistakes in it are reported by [New]. Build it
// in one goroutine, and do not change it afterwards.
type Topology struct {
	sources []*source
	errs    []error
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

// A source is a topic, and what the operations below it need.
type source struct {
	// name is a topic's, or a repartition's if it has an upstream.
	name     string
	upstream *source
	table    bool
	stores   []AnyStore
	sinks    []string
	build    func(*builder) func(*kgo.Record)
}

// A Stream is a sequence of records. It may feed several operations, which see
// each record in the order in which they were added.
//
// The functions given to operations run on every thread at once. They may run
// again for the same record after a failure.
type Stream[K, V any] struct {
	topology *Topology
	source   *source
	// rekeyed means that a key may be in another key's partition.
	rekeyed bool
	next    []func(*builder) func(Record[K, V])
}

// build makes one task's copy of the operations below s.
func (s *Stream[K, V]) build(b *builder) func(Record[K, V]) {
	var steps []func(Record[K, V])
	for _, next := range s.next {
		steps = append(steps, next(b))
	}
	if len(steps) == 1 {
		return steps[0]
	}
	return func(r Record[K, V]) {
		for _, step := range steps {
			if b.ctx.err == nil {
				step(r)
			}
		}
	}
}

// then adds an operation below s.
func then[K, V, K2, V2 any](s *Stream[K, V], rekeys bool, op func(*Context, func(Record[K2, V2])) func(Record[K, V])) *Stream[K2, V2] {
	out := &Stream[K2, V2]{topology: s.topology, source: s.source, rekeyed: s.rekeyed || rekeys}
	s.next = append(s.next, func(b *builder) func(Record[K, V]) { return op(b.ctx, out.build(b)) })
	return out
}

func (t *Topology) errorf(format string, args ...any) {
	t.errs = append(t.errs, fmt.Errorf(format, args...))
}

// From returns the records of a topic. Here and elsewhere, a nil serde stands for
// the default one, which must then be set. A topology may read a topic once.
func From[K, V any](t *Topology, topic string, key serde.Serde[K], value serde.Serde[V]) *Stream[K, V] {
	return read(t, &source{name: topic}, key, value)
}

func read[K, V any](t *Topology, src *source, key serde.Serde[K], value serde.Serde[V]) *Stream[K, V] {
	s := &Stream[K, V]{topology: t, source: src}
	src.build = func(b *builder) func(*kgo.Record) {
		serdes := resolve(b, src.String(), b.settings.topicOf(src), key, value)
		ctx, next := b.ctx, s.build(b)
		return func(raw *kgo.Record) {
			if r, err := serdes.decode(raw); ctx.ok(err) {
				next(r)
			}
		}
	}
	t.sources = append(t.sources, src)
	return s
}

func (src *source) String() string {
	if src.upstream != nil {
		return fmt.Sprintf("repartition %q", src.name)
	}
	return fmt.Sprintf("source %q", src.name)
}

// To writes the records to a topic, in the partitions that Java would choose.
func (s *Stream[K, V]) To(topic string, key serde.Serde[K], value serde.Serde[V]) {
	s.source.sinks = append(s.source.sinks, topic)
	s.next = append(s.next, func(b *builder) func(Record[K, V]) {
		return write(b.ctx, resolve(b, fmt.Sprintf("sink %q", topic), topic, key, value))
	})
}

func write[K, V any](ctx *Context, serdes *serdes[K, V]) func(Record[K, V]) {
	return func(r Record[K, V]) {
		if key, value, err := serdes.encode(r.Key, r.Value); ctx.ok(err) {
			ctx.send(serdes.topic, key, value, r.Timestamp, r.Headers)
		}
	}
}

// Repartition sends the records through the topic <application.id>-<name>-repartition,
// so that equal keys meet in one task. An operation that may change keys must be
// followed by it before [Count], [Aggregate] or a join.
func (s *Stream[K, V]) Repartition(name string, key serde.Serde[K], value serde.Serde[V]) *Stream[K, V] {
	src := &source{name: name, upstream: s.source}
	s.next = append(s.next, func(b *builder) func(Record[K, V]) {
		return write(b.ctx, resolve(b, src.String(), b.settings.topicOf(src), key, value))
	})
	return read(s.topology, src, key, value)
}

// Filter keeps the records for which keep returns true.
func (s *Stream[K, V]) Filter(keep func(K, V) bool) *Stream[K, V] {
	return then(s, false, func(_ *Context, next func(Record[K, V])) func(Record[K, V]) {
		return func(r Record[K, V]) {
			if keep(r.Key, r.Value) {
				next(r)
			}
		}
	})
}

// Map replaces each record's key and value.
func Map[K, V, K2, V2 any](s *Stream[K, V], f func(K, V) (K2, V2, error)) *Stream[K2, V2] {
	return mapRecords(s, true, f)
}

// MapValues replaces each record's value. Keys stay, so no repartition is needed.
func MapValues[K, V, V2 any](s *Stream[K, V], f func(K, V) (V2, error)) *Stream[K, V2] {
	return mapRecords(s, false, func(key K, value V) (K, V2, error) {
		mapped, err := f(key, value)
		return key, mapped, err
	})
}

func mapRecords[K, V, K2, V2 any](s *Stream[K, V], rekeys bool, f func(K, V) (K2, V2, error)) *Stream[K2, V2] {
	return then(s, rekeys, func(ctx *Context, next func(Record[K2, V2])) func(Record[K, V]) {
		return func(r Record[K, V]) {
			if key, value, err := f(r.Key, r.Value); ctx.ok(err) {
				next(derive(r, key, value))
			}
		}
	})
}

// FlatMap replaces each record with those that f emits before it returns.
func FlatMap[K, V, K2, V2 any](s *Stream[K, V], f func(key K, value V, emit func(K2, V2)) error) *Stream[K2, V2] {
	return then(s, true, func(ctx *Context, next func(Record[K2, V2])) func(Record[K, V]) {
		var in Record[K, V]
		emit := func(key K2, value V2) {
			if ctx.err == nil {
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
	s.source.stores = append(s.source.stores, stores...)
	return then(s, true, func(ctx *Context, next func(Record[K2, V2])) func(Record[K, V]) {
		emit := func(r Record[K2, V2]) {
			if ctx.err == nil {
				next(r)
			}
		}
		return func(r Record[K, V]) { ctx.ok(f(ctx, r, emit)) }
	})
}
