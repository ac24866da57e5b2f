package streams_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams"
)

// withNames looks each value of "in" up in "names".
func withNames(left bool) (*streams.Topology, *streams.GlobalTable[string, string]) {
	t := new(streams.Topology)
	names, in := streams.FromGlobalTable(t, "names", str, str), streams.From(t, "in", str, str)
	value := func(_, value string) string { return value }
	if left {
		streams.LeftJoinGlobal(in, names, value, func(_, _, name string, found bool) (string, error) {
			return fmt.Sprint(name, found), nil
		}).To("out", str, str)
	} else {
		streams.JoinGlobal(in, names, value, func(_, _, name string) (string, error) { return name, nil }).To("out", str, str)
	}
	return t, names
}

func TestGlobalJoins(t *testing.T) {
	for left, want := range map[bool]string{false: "a=one", true: "a=onetrue b=false c=false"} {
		topology, names := withNames(left)
		d := must(streams.NewTestDriver(topology))
		play(t, d, "names", "1=old@0 2=two@0 1=one@0")
		noError(t, streams.NewTestTopic(d, "names", str, raw).Write(streams.Record[string, []byte]{Key: "2"}))
		wantText(t, pipe(t, d, "a=1", "b=2", "c=3"), want)
		if name, found, err := names.Query(d, "1"); name != "one" || !found || err != nil {
			t.Errorf("got %q, %v, %v", name, found, err)
		}
		_, _, err := streams.FromGlobalTable(new(streams.Topology), "other", str, str).Query(d, "1")
		wantError(t, err, streams.ErrUnknownStore, `global table "other"`)

		streams.FromGlobalTable(topology, "names", str, str)
		_, err = streams.NewTestDriver(topology)
		wantError(t, err, streams.ErrConfig, "appears twice")
	}
}

func TestEveryInstanceHasTheWholeGlobalTable(t *testing.T) {
	c := newCluster(t, 2, kfake.SeedTopics(3, "names"))
	words := vocabulary(300)
	var rows []*kgo.Record
	for i, word := range words {
		rows = append(rows, &kgo.Record{Topic: "names", Partition: int32(i % 3), Key: []byte(word), Value: []byte("old")})
	}
	c.produce(rows...)
	c.write(words...)
	topology, names := withNames(false)
	group := []*instance{c.start(topology, exactlyOnce, watchful), c.start(topology, exactlyOnce, watchful)}
	c.awaitRecords("out", len(words)) // none came before its row

	must(c.admin.UpdatePartitions(t.Context(), 4, "names"))
	c.client = c.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	c.produce(&kgo.Record{Topic: "names", Key: []byte("w0")}, &kgo.Record{Topic: "names", Partition: 3, Key: []byte("w1"), Value: []byte("new")})
	for _, in := range group {
		eventually(t, "the changes", func() error {
			_, found, err := names.Query(in.App, "w0")
			name, _, _ := names.Query(in.App, "w1")
			return errors.Join(err, expect(!found && name == "new", "got %v and %q", found, name))
		})
	}
	group[1].stop()
	_, _, err := names.Query(group[1].App, "w1")
	wantError(t, err, streams.ErrNotRunning)

	c.must(c.DeleteTopic("names"))
	wantError(t, group[0].wait(), streams.ErrTopics, "names")
	wantError(t, c.start(topology).wait(), streams.ErrTopics, "names")
}

func TestInstanceWithOtherWindowsIsRefused(t *testing.T) {
	c := newCluster(t, 2)
	counting := func(size, grace time.Duration) *streams.Topology {
		return finalCounts(streams.MemoryWindowStore("w", streams.Tumbling(size, grace), str, long))
	}
	first := c.start(counting(time.Minute, 0))
	settle(t, 2, first)
	wantError(t, c.start(counting(time.Hour, 0)).wait(), streams.ErrAssignment, `store "w" holds windows of 3600000 ms`)
	settle(t, 2, first, c.start(counting(time.Minute, time.Second)))
}
