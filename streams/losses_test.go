package streams_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/kafka/offsetmeta"
	"github.com/kpress-go/kpress/internal/kafka/partition"
	"github.com/kpress-go/kpress/streams"
)

const windowLog = "app-w-changelog"

func tens() *streams.Topology {
	return finalCounts(streams.DiskWindowStore("w", streams.Tumbling(10*second, 0), str, long))
}

// run has an instance process events, and stops it.
func (c *cluster) run(topology *streams.Topology, events string, opts ...streams.Option) {
	c.t.Helper()
	in := c.start(topology, opts...)
	c.play("in", events)
	c.awaitCommits("in")
	in.stop()
}

func (c *cluster) setting(topic, key string) string {
	configs := must(c.admin.DescribeTopicConfigs(c.t.Context(), topic))[0].Configs
	return configs[slices.IndexFunc(configs, func(c kadm.Config) bool { return c.Key == key })].MaybeValue()
}

func TestWindowsDoNotExpireByTheBrokersClock(t *testing.T) {
	t.Parallel()
	for name, existing := range map[string][]string{"a new changelog": nil, "an earlier release's": {"cleanup.policy=compact,delete", "retention.ms=86410000"}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1)
			if existing != nil {
				c.create(windowLog, 1, existing...)
			}
			c.run(tens(), "a@1")
			wantText(t, c.setting(windowLog, "cleanup.policy"), "compact")
		})
	}
}

func TestChangelogThatCannotBeMigrated(t *testing.T) {
	c := newCluster(t, 1)
	c.create(windowLog, 1, "cleanup.policy=compact,delete", "retention.ms=86410000")
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.IncrementalAlterConfigs}, Count: -1, Err: kerr.TopicAuthorizationFailed})
	wantError(t, c.start(tens()).wait(), streams.ErrTopics, windowLog, "--add-config cleanup.policy=compact")
}

func TestWindowsThatAChangelogHasLost(t *testing.T) {
	bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
		c, dir := newCluster(t, 1), streams.WithStateDir(t.TempDir())
		c.run(tens(), "a@1 a@2", streams.WithGuarantee(g), dir)
		c.deleteRecords(windowLog, c.PartitionInfo(windowLog, 0).HighWatermark)
		wantError(t, c.start(tens(), streams.WithGuarantee(g)).wait(), streams.ErrTopics, windowLog, "--keep-offsets")
		// The local store is the last copy, and fills the changelog again.
		c.run(tens(), "b@3", streams.WithGuarantee(g), dir)
		c.run(tens(), "a@4 a@20", streams.WithGuarantee(g))
		c.awaitOutput(t, "a/0-10=3@4 b/0-10=1@3")
	})
}

func graced() *streams.Topology {
	return finalCounts(streams.DiskWindowStore("w", streams.Tumbling(10*second, 15*second), str, long))
}

// newCutCluster has an instance process two lots of events. The changelog then loses what the
// first has written, as by an earlier release's retention.
func newCutCluster(t *testing.T, lost, kept string, opts ...streams.Option) *cluster {
	c := newCluster(t, 1)
	c.create(windowLog, 1, "cleanup.policy=compact,delete", "retention.ms=86425000")
	c.run(graced(), lost, opts...)
	cut := c.PartitionInfo(windowLog, 0).HighWatermark
	for events := range strings.SplitSeq(kept, ",") { // each in a commit of its own
		c.run(graced(), events, opts...)
	}
	c.deleteRecords(windowLog, cut)
	return c
}

func TestChangelogThatHasLostSomeOpenWindows(t *testing.T) {
	bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
		guarantee, intact, rebuilt := streams.WithGuarantee(g), streams.WithStateDir(t.TempDir()), streams.WithStateDir(t.TempDir())
		c := newCutCluster(t, "a@1 b@12 b@13", "c@26", guarantee, intact)
		for range 2 { // the store that the first start leaves must not pass for an intact one
			wantError(t, c.start(graced(), guarantee, rebuilt).wait(), streams.ErrTopics, windowLog, "retention.ms=-1")
		}
		c.run(graced(), "c@27", guarantee, intact)
		c.run(graced(), "b@14", guarantee, rebuilt)
		c.run(graced(), "b@15 d@50", guarantee)
		c.awaitOutput(t, "a/0-10=1@1 b/10-20=4@15 c/20-30=2@27")
	})
}

func TestLossOfOpenWindowsCanBeAccepted(t *testing.T) {
	c := newCutCluster(t, "a@1 b@12 b@13", "c@26")
	must(c.admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("-1")}}, windowLog))
	c.run(graced(), "d@50")
	c.awaitOutput(t, "a/0-10=1@1 c/20-30=1@26")
}

// recentWindow returns the start of a window of 100 s ago, in the seconds of an event.
func recentWindow() int { return int(time.Since(at(0))/(10*second))*10 - 100 }

func TestChangelogThatHasLostOnlyExpiredWindows(t *testing.T) {
	t.Parallel()
	now := recentWindow()
	for name, test := range map[string]struct {
		lost, kept string
		last       int
	}{
		"stream time has moved on":  {"a@1", "a@100, b@200", 200},
		"the application is recent": {fmt.Sprint("a@", now-200_000), fmt.Sprint("b@", now), now},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCutCluster(t, test.lost, test.kept)
			c.run(graced(), fmt.Sprintf("b@%d c@%d", test.last+1, test.last+30))
			results := c.awaitRecords("out", len(strings.Fields(test.lost+" "+test.kept)))
			wantText(t, string(results[len(results)-1].Value), "2")
		})
	}
}

func TestRaisedGraceDoesNotReopenWhatAChangelogHasLost(t *testing.T) {
	now := recentWindow()
	c := newCutCluster(t, fmt.Sprint("a@", now-200_000), fmt.Sprintf("a@%d, b@%d", now-100, now))
	c.run(finalCounts(streams.DiskWindowStore("w", streams.Tumbling(10*second, 72*time.Hour), str, long)), fmt.Sprint("b@", now+1))
	c.run(graced(), fmt.Sprint("c@", now+30))
	wantText(t, string(c.awaitRecords("out", 3)[2].Value), "2")
}

func TestExpiredWindowsLeaveTheChangelog(t *testing.T) {
	c := newCluster(t, 1)
	for i := range 3 {
		c.run(tens(), fmt.Sprintf("a@%d b@%[1]d", 10*i))
	}
	live := map[string]bool{}
	for _, r := range c.read(windowLog) {
		if live[string(r.Key)] = true; r.Value == nil {
			delete(live, string(r.Key))
		}
	}
	if len(live) != 4 {
		t.Errorf("compaction would keep %d keys, want two windows, the floor and the note", len(live))
	}
}

func TestExpiredOffsetsCountNothingTwice(t *testing.T) {
	c := newCluster(t, 1)
	c.run(countKeys(memoryCounts), "a@0", exactlyOnce)
	must(c.admin.DeleteGroup(t.Context(), "app"))
	wantError(t, c.start(countKeys(memoryCounts), exactlyOnce).wait(), streams.ErrTopics, "no committed offsets", changelog, "kpress streams reset", "--keep-topics")

	c.commitAs("in", 1, offsetmeta.Meta{}.Encode())
	c.write("a")
	c.start(countKeys(memoryCounts), exactlyOnce).awaitCount(memoryCounts, "a", 2)
}

func TestRepartitionTopicDeletedBetweenRuns(t *testing.T) {
	const topic = "app-words-repartition"
	c := newCluster(t, 1)
	c.write("a")
	first := c.start(wordCount(memoryCounts))
	first.awaitCount(memoryCounts, "a", 1)
	first.stop()
	c.must(c.DeleteTopic(topic))
	wantError(t, c.start(wordCount(memoryCounts)).wait(), streams.ErrTopics, topic, "unread", "--internal-topics "+topic+" --keep-offsets")

	c.commitAs("in", 1, offsetmeta.Meta{}.Encode()) // as that command does
	c.write("a")
	c.start(wordCount(memoryCounts)).awaitCount(memoryCounts, "a", 2)
}

func TestSidesOfAJoinMustPlaceKeysAlike(t *testing.T) {
	const n = 6
	java := func(key []byte) int32 { return partition.ForKey(key, n) }
	crc := func(key []byte) int32 { return int32(crc32.ChecksumIEEE(key) % n) }
	custom := func(key []byte) int32 { return int32(number(string(key[1:])) % n) }
	t.Parallel()
	for name, test := range map[string]struct {
		left, right func([]byte) int32
		agree       bool
	}{
		"another hash on the left": {crc, java, false}, "on the right": {java, crc, false}, "an unknown one": {custom, java, false},
		"both another": {crc, crc, true}, "both unknown": {custom, custom, true},
	} {
		for _, right := range []string{"right", "table"} {
			t.Run(name+"/"+right, func(t *testing.T) {
				simulate(t, n, func(t *testing.T, c *cluster) {
					var want []string
					records := slices.Concat(series(right, 300, past(0), 0), series("in", 300, past(1), 0))
					for i, r := range records {
						if r.Partition = test.right(r.Key); i >= 300 {
							r.Partition, want = test.left(r.Key), append(want, fmt.Sprintf("%s=%s%[2]s", r.Key, r.Value))
						}
					}
					c.load(records...)
					topology := new(streams.Topology)
					if in := source(topology, "in"); right == "table" {
						streams.Join(in, streams.FromTable(topology, right, streams.MemoryStore("rows", str, str)), concatenate).To("out", str, str)
					} else {
						streams.JoinStreams(in, source(topology, right), streams.MemoryJoinStore("j", streams.JoinWindow{Before: second}, str, str, str), concatenate).To("out", str, str)
					}
					if test.agree {
						c.start(topology, exactlyOnce)
						c.wantResults(want...)
						return
					}
					for range 2 {
						wantError(t, c.start(topology, exactlyOnce).wait(), streams.ErrTopics, "topic in", "topic "+right, "SetPartitioner")
					}
					topology.SetPartitioner("in", "random")
					topology.SetPartitioner(right, "random")
					c.start(topology, exactlyOnce)
					c.awaitCommits("in", right)
				})
			})
		}
	}
}

func TestStrayKeyDoesNotStopAJoin(t *testing.T) {
	simulate(t, 6, func(t *testing.T, c *cluster) {
		records := slices.Concat(series("table", 300, past(0), 0), series("in", 300, past(1), 0))
		for p := range int32(6) {
			records = slices.Insert(records, 0, &kgo.Record{Topic: "in", Partition: p, Key: fmt.Append(nil, "stray", p), Value: []byte{}, Timestamp: past(1)})
		}
		c.load(records...)
		topology := new(streams.Topology)
		streams.Join(source(topology, "in"), streams.FromTable(topology, "table", streams.MemoryStore("rows", str, str)), concatenate).To("out", str, str)
		c.start(topology)
		if n := len(c.settled(300)); n != 300 {
			t.Errorf("got %d results", n)
		}
	})
}

func TestLateWriteOfAFormerOwnerIsNeverRestored(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ sameDisk, olderRelease bool }{"a rebuild": {}, "the same disk": {sameDisk: true}, "an older release's": {olderRelease: true}} {
		t.Run(name, func(t *testing.T) {
			c, dir := newCluster(t, 1), streams.WithStateDir(t.TempDir())
			c.run(countKeys(diskCounts), "a@0")
			late := c.read(changelog)[0]
			c.run(countKeys(diskCounts), "a@0 a@0", dir)
			if test.olderRelease {
				late.Headers = nil
			}
			c.produce(&kgo.Record{Topic: changelog, Key: late.Key, Value: late.Value, Headers: late.Headers})
			if !test.sameDisk {
				dir = nil
			}
			in := c.start(countKeys(diskCounts), dir)
			settle(t, 1, in)
			in.awaitCount(diskCounts, "a", 3)
			c.awaitLastLogged(3)
		})
	}
}

func TestLateWriteIsOverwrittenThoughItsFinderFails(t *testing.T) {
	for name, olderRelease := range map[string]bool{"the same disk": false, "an older release's": true} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(t *testing.T, c *cluster) {
				c.run(countKeys(diskCounts), "a@0")
				late, dir := c.read(changelog)[0], streams.WithStateDir(t.TempDir())
				c.run(countKeys(diskCounts), "a@0 a@0")
				if olderRelease {
					late.Headers, dir = nil, nil
				}
				c.produce(&kgo.Record{Topic: changelog, Key: late.Key, Value: late.Value, Headers: late.Headers})
				finder := c.start(countKeys(diskCounts), dir, streams.WithCommitInterval(time.Hour))
				finder.awaitCount(diskCounts, "a", 3)
				finder.kill()
				_ = finder.wait() // it could not commit

				c.start(countKeys(diskCounts), dir).awaitCount(diskCounts, "a", 3)
				c.awaitLastLogged(3)
			})
		})
	}
}

// awaitLastLogged waits for the count in the changelog's last record, which compaction keeps.
func (c *cluster) awaitLastLogged(want int64) {
	c.t.Helper()
	eventually(c.t, "the changelog's last record", func() error {
		log := c.read(changelog)
		got, err := long.Deserialize("", log[len(log)-1].Value)
		return errors.Join(err, expect(got == want, "got %d, want %d", got, want))
	})
}

func TestOlderReleaseCanOwnATaskInBetween(t *testing.T) {
	c := newCluster(t, 1)
	c.run(countKeys(memoryCounts), "a@0")
	c.write("a")
	c.produce(logged("a", 2))
	c.commitAs("in", 2, offsetmeta.Meta{}.Encode())
	c.start(countKeys(memoryCounts)).awaitCount(memoryCounts, "a", 2)
}

func TestCrashInMidCommitLeavesAKeyOneTimer(t *testing.T) {
	const log = "app-timers-changelog"
	c := newCluster(t, 1)
	c.run(streamReminders(), "a=10@0")
	old := c.read(log)[0]
	c.run(streamReminders(), "a=20@1")
	// As if the old timer's deletion, and the offset, had not been written.
	c.produce(&kgo.Record{Topic: log, Key: old.Key, Value: old.Value})
	c.commitAs("in", 1, "")
	c.run(streamReminders(), "z=0@100")
	c.awaitOutput(t, "a=20@21 z=0@100")
}

func TestValueThatOutgrowsItsChangelogIsABadRecord(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		limit  string
		step   int
		hidden bool
	}{
		"the client's limit": {step: 300_000}, "the topic's": {limit: "max.message.bytes=10000", step: 3000},
		"a hidden one": {limit: "max.message.bytes=10000", step: 3000, hidden: true},
	} {
		t.Run(name, func(t *testing.T) {
			bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
				c := newCluster(t, 1, kfake.SeedTopics(1, "dead"))
				c.create("app-lists-changelog", 1, strings.Fields("cleanup.policy=compact "+test.limit)...)
				if test.hidden {
					c.hideSettings()
				}
				store, topology := streams.MemoryStore("lists", str, str), new(streams.Topology)
				streams.Aggregate(streams.From(topology, "in", str, str), store, concatenate)
				for i := range 5 {
					noise := make([]byte, test.step)
					must(rand.NewChaCha8([32]byte{byte(i)}).Read(noise))
					c.produce(keyed("in", "big", string(noise)))
				}
				c.produce(keyed("in", "zeros", string(make([]byte, 20_000))))
				in := c.start(topology, streams.WithGuarantee(g), streams.WithDeadLetterTopic("dead"), streams.WithCompression(codec.Zstd))
				c.awaitCommits("in")
				big, _, err := store.Query(in.App, "big")
				_, compressible, _ := store.Query(in.App, "zeros")
				dead := c.read("dead")
				if err != nil || len(big) != 3*test.step || !compressible || len(dead) < 2 || !strings.Contains(lastHeader(dead[0], "__streams.errors.message"), `key "big"`) {
					t.Errorf("the value has %d bytes, with %d dead letters; %v, %v", len(big), len(dead), compressible, err)
				}
			})
		})
	}
}

// limitMetadata refuses each commit that has more metadata with an offset.
func (c *cluster) limitMetadata(limit int, err *kerr.Error) {
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit, kmsg.TxnOffsetCommit}, Count: -1, Err: err, When: func(r kmsg.Request) bool {
		if txn, ok := r.(*kmsg.TxnOffsetCommitRequest); ok {
			return len(*txn.Topics[0].Partitions[0].Metadata) > limit
		}
		return len(*r.(*kmsg.OffsetCommitRequest).Topics[0].Partitions[0].Metadata) > limit
	}})
}

func TestCommitWithLessMetadata(t *testing.T) {
	t.Parallel()
	for _, refusal := range []*kerr.Error{kerr.OffsetMetadataTooLarge, kerr.InvalidCommitOffsetSize} {
		t.Run(refusal.Message, func(t *testing.T) {
			bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
				c := newCluster(t, 1)
				in := c.start(countKeys(memoryCounts), streams.WithGuarantee(g))
				settle(t, 1, in)
				c.limitMetadata(60, refusal)
				c.write("a")
				c.awaitCommits("in")
				in.awaitLog("offset.metadata.max.bytes")
				if n := len(c.awaitRecords("out", 1)); n != 1 {
					t.Errorf("got %d results", n)
				}
				c.limitMetadata(5, refusal)
				c.write("a")
				wantError(t, in.wait(), refusal, "offset.metadata.max.bytes")
			})
		})
	}
}

// forbid refuses each new topic that has a setting.
func (c *cluster) forbid(setting string) {
	c.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		topic := r.(*kmsg.CreateTopicsRequest).Topics[0]
		resp := r.ResponseKind().(*kmsg.CreateTopicsResponse)
		resp.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new("You can't set " + setting)}}
		return resp, nil, slices.ContainsFunc(topic.Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == setting })
	})
}

func TestClusterThatForbidsASetting(t *testing.T) {
	t.Parallel()
	t.Run("an optional one", func(t *testing.T) {
		c := newCluster(t, 1)
		c.forbid("segment.bytes")
		c.write("a")
		c.start(wordCount(memoryCounts)).awaitCount(memoryCounts, "a", 1)
		wantText(t, c.setting("app-words-repartition", "message.timestamp.after.max.ms"), fmt.Sprint(int64(math.MaxInt64)))
	})
	t.Run("a needed one", func(t *testing.T) {
		c := newCluster(t, 1)
		c.forbid("cleanup.policy")
		wantError(t, c.start(wordCount(memoryCounts)).wait(), kerr.PolicyViolation, "You can't set cleanup.policy")
	})
}

func TestOneEntryUpdatedOftenIsLoggedOnce(t *testing.T) {
	t.Parallel()
	for log, topology := range map[string]*streams.Topology{
		windowLog:              finalCounts(streams.DiskWindowStore("w", streams.Sessions(time.Hour, 0), str, long)),
		"app-timers-changelog": streamReminders(),
	} {
		t.Run(log, func(t *testing.T) {
			c := newCluster(t, 1)
			records := series("in", 20_000, past(0), time.Millisecond)
			for _, r := range records {
				r.Key, r.Value = []byte("k"), []byte("100")
			}
			c.produce(records...)
			in := c.start(topology, streams.WithCommitInterval(time.Hour))
			eventually(t, "all records", func() error { return expect(in.Stats().Handled == 20_000, "got %+v", in.Stats()) })
			in.stop()
			if n := len(c.read(log)); n == 0 || n > 3 {
				t.Errorf("the changelog has %d records", n)
			}
		})
	}
}

func TestOverlappingWindowsKeepWithinTheCache(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(series("in", 40, past(0), 0)...)
	topology := new(streams.Topology)
	streams.CountWindows(source(topology, "in"), streams.MemoryWindowStore("w", streams.Hopping(1000*second, second, 0), str, long))
	// A record writes about 100 kB, so at most two fit.
	in := c.start(topology, streams.WithCommitInterval(time.Hour), streams.WithCacheBytes(150_000))
	c.awaitCommits("in")
	eventually(t, "the commits", func() error { return expect(in.Stats().Commits >= 20, "got %+v", in.Stats()) })
}

func TestDefaultStateDirIsTheUsersOwn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("each user has a temporary directory")
	}
	run := func(prepare func(own, shared string) error) (own, shared string, err error) {
		temp := t.TempDir()
		t.Setenv("TMPDIR", temp)
		own, shared = filepath.Join(temp, fmt.Sprint("kpress-streams-", os.Geteuid()), "app"), filepath.Join(temp, "kpress-streams", "app")
		noError(t, prepare(own, shared))
		app := must(streams.New(countKeys(diskCounts), streams.WithApplicationID("app"), streams.WithBrokers("localhost:1"), quiet,
			streams.WithClientSupplier(streams.ClientSupplierFunc(func(streams.Role, []kgo.Opt) (*kgo.Client, error) { return nil, errors.ErrUnsupported }))))
		if err = app.Run(t.Context()); errors.Is(err, errors.ErrUnsupported) {
			err = nil // it has got past its folder
		}
		return own, shared, err
	}
	used := func(dir string) bool { return len(must(filepath.Glob(filepath.Join(dir, "lock")))) > 0 }
	open := func(dir string) error {
		return errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(filepath.Dir(dir), 0o777))
	}

	if own, _, err := run(func(_, _ string) error { return nil }); err != nil || !used(own) {
		t.Errorf("with no folder yet: %v", err)
	}
	if _, shared, err := run(func(_, shared string) error { return os.MkdirAll(shared, 0o700) }); err != nil || !used(shared) {
		t.Errorf("with an earlier release's folder: %v", err)
	}
	if own, shared, err := run(func(_, shared string) error { return open(shared) }); err != nil || !used(own) || used(shared) {
		t.Errorf("with a shared folder that is open to all: %v", err)
	}
	_, _, err := run(func(own, _ string) error { return open(own) })
	wantError(t, err, nil, "other users can change it", "state.dir")
	_, _, err = run(func(own, _ string) error { return os.Symlink(t.TempDir(), filepath.Dir(own)) })
	wantError(t, err, nil, "is not a directory")
	if os.Geteuid() == 0 {
		_, _, err = run(func(own, _ string) error { return errors.Join(os.MkdirAll(own, 0o700), os.Chown(own, 12345, 12345)) })
		wantError(t, err, nil, "belongs to user 12345")
	}
}
