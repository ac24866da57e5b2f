//go:build linux

package streams_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

// A rig runs an exactly-once application in the test's process, on the shared broker.
// Its tests need what a fake broker lacks: checks of timestamps, the clean-up after
// a deleted topic, and a real coordinator.
type rig struct {
	*testing.T
	brokers                []string
	admin                  *kadm.Client
	id, input, output, dir string
}

func newRig(t *testing.T, outputSettings ...string) *rig {
	t.Parallel()
	brokers := harness.Brokers(t)
	return &rig{
		t, brokers, kadm.NewClient(harness.Client(t, brokers)), harness.Name(t),
		harness.Topic(t, brokers, 1, "message.timestamp.after.max.ms=9223372036854775807"), harness.Topic(t, brokers, 1, outputSettings...), t.TempDir(),
	}
}

// A run is a running instance.
type run struct {
	*streams.App
	stop func()
	// wait returns what Run does.
	wait func() error
}

func (r *rig) start(topology *streams.Topology, opts ...streams.Option) run {
	app, err := streams.New(topology, append([]streams.Option{
		streams.WithApplicationID(r.id), streams.WithBrokers(r.brokers...), streams.WithGuarantee(streams.ExactlyOnce),
		streams.WithStateDir(r.dir), streams.WithLogger(slog.New(slog.NewTextHandler(r.Output(), nil))),
	}, opts...)...)
	check(r, err)
	ctx, cancel := context.WithTimeout(r.Context(), harness.Patience)
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = app.Run(ctx)
	}()
	wait := func() error { <-done; return err }
	r.Cleanup(func() { <-done })
	return run{app, func() { cancel(); check(r, wait()) }, wait}
}

func (r *rig) write(n int, record func(i int) *kgo.Record) {
	i := -1
	producer := harness.Client(r, r.brokers, kgo.DefaultProduceTopic(r.input), kgo.ProducerBatchMaxBytes(2<<20))
	produce(r, producer, n, func() *kgo.Record { i++; return record(i) })
}

// awaitOutput returns the values of the output that have a prefix, once there are n.
func (r *rig) awaitOutput(prefix string, n int) (values []string) {
	r.Helper()
	harness.Eventually(r, "the output", func(context.Context) error {
		values = nil
		readAll(r, r.brokers, r.output, func(rec *kgo.Record) {
			if strings.HasPrefix(string(rec.Value), prefix) {
				values = append(values, string(rec.Value))
			}
		})
		if len(values) != n {
			return fmt.Errorf("got %d records, want %d", len(values), n)
		}
		return nil
	})
	return values
}

func (r *rig) awaitCount(in run, key string, want int64) {
	r.Helper()
	harness.Eventually(r, "the count of "+key, func(context.Context) error {
		if got, _, err := keyCounts.Query(in.App, key); got != want || err != nil {
			return errors.Join(err, fmt.Errorf("got %d, want %d", got, want))
		}
		return nil
	})
}

func (r *rig) deleteTopic(topic string) {
	_, err := r.admin.DeleteTopic(r.Context(), topic)
	check(r, err)
}

// mapping copies the input to the output, and calls f for each value.
func (r *rig) mapping(f func(value string) error) *streams.Topology {
	t := new(streams.Topology)
	streams.MapValues(streams.From(t, r.input, serde.Bytes(), serde.String()), func(_ []byte, value string) (string, error) {
		return value, f(value)
	}).To(r.output, serde.Bytes(), serde.String())
	return t
}

var keyCounts = streams.DiskStore("counts", serde.String(), serde.Int64())

// counting counts the keys of the input, after a repartition.
func (r *rig) counting() (*streams.Topology, *streams.Table[string, int64]) {
	t := new(streams.Topology)
	return t, streams.Count(streams.From(t, r.input, serde.String(), serde.Bytes()).Repartition("keys", serde.String(), serde.Bytes()), keyCounts)
}

func numbered(prefix string) func(int) *kgo.Record {
	return func(i int) *kgo.Record { return kgo.KeyStringRecord("key", fmt.Sprint(prefix, i)) }
}

func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got %v, want an error that mentions %q", err, part)
		}
	}
}

func TestSourceRecreatedUnderALaggingApplication(t *testing.T) {
	r := newRig(t)
	r.write(300, numbered("old"))
	lagging, recreated := make(chan struct{}), make(chan struct{})
	first := r.start(r.mapping(func(value string) error {
		if value == "old0" {
			close(lagging)
			<-recreated
		}
		return nil
	}))
	<-lagging
	r.deleteTopic(r.input)
	harness.Eventually(t, "the new topic", func(ctx context.Context) error {
		_, err := r.admin.CreateTopic(ctx, 1, 1, nil, r.input)
		return err
	})
	r.write(2000, numbered("new"))
	close(recreated)
	wantError(t, first.wait(), r.input, "recreated")

	r.start(r.mapping(func(string) error { return nil }))
	r.awaitOutput("new", 2000)
}

func TestResetAfterALostChangelog(t *testing.T) {
	r := newRig(t)
	kpress, changelog := buildProgram(t, harness.Root(), "./cmd/kpress"), r.id+"-counts-changelog"
	reset := func(args ...string) error {
		out, err := kpress(t, append([]string{"streams", "reset", "--brokers", r.brokers[0], "--application-id", r.id, "--execute"}, args...)...).CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%w: %s", err, out)
		}
		return err
	}
	topology, _ := r.counting()
	r.write(10, numbered(""))
	in := r.start(topology)
	r.awaitCount(in, "key", 10)
	wantError(t, reset(), "is running")
	in.stop()

	r.deleteTopic(changelog)
	wantError(t, r.start(topology).wait(), changelog, "kpress streams reset")
	check(t, reset("--internal-topics", changelog, "--keep-offsets"))
	r.write(3, numbered(""))
	in = r.start(topology)
	r.awaitCount(in, "key", 3)
	in.stop()

	check(t, reset())
	in = r.start(topology)
	r.awaitCount(in, "key", 13)
	in.stop()
	if n := in.Stats().Processed; n != 2*13 {
		t.Errorf("processed %d records, want 13 in each sub-topology", n)
	}
}

// Kafka 4 refuses a record that is dated more than an hour ahead, unless its topic allows that.
func TestRecordDatedAhead(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		sink, oldTopics bool
		count, skipped  int64
	}{
		"new internal topics":      {count: 3},
		"a sink":                   {sink: true, count: 2, skipped: 1},
		"existing internal topics": {oldTopics: true, count: 2, skipped: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			topology, counts := r.counting()
			if test.sink {
				counts.Stream().To(r.output, serde.String(), serde.Int64())
			}
			if test.oldTopics {
				_, err := r.admin.CreateTopic(t.Context(), 1, 1, nil, r.id+"-keys-repartition")
				check(t, err)
			}
			r.write(3, func(i int) *kgo.Record {
				return &kgo.Record{Key: []byte("key"), Timestamp: time.Now().Add(time.Duration(i%2) * 48 * time.Hour)}
			})
			r.write(1, func(int) *kgo.Record { return kgo.KeyStringRecord("last", "") })
			in := r.start(topology, streams.WithSkipOnError())
			r.awaitCount(in, "last", 1)
			r.awaitCount(in, "key", test.count)
			if in.stop(); in.Stats().Skipped != test.skipped {
				t.Errorf("skipped %d records, want %d", in.Stats().Skipped, test.skipped)
			}
		})
	}
}

func TestSizeLimits(t *testing.T) {
	r := newRig(t, "max.message.bytes=131072")
	dead := harness.Topic(t, r.brokers, 1, "max.message.bytes=1048588")
	sizes := map[int]int{1000: 1_020_000, 2000: 1_048_500}
	r.write(5002, func(i int) *kgo.Record {
		return kgo.StringRecord(fmt.Sprintf("%05d", i) + strings.Repeat(" ", max(sizes[i], 200)))
	})
	r.start(r.mapping(func(value string) error {
		if len(value) > 1000 {
			return errors.New("bad")
		}
		return nil
	}), streams.WithDeadLetterTopic(dead))
	if !slices.IsSorted(r.awaitOutput("", 5000)) {
		t.Error("the output is out of order")
	}
	var lengths []int
	readAll(t, r.brokers, dead, func(rec *kgo.Record) { lengths = append(lengths, len(rec.Value)) })
	if want := []int{1_020_005, 0}; !slices.Equal(lengths, want) {
		t.Errorf("the dead letters have %v bytes, want %v", lengths, want)
	}
}

func TestRecordSlowerThanATransaction(t *testing.T) {
	r := newRig(t)
	r.write(401, numbered(""))
	r.start(r.mapping(func(value string) error {
		if value == "200" {
			time.Sleep(4500 * time.Millisecond) // the broker looks for late transactions once a second
		}
		return nil
	}), streams.WithTransactionTimeout(3*time.Second), streams.WithCommitInterval(time.Second))
	r.awaitOutput("", 401)
}
