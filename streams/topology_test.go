package streams_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

type text = streams.Record[string, string]

// pipe writes "key=value" pairs to "in", and returns those that reach "out".
func pipe(t *testing.T, d *streams.TestDriver, pairs ...string) string {
	t.Helper()
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if err := streams.NewTestTopic(d, "in", str, str).Write(text{Key: key, Value: value}); err != nil {
			t.Fatal(err)
		}
	}
	var out []string
	for _, r := range must(streams.NewTestTopic(d, "out", str, str).Read()) {
		out = append(out, r.Key+"="+r.Value)
	}
	return strings.Join(out, " ")
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatelessOperations(t *testing.T) {
	topology := new(streams.Topology)
	in := streams.From(topology, "in", str, str)
	streams.Map(in.Filter(func(k, _ string) bool { return k != "drop" }), func(k, v string) (string, string, error) { return v, k, nil }).To("out", str, str)
	streams.FlatMap(in, func(k, v string, emit func([]byte, []byte)) error {
		buf := make([]byte, 1) // reused, which must not change what was emitted
		for _, buf[0] = range []byte(v) {
			emit([]byte(k), buf)
		}
		return nil
	}).To("out", raw, raw)
	d := must(streams.NewTestDriver(topology))
	wantText(t, pipe(t, d, "a=xy", "drop=z"), "xy=a a=x a=y drop=z")

	sent := text{Key: "a", Value: "x", Timestamp: time.UnixMilli(5), Headers: []kgo.RecordHeader{{Key: "h"}}}
	if err := streams.NewTestTopic(d, "in", str, str).Write(sent); err != nil {
		t.Fatal(err)
	}
	for _, r := range must(streams.NewTestTopic(d, "out", str, str).Read()) {
		if !r.Timestamp.Equal(sent.Timestamp) || len(r.Headers) != 1 {
			t.Errorf("got %+v, want the input's timestamp and headers", r)
		}
	}
}

func TestNullAndEmptyStayDistinct(t *testing.T) {
	store := streams.MemoryStore("rows", raw, raw)
	topology := new(streams.Topology)
	streams.FromTable(topology, "in", store).Stream().To("out", raw, raw)
	d := must(streams.NewTestDriver(topology))
	in, out := streams.NewTestTopic(d, "in", raw, raw), streams.NewTestTopic(d, "out", raw, raw)
	for _, value := range [][]byte{{}, nil} {
		if err := in.Write(streams.Record[[]byte, []byte]{Key: []byte{}, Value: value}); err != nil {
			t.Fatal(err)
		}
		_, found, err := store.Query(d, []byte{})
		if got := must(out.Read())[0]; got.Key == nil || (got.Value == nil) != (value == nil) || found != (value != nil) || err != nil {
			t.Errorf("for %#v, got %#v, found %v, %v", value, got, found, err)
		}
	}
	wantError(t, in.Write(streams.Record[[]byte, []byte]{Value: []byte("v")}), nil, `store "rows"`, "null key")
}

func TestJoins(t *testing.T) {
	topology := new(streams.Topology)
	in := streams.From(topology, "in", str, str)
	names := streams.FromTable(topology, "names", streams.MemoryStore("names", str, str))
	streams.Join(in, names, func(_, v, name string) (string, error) { return v + "+" + name, nil }).To("out", str, str)
	streams.LeftJoin(in, names, func(_, _, name string, found bool) (string, error) { return fmt.Sprint(name, found), nil }).To("out", str, str)
	d := must(streams.NewTestDriver(topology))
	rows := streams.NewTestTopic(d, "names", str, serde.Nullable(str))
	for _, step := range []struct {
		row  *string
		want string
	}{{new("ann"), "1=x+ann 1=anntrue 2=false"}, {nil, "1=false 2=false"}} {
		if err := rows.Write(streams.Record[string, *string]{Key: "1", Value: step.row}); err != nil {
			t.Fatal(err)
		}
		wantText(t, pipe(t, d, "1=x", "2=y"), step.want)
	}
}

func TestProcessorWithStore(t *testing.T) {
	held := streams.DiskStore("held", str, str)
	topology := new(streams.Topology)
	streams.Process(streams.From(topology, "in", str, str), func(ctx *streams.Context, r text, emit func(text)) error {
		if r.Key != "flush" {
			return held.Put(ctx, r.Key, r.Value)
		}
		topic, _, offset := ctx.Position()
		emit(text{Key: ctx.Task().String(), Value: fmt.Sprint(topic, offset)})
		return held.Range(ctx, func(k, v string) bool {
			emit(text{Key: k, Value: v})
			return held.Delete(ctx, k) == nil
		})
	}, held).To("out", str, str)
	d := must(streams.NewTestDriver(topology))
	wantText(t, pipe(t, d, "b=1", "a=2", "b=3", "flush=", "flush="), "0_0=in3 a=2 b=3 0_0=in4")

	in := streams.NewTestTopic(d, "in", str, str)
	wantError(t, in.Write(text{Key: strings.Repeat("k", 1<<15)}), nil, "32768 bytes", "32767")
	_, err := in.Read()
	wantError(t, err, streams.ErrConfig, "not a sink")
	wantError(t, streams.NewTestTopic(d, "typo", str, str).Write(), streams.ErrConfig, "not a source")
	_, _, err = memoryCounts.Query(d, "a")
	wantError(t, err, streams.ErrUnknownStore)
}

// The aggregate changes its value in place before it fails.
func TestBadRecordHasNoEffects(t *testing.T) {
	sums := streams.MemoryStore("sums", str, raw)
	topology := new(streams.Topology)
	parts := streams.FlatMap(streams.From(topology, "in", str, str), func(k, v string, emit func(string, string)) error {
		for _, part := range strings.Split(v, ",") {
			emit(k, part)
		}
		return nil
	})
	streams.Process(parts, func(ctx *streams.Context, r text, emit func(text)) error {
		sum, found, err := sums.Get(ctx, r.Key)
		if !found {
			sum = []byte{0}
		}
		sum[0]++
		if r.Value == "panic" {
			panic("boom")
		}
		_, bad := strconv.Atoi(r.Value)
		emit(text{Key: r.Key, Value: strconv.Itoa(int(sum[0]))})
		return errors.Join(err, sums.Put(ctx, r.Key, sum), bad)
	}, sums).To("out", str, str)

	d := must(streams.NewTestDriver(topology, streams.WithSkipOnError(), quiet))
	wantText(t, pipe(t, d, "a=1", "a=1,1,bad,1", "b=1,panic", "a=panic", "a=1", "b=1"), "a=1 a=2 b=1")
	if got := d.Stats(); got != (streams.Stats{Processed: 3, Skipped: 3}) {
		t.Errorf("got %+v", got)
	}

	in := streams.NewTestTopic(must(streams.NewTestDriver(topology)), "in", str, str)
	wantError(t, in.Write(text{Value: "1"}, text{Value: "x"}), strconv.ErrSyntax, "topic in, partition 0, offset 1")
	wantError(t, in.Write(text{Value: "panic"}), nil, "offset 2", "boom", "topology_test.go")
}

func TestDefaultSerdes(t *testing.T) {
	build := func() *streams.Topology {
		topology := new(streams.Topology)
		in := streams.From[string, string](topology, "in", nil, nil).Repartition("again", nil, nil)
		streams.Aggregate(in, streams.MemoryStore[string, string]("all", nil, nil), func(_, v, all string) (string, error) {
			return all + v, nil
		}).Stream().To("out", nil, nil)
		return topology
	}
	for _, opts := range [][]streams.Option{
		{streams.WithDefaultKeySerde(str), streams.WithDefaultValueSerde(str)},
		{settings("default.key.serde=string", "default.value.serde=org.apache.kafka.common.serialization.Serdes$StringSerde")},
		{streams.WithDefaultValueSerde(str), settings("default.key.serde=string", "default.value.serde=int64")},
	} {
		wantText(t, pipe(t, must(streams.NewTestDriver(build(), opts...)), "k=a", "k=b"), "k=a k=ab")
	}
	asJSON := must(streams.NewTestDriver(build(), settings("default.key.serde=string", "default.value.serde=json")))
	wantText(t, pipe(t, asJSON, `k="a"`, `k="b"`), `k="a" k="ab"`)

	id := streams.WithApplicationID("app")
	_, err := streams.New(build(), id, streams.WithDefaultKeySerde(str))
	for _, node := range []string{`source "in"`, `repartition "again"`, `store "all"`, `sink "out"`} {
		wantError(t, err, streams.ErrConfig, node+" has no value serde: pass one, or set default.value.serde")
	}
	if strings.Contains(err.Error(), "key") {
		t.Errorf("the keys have a serde, but: %v", err)
	}
	_, err = streams.New(build(), id, streams.WithDefaultKeySerde(raw), streams.WithDefaultValueSerde(str))
	wantError(t, err, streams.ErrConfig, `source "in" needs a key serde for string, but default.key.serde is for []uint8`)
	_, err = streams.New(build(), id, settings("default.key.serde=avro"))
	wantError(t, err, streams.ErrConfig, `default.key.serde is "avro"`, "int64, json, string")

	// An explicit serde wins, so a default of another type does no harm.
	if _, err := streams.New(wordCount(memoryCounts), id, streams.WithBrokers("localhost:9092"), streams.WithDefaultKeySerde(long)); err != nil {
		t.Error(err)
	}
}

func TestTopologyMistakes(t *testing.T) {
	swap := func(k, v string) (string, string, error) { return v, k, nil }
	for want, build := range map[string]func(*streams.Topology, *streams.Stream[string, string]){
		"call Repartition first": func(_ *streams.Topology, in *streams.Stream[string, string]) {
			streams.Count(streams.Map(in, swap).Filter(nil), memoryCounts)
		},
		`source "in" appears twice`: func(t *streams.Topology, _ *streams.Stream[string, string]) { streams.From(t, "in", raw, raw) },
		`repartition "r" appears twice`: func(_ *streams.Topology, in *streams.Stream[string, string]) {
			in.Repartition("r", str, str).Repartition("r", str, str)
		},
		`two stores are named "counts"`: func(_ *streams.Topology, in *streams.Stream[string, string]) {
			streams.Count(in, memoryCounts)
			streams.Count(in, diskCounts)
		},
		`store "../x" has an invalid name`: func(_ *streams.Topology, in *streams.Stream[string, string]) {
			streams.Count(in, streams.DiskStore("../x", str, long))
		},
		`sink "" has an invalid name`: func(_ *streams.Topology, in *streams.Stream[string, string]) { in.To("", str, str) },
		"is nil":                      func(_ *streams.Topology, in *streams.Stream[string, string]) { streams.Count(in, nil) },
		"another topology": func(_ *streams.Topology, in *streams.Stream[string, string]) {
			streams.Join[string, string, int64, string](in, streams.FromTable(new(streams.Topology), "t", memoryCounts), nil)
		},
	} {
		topology := new(streams.Topology)
		build(topology, streams.From(topology, "in", str, str))
		_, err := streams.NewTestDriver(topology)
		wantError(t, err, streams.ErrConfig, want)
	}
	_, err := streams.NewTestDriver(new(streams.Topology))
	wantError(t, err, streams.ErrConfig, "no source")
}

func TestBadSettings(t *testing.T) {
	for want, opts := range map[string][]streams.Option{
		"application.id is required":         {streams.WithApplicationID("")},
		"set bootstrap.servers":              {streams.WithBrokers()},
		"application.id has an invalid name": {streams.WithApplicationID("..")},
		"num.stream.threads":                 {streams.WithThreads(0)},
		"num.standby.replicas":               {streams.WithStandbyReplicas(-1)},
		"replication.factor":                 {streams.WithReplicationFactor(0)},
		"application.server":                 {streams.WithApplicationServer("host")},
		"commit.interval.ms":                 {streams.WithCommitInterval(-1)},
		"transaction.timeout.ms":             {exactlyOnce, streams.WithCommitInterval(time.Minute)},
		"processing.guarantee":               {streams.WithGuarantee(7)},
		"is also a source":                   {streams.WithDeadLetterTopic("in")},
		"dead-letter topic is empty":         {streams.WithDeadLetterTopic("")},
		"idempoten":                          {exactlyOnce, settings("acks=1")},
	} {
		_, err := streams.New(copyTopic("in"), slices.Insert(opts, 0, streams.WithApplicationID("app"), streams.WithBrokers("localhost:9092"))...)
		wantError(t, err, streams.ErrConfig, want)
	}
}
