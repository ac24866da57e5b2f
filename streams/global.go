package streams

import (
	"fmt"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams/internal/engine"
	"github.com/kpress-go/kpress/streams/internal/graph"
)

// A GlobalTable is the latest value of each key of a topic, all of which every instance
// holds in memory. So any task can look up any key, however the topic is partitioned.
//
// An instance reads the whole topic before it takes tasks, and then follows it. A lookup
// sees what has arrived by then, whatever the timestamps.
type GlobalTable[K, V any] struct {
	topology *Topology
	topic    string
	key      serde.Serde[K]
	value    serde.Serde[V]
}

// FromGlobalTable returns the table of a topic. A null value deletes its key, and a
// record with a null key is ignored. A value is deserialized when it is looked up.
func FromGlobalTable[K, V any](t *Topology, topic string, key serde.Serde[K], value serde.Serde[V]) *GlobalTable[K, V] {
	g := &GlobalTable[K, V]{t, topic, key, value}
	t.graph.Add(&graph.Node{Kind: graph.Global, Topics: []string{topic}, Op: globalOp(func(b *builder) storeSerdes {
		return resolve(b, g.String(), topic, key, value)
	})})
	return g
}

// A globalOp is the Op of a global table. It resolves the table's serdes.
type globalOp func(*builder) storeSerdes

// A boundGlobal is an instance's copy of a global table.
type boundGlobal struct {
	*engine.Global
	serdes storeSerdes
}

// String describes the table as errors do.
func (g *GlobalTable[K, V]) String() string { return fmt.Sprintf("global table %q", g.topic) }

// Get returns the value of key to a processor.
func (g *GlobalTable[K, V]) Get(ctx *Context, key K) (value V, found bool, err error) {
	return g.get(ctx.globals, key)
}

// Query returns the value of key to other code. It fails with [ErrNotAvailable] until
// the instance has read the topic.
func (g *GlobalTable[K, V]) Query(in Instance, key K) (value V, found bool, err error) {
	globals, err := in.globals()
	if err != nil {
		return value, false, err
	}
	return g.get(globals, key)
}

func (g *GlobalTable[K, V]) get(globals map[string]boundGlobal, key K) (value V, found bool, err error) {
	table := globals[g.topic]
	serdes, ok := table.serdes.(*serdes[K, V])
	if !ok {
		return value, false, fmt.Errorf("%w: %v", ErrUnknownStore, g)
	}
	if !table.Loaded.Load() {
		return value, false, fmt.Errorf("%w: %v is being read", ErrNotAvailable, g)
	}
	data, err := serdes.encodeKey(key)
	if err == nil && data != nil {
		data, err = table.Read(data, false)
	}
	if err != nil {
		return value, false, err
	}
	return serdes.decodeStored(data)
}

// JoinGlobal combines each record with the table's value for the key that choose returns,
// and drops those that have none. It keeps the record's key, and needs no repartition.
func JoinGlobal[K, V, TK, T, R any](s *Stream[K, V], table *GlobalTable[TK, T], choose func(K, V) TK, f func(key K, value V, row T) (R, error)) *Stream[K, R] {
	return joinGlobal(s, table, false, choose, func(key K, value V, row T, _ bool) (R, error) { return f(key, value, row) })
}

// LeftJoinGlobal is like [JoinGlobal], but also calls f for the records without a match.
func LeftJoinGlobal[K, V, TK, T, R any](s *Stream[K, V], table *GlobalTable[TK, T], choose func(K, V) TK, f func(key K, value V, row T, found bool) (R, error)) *Stream[K, R] {
	return joinGlobal(s, table, true, choose, f)
}

func joinGlobal[K, V, TK, T, R any](s *Stream[K, V], table *GlobalTable[TK, T], left bool, choose func(K, V) TK, f func(K, V, T, bool) (R, error)) *Stream[K, R] {
	if table == nil || table.topology != s.topology {
		s.topology.errorf("the global table that is joined with %v is nil or belongs to another topology", s.node.FirstSource())
	}
	return lookUp(s, fmt.Sprint("join ", table), left, func(ctx *Context, key K, value V) (T, bool, error) {
		return table.Get(ctx, choose(key, value))
	}, f)
}
