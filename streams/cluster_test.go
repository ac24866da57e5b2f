package streams_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/internal/partition"
	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds each wait; only a failing test spends it.
const patience = time.Minute

var (
	str   = serde.String()
	long  = serde.Int64()
	raw   = serde.Bytes()
	quiet = streams.WithLogger(slog.New(slog.DiscardHandler))
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eventually(t testing.TB, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
}

func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func wantError(t *testing.T, err, is error, parts ...string) {
	t.Helper()
	if err == nil || is != nil && !errors.Is(err, is) {
		t.Fatalf("got error %v, want %v", err, is)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q does not mention %q", err, part)
		}
	}
}

// settings takes pairs of the form "key=value".
func settings(pairs ...string) streams.Option {
	return streams.WithConfig(must(config.Parse([]byte(strings.Join(pairs, "\n")), config.WithEnv(nil))))
}

func bothGuarantees(t *testing.T, test func(*testing.T, streams.Guarantee)) {
	t.Parallel()
	t.Run("at_least_once", func(t *testing.T) { test(t, streams.AtLeastOnce) })
	t.Run("exactly_once", func(t *testing.T) { test(t, streams.ExactlyOnce) })
}

// wordCount counts the words of topic "in" into "out".
func wordCount(store *streams.Store[string, int64]) *streams.Topology {
	t := new(streams.Topology)
	words := streams.FlatMap(streams.From(t, "in", raw, str), func(_ []byte, line string, emit func(string, []byte)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word, nil)
		}
		return nil
	})
	streams.Count(words.Repartition("words", str, raw), store).Stream().To("out", str, long)
	return t
}

var (
	memoryCounts = streams.MemoryStore("counts", str, long)
	diskCounts   = streams.DiskStore("counts", str, long)
)

const changelog = "app-counts-changelog"

// A cluster is a fake one with the topics "in" and "out".
type cluster struct {
	*kfake.Cluster
	t      testing.TB
	client *kgo.Client
	admin  *kadm.Client

	mu    sync.Mutex
	words map[string]int64 // a sequential count of what write has sent
	hosts int
}

func newCluster(t testing.TB, partitions int32, opts ...kfake.Opt) *cluster {
	if t, ok := t.(*testing.T); ok {
		t.Parallel()
	}
	opts = append([]kfake.Opt{kfake.NumBrokers(1), kfake.SeedTopics(partitions, "in", "out"), kfake.GroupMinSessionTimeout(100 * time.Millisecond)}, opts...)
	c := &cluster{Cluster: must(kfake.NewCluster(opts...)), t: t, words: map[string]int64{}}
	t.Cleanup(c.Close)
	c.client = c.newClient(kgo.RecordPartitioner(partition.Partitioner()), kgo.ProducerLinger(0))
	c.admin = kadm.NewClient(c.client)
	return c
}

func (c *cluster) newClient(opts ...kgo.Opt) *kgo.Client {
	cl := must(kgo.NewClient(append(opts, kgo.SeedBrokers(c.ListenAddrs()...), kgo.MetadataMinAge(10*time.Millisecond))...))
	c.t.Cleanup(cl.Close)
	return cl
}

func (c *cluster) produce(records ...*kgo.Record) {
	if err := c.client.ProduceSync(context.Background(), records...).FirstErr(); err != nil {
		c.t.Errorf("producing: %v", err)
	}
}

func keyed(topic, key, value string) *kgo.Record {
	return &kgo.Record{Topic: topic, Partition: partition.Any, Key: []byte(key), Value: []byte(value)}
}

// write sends lines to "in".
func (c *cluster) write(lines ...string) {
	var records []*kgo.Record
	c.mu.Lock()
	for _, line := range lines {
		records = append(records, keyed("in", line, line))
		for word := range strings.FieldsSeq(line) {
			c.words[word]++
		}
	}
	c.mu.Unlock()
	c.produce(records...)
}

// vocabulary returns n lines of a word each.
func vocabulary(n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprint("w", i))
	}
	return lines
}

// trickle writes steadily until the returned function is called.
func (c *cluster) trickle() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			c.write(fmt.Sprintf("w%d w%d w%d rare%d", i%7, i%11, i%13, i))
			time.Sleep(15 * time.Millisecond)
		}
	})
	stop = func() { cancel(); wg.Wait() }
	c.t.Cleanup(stop)
	return stop
}

// read returns the committed records that a topic has now.
func (c *cluster) read(topic string) (records []*kgo.Record) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	left := map[int32]int64{}
	must(c.admin.ListCommittedOffsets(ctx, topic)).Each(func(o kadm.ListedOffset) {
		if o.Offset > 0 {
			left[o.Partition] = o.Offset
		}
	})
	cl := c.newClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.FetchMaxWait(50*time.Millisecond))
	defer cl.Close()
	for len(left) > 0 && ctx.Err() == nil {
		for r := range cl.PollFetches(ctx).RecordsAll() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= left[r.Partition] {
				delete(left, r.Partition)
			}
		}
	}
	return records
}

func (c *cluster) awaitRecords(topic string, n int) (records []*kgo.Record) {
	c.t.Helper()
	eventually(c.t, "records in "+topic, func() error {
		records = c.read(topic)
		return expect(len(records) >= n, "got %d, want %d", len(records), n)
	})
	return records
}

// awaitCommits waits until the application has committed all of the topics.
func (c *cluster) awaitCommits(topics ...string) {
	c.t.Helper()
	for _, topic := range topics {
		eventually(c.t, "commits of "+topic, func() error {
			committed, err := c.admin.FetchOffsets(context.Background(), "app")
			must(c.admin.ListEndOffsets(context.Background(), topic)).Each(func(end kadm.ListedOffset) {
				at, _ := committed.Lookup(topic, end.Partition)
				err = errors.Join(err, end.Err, expect(max(at.At, 0) == end.Offset, "partition %d is at %d of %d", end.Partition, at.At, end.Offset))
			})
			return err
		})
	}
}

// checkCounts waits for all input to be processed, and compares the results with a
// sequential count. Under exactly-once each word must have counted 1, 2, 3...
func (c *cluster) checkCounts(g streams.Guarantee) {
	c.t.Helper()
	c.awaitCommits("in", "app-words-repartition")
	c.mu.Lock()
	want := maps.Clone(c.words)
	c.mu.Unlock()
	for _, topic := range []string{"out", changelog} {
		eventually(c.t, "the counts in "+topic, func() (err error) {
			got := map[string]int64{}
			for _, r := range c.read(topic) {
				word, n := string(r.Key), must(long.Deserialize("", r.Value))
				if g == streams.ExactlyOnce && topic == "out" && n != got[word]+1 {
					c.t.Fatalf("%s went from %d to %d", word, got[word], n)
				}
				if topic == "out" {
					n = max(n, got[word]) // at least once, an old count may be repeated late
				}
				got[word] = n
			}
			for word, n := range want {
				err = errors.Join(err, expect(got[word] == n || g == streams.AtLeastOnce && got[word] > n, "%s is %d, want %d", word, got[word], n))
			}
			return errors.Join(err, expect(len(got) == len(want), "%d words, want %d", len(got), len(want)))
		})
	}
}

// An instance is a running application behind a link that can be broken.
type instance struct {
	*streams.App
	*link
	t      testing.TB
	host   string
	log    *logBuffer
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

// start runs an instance with short time-outs and its own state.dir.
func (c *cluster) start(topology *streams.Topology, opts ...streams.Option) *instance {
	c.t.Helper()
	c.hosts++
	in := &instance{t: c.t, host: fmt.Sprintf("host%d:1", c.hosts), link: newLink(), log: new(logBuffer), done: make(chan struct{})}
	in.App = must(streams.New(topology, append([]streams.Option{
		streams.WithApplicationID("app"), streams.WithApplicationServer(in.host), streams.WithBrokers(c.ListenAddrs()...),
		streams.WithStateDir(c.t.TempDir()), streams.WithCommitInterval(20 * time.Millisecond),
		streams.WithLogger(slog.New(slog.NewTextHandler(in.log, nil))),
		streams.WithClientOpts(kgo.Dialer(in.dial), kgo.FetchMaxWait(100*time.Millisecond)),
		settings("heartbeat.interval.ms=100"),
	}, opts...)...))
	ctx, cancel := context.WithCancel(context.Background())
	in.cancel = cancel
	go func() {
		defer close(in.done)
		in.err = in.Run(ctx)
	}()
	c.t.Cleanup(func() {
		in.thaw()
		cancel()
		<-in.done
		if c.t.Failed() {
			c.t.Logf("%s returned %v, and logged:\n%s", in.host, in.err, in.log)
		}
	})
	return in
}

// wait returns what Run does.
func (in *instance) wait() error {
	in.t.Helper()
	select {
	case <-in.done:
	case <-time.After(patience):
		in.t.Fatalf("%s is still running", in.host)
	}
	return in.err
}

func (in *instance) stop() {
	in.t.Helper()
	in.cancel()
	if err := in.wait(); err != nil {
		in.t.Fatalf("%s: %v", in.host, err)
	}
}

func (in *instance) awaitLog(text string) {
	in.t.Helper()
	eventually(in.t, "a log line", func() error { return expect(strings.Contains(in.log.String(), text), "none has %q", text) })
}

// awaitCount waits until a query gives a count.
func (in *instance) awaitCount(store *streams.Store[string, int64], word string, want int64) {
	in.t.Helper()
	eventually(in.t, "the count of "+word, func() error {
		got, _, err := store.Query(in.App, word)
		return errors.Join(err, expect(got == want, "got %d, want %d", got, want))
	})
}

// settle waits until the instances run the tasks between them, evenly, and agree on who does.
func settle(t testing.TB, tasks int, group ...*instance) {
	t.Helper()
	eventually(t, "the group to settle", func() error {
		owners := map[streams.TaskID]string{}
		for _, in := range group {
			local, err := in.LocalMetadata()
			if err != nil {
				return err
			}
			if n := len(local.ActiveTasks); n < tasks/len(group) || n > (tasks+len(group)-1)/len(group) {
				return fmt.Errorf("%s has %d tasks", in.host, n)
			}
			for _, task := range append(local.ActiveTasks, local.StandbyTasks...) {
				if task.State != streams.StateRunning {
					return fmt.Errorf("%s has %v %s", in.host, task.ID, task.State)
				}
			}
			for _, task := range local.ActiveTasks {
				owners[task.ID] = in.host
			}
		}
		for _, in := range group {
			all, _ := in.AllMetadata()
			view := map[streams.TaskID]string{}
			for _, md := range all {
				for _, task := range md.ActiveTasks {
					view[task.ID] = md.Host
				}
			}
			if len(all) != len(group) || len(view) != tasks || !maps.Equal(view, owners) {
				return fmt.Errorf("%s sees %v on %d instances, but the owners are %v", in.host, view, len(all), owners)
			}
		}
		return nil
	})
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// A link carries an instance's connections. While it is frozen, what the instance
// sends is held back, to arrive late as if its process had been paused.
type link struct {
	mu   sync.Mutex
	open chan struct{} // closed unless frozen
}

func newLink() *link {
	l := &link{open: make(chan struct{})}
	close(l.open)
	return l
}

func (l *link) freeze() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = make(chan struct{})
}

func (l *link) thaw() {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.open:
	default:
		close(l.open)
	}
}

func (l *link) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return linkConn{conn, l}, nil
}

type linkConn struct {
	net.Conn
	link *link
}

func (c linkConn) Write(p []byte) (int, error) {
	c.link.mu.Lock()
	open := c.link.open
	c.link.mu.Unlock()
	<-open
	return c.Conn.Write(p)
}
