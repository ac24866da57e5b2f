package streams_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/kpress-go/kpress/streams"
)

func TestRecordSlowerThanATransaction(t *testing.T) {
	c := newCluster(t, 2)
	topology := new(streams.Topology)
	streams.MapValues(streams.From(topology, "in", str, str), func(_, word string) (string, error) {
		if word == "w200" {
			time.Sleep(2500 * time.Millisecond)
		}
		return word, nil
	}).To("out", str, str)
	c.write(vocabulary(401)...)
	in := c.start(topology, exactlyOnce, streams.WithCommitInterval(500*time.Millisecond), streams.WithTransactionTimeout(2*time.Second))
	c.awaitCommits("in")
	if n := len(c.read("out")); n != 401 {
		t.Errorf("got %d results, want 401", n)
	}
	for _, r := range c.read("in") {
		if string(r.Key) == "w200" {
			in.awaitLog(fmt.Sprintf("topic=in partition=%d offset=%d transaction.timeout.ms=2000", r.Partition, r.Offset))
		}
	}
}

func TestCopiedStateDir(t *testing.T) {
	c := newCluster(t, 2)
	dir, copied := t.TempDir(), t.TempDir()
	first := c.start(wordCount(diskCounts), exactlyOnce, streams.WithStateDir(dir))
	c.write(vocabulary(20)...)
	c.checkCounts(streams.ExactlyOnce)
	first.stop()
	c.must(os.CopyFS(copied, os.DirFS(dir)))

	stop := c.trickle()
	a := c.start(wordCount(diskCounts), exactlyOnce, streams.WithStateDir(dir))
	b := c.start(wordCount(diskCounts), exactlyOnce, streams.WithStateDir(copied))
	settle(t, 4, a, b)
	eventually(t, "work by both", func() error { return expect(min(a.Stats().Processed, b.Stats().Processed) > 50, "too little") })
	stop()
	c.checkCounts(streams.ExactlyOnce)
	for dir, in := range map[string]*instance{dir: a, copied: b} {
		if saved := must(os.ReadFile(filepath.Join(dir, "app", "process-id"))); string(saved) != must(in.LocalMetadata()).ProcessID {
			t.Errorf("%s has not saved its process id", in.host)
		}
	}
	if must(a.LocalMetadata()).ProcessID == must(b.LocalMetadata()).ProcessID {
		t.Error("they still have one process id")
	}
}

func TestStoreEmptiedWhileInUse(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a mapped file cannot be emptied")
	}
	c := newCluster(t, 1)
	dir := t.TempDir()
	first := c.start(countKeys(diskCounts), streams.WithStateDir(dir))
	c.write("a")
	c.awaitCommits("in")
	first.stop()

	in := c.start(countKeys(diskCounts), streams.WithStateDir(dir))
	settle(t, 1, in)
	c.must(os.Truncate(filepath.Join(dir, "app", "0_0", "counts.db"), 0))
	c.write("a")
	in.awaitLog("rebuilding")
	in.awaitCount(diskCounts, "a", 2)
	in.stop()
}

func TestDeadlineEndsRunQuietly(t *testing.T) {
	c := newCluster(t, 1)
	var log logBuffer
	app := must(streams.New(countKeys(memoryCounts), streams.WithApplicationID("app"), streams.WithBrokers(c.ListenAddrs()...),
		streams.WithLogger(slog.New(slog.NewTextHandler(&log, nil)))))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	if err := app.Run(ctx); err != nil || strings.Contains(log.String(), "level=WARN") {
		t.Errorf("Run returned %v, and logged:\n%s", err, log.String())
	}
}

// Java's users write 0 to see every update. It does not ask for more commits.
func TestCacheOfZeroKeepsTheCommitInterval(t *testing.T) {
	t.Parallel()
	for name, zero := range map[string]streams.Option{"file": settings("statestore.cache.max.bytes=0"), "option": streams.WithCacheBytes(0)} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1)
			c.write(vocabulary(1000)...)
			in := c.start(countKeys(memoryCounts), zero, streams.WithCommitInterval(time.Hour))
			c.awaitRecords("out", 1000)
			if n := in.Stats().Commits; n != 0 {
				t.Errorf("%d commits before the interval had passed", n)
			}
		})
	}
}

func TestNilOptionIsIgnored(t *testing.T) {
	_, appErr := streams.New(copyTopic("in"), nil, streams.WithApplicationID("app"), streams.WithBrokers("localhost:9092"))
	_, driverErr := streams.NewTestDriver(copyTopic("in"), nil)
	if appErr != nil || driverErr != nil {
		t.Errorf("got %v and %v", appErr, driverErr)
	}
}
