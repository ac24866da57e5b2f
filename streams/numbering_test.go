package streams_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kpress-go/kpress/streams"
)

// Sub-topology numbers name state folders, so a topology must keep them from one
// release to the next.
func TestSubtopologyNumbersAreStable(t *testing.T) {
	topology := new(streams.Topology)
	var got []string
	// probe notes the task in which a stream's records are processed.
	probe := func(name string, s *streams.Stream[string, string], stores ...streams.AnyStore) {
		streams.Process(s, func(ctx *streams.Context, _ text, _ func(text)) error {
			got = append(got, fmt.Sprintf("%s:%d", name, ctx.Task().Subtopology))
			return nil
		}, stores...)
	}
	from := func(topic string) *streams.Stream[string, string] { return streams.From(topology, topic, str, str) }
	store := func(name string) *streams.Store[string, string] { return streams.MemoryStore(name, str, str) }

	a, b := from("a"), from("b")
	second := b.Repartition("second", str, str)
	first := a.Repartition("first", str, str)
	c, d, e := from("c"), from("d"), from("e")
	table := streams.FromTable(topology, "table", store("rows"))
	third := first.Repartition("third", str, str)
	x, y := store("x"), store("y")
	probe("a", a)
	probe("b", b, x)
	probe("c", c)
	probe("d", d, y) // joined to b only through e
	probe("e", e, x, y)
	probe("first", first)
	probe("second", streams.LeftJoin(second, table, func(_, v, _ string, _ bool) (string, error) { return v, nil }))
	probe("third", third)
	probe("table", table.Stream())

	driver := must(streams.NewTestDriver(topology))
	for _, topic := range []string{"a", "b", "c", "d", "e", "table"} {
		if err := streams.NewTestTopic(driver, topic, str, str).Write(text{}); err != nil {
			t.Fatal(err)
		}
	}
	slices.Sort(got)
	wantText(t, strings.Join(got, " "), "a:0 b:1 c:4 d:1 e:1 first:3 second:2 table:2 third:5")
}
