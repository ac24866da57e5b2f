package streams_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/streams"
)

// hideSettings refuses to describe topics, as a broker does without the permission.
func (c *cluster) hideSettings() {
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
}

func TestOutputKeepsWithinEachTopicsLimit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		records, size, limit int
		setting              string
		hidden               bool
	}{
		"a small limit":  {5000, 200, 131072, "batch.size=16384", false},
		"a hidden limit": {5000, 200, 131072, "batch.size=16384", true},
		"large requests": {4000, 1000, 1048588, "max.request.size=10485760", false},
	} {
		t.Run(name, func(t *testing.T) {
			bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
				c := newCluster(t, 1)
				limit := fmt.Sprint("max.message.bytes=", test.limit)
				c.recreate("out", 1, limit)
				c.create("app-rows-changelog", 1, limit, "cleanup.policy=compact")
				if test.hidden {
					c.hideSettings()
				}
				topology := new(streams.Topology)
				streams.Aggregate(streams.From(topology, "in", str, str), streams.MemoryStore("rows", str, str), func(_, _, _ string) (string, error) {
					return strings.Repeat("x", test.size), nil
				}).Stream().To("out", str, str)
				words := vocabulary(test.records)
				c.write(words...)
				in := c.start(topology, streams.WithGuarantee(g), settings(test.setting, "linger.ms=1000"), streams.WithCommitInterval(500*time.Millisecond))
				c.awaitCommits("in")
				for _, topic := range []string{"out", "app-rows-changelog"} {
					if got := c.read(topic); !slices.EqualFunc(got, words, func(r *kgo.Record, word string) bool { return string(r.Key) == word }) {
						t.Errorf("%s has %d records, want %d in order", topic, len(got), len(words))
					}
				}
				in.stop()
			})
		})
	}
}

// The client answers for such a record outside its buffer, where a flush does not wait.
func TestRecordOverTheBufferIsNotCommittedPast(t *testing.T) {
	c := newCluster(t, 1)
	c.write(strings.Repeat("x", 5000))
	in := c.start(copyTopic("in"), streams.WithClientOpts(kgo.MaxBufferedBytes(4000), kgo.WithHooks(slowAnswers{})))
	wantError(t, in.wait(), kerr.MessageTooLarge, "topic out")
	if at := c.committed("in"); at != 0 {
		t.Errorf("offset %d is committed, past the record that was lost", at)
	}
}

type slowAnswers struct{}

func (slowAnswers) OnProduceRecordUnbuffered(*kgo.Record, error) { time.Sleep(300 * time.Millisecond) }

func lastHeader(r *kgo.Record, key string) (value string) {
	for _, h := range r.Headers {
		if h.Key == key {
			value = string(h.Value)
		}
	}
	return value
}

func TestLargeDeadLetters(t *testing.T) {
	t.Parallel()
	const small = "max.message.bytes=2000"
	for name, test := range map[string]struct {
		key, header, value int
		limit              string
		codec              codec.Type
		hidden             bool
		omitted            string
	}{
		"within Kafka's default": {value: 1_020_000},
		"at Kafka's default":     {value: 1_048_480, omitted: "value"},
		"fits once compressed":   {value: 100_000, limit: small, codec: codec.Zstd},
		"a large value":          {value: 5000, limit: small, omitted: "value"},
		"a hidden limit":         {value: 5000, limit: small, hidden: true, omitted: "value"},
		"a large header":         {header: 5000, limit: small, omitted: "value,headers"},
		"a large key":            {key: 5000, limit: small, omitted: "value,headers,key"},
	} {
		t.Run(name, func(t *testing.T) {
			bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
				c := newCluster(t, 1)
				c.create("dead", 1, strings.Fields(test.limit)...)
				if test.hidden {
					c.hideSettings()
				}
				bad := &kgo.Record{
					Topic: "in", Key: make([]byte, test.key+1), Value: make([]byte, test.value+1),
					Headers: []kgo.RecordHeader{{Key: "own", Value: make([]byte, test.header+1)}},
				}
				c.write("good")
				c.must(c.newClient(kgo.ProducerBatchMaxBytes(2<<20)).ProduceSync(t.Context(), bad).FirstErr())
				c.write("good")
				topology := new(streams.Topology)
				streams.MapValues(streams.From(topology, "in", raw, str), func(_ []byte, v string) (string, error) {
					return v, expect(v == "good", "bad")
				}).To("out", raw, str)
				c.start(topology, streams.WithGuarantee(g), streams.WithDeadLetterTopic("dead"), streams.WithCompression(test.codec))
				c.awaitCommits("in")

				letters := c.read("dead")
				if n := len(c.read("out")); len(letters) != 1 || n != 2 {
					t.Fatalf("%d dead letters and %d results, want 1 and 2", len(letters), n)
				}
				got := letters[0]
				if omitted := lastHeader(got, "__streams.errors.omitted"); omitted != test.omitted || lastHeader(got, "__streams.errors.offset") != "1" {
					t.Errorf("it omits %q, want %q, and its offset", omitted, test.omitted)
				}
				for part, kept := range map[string]bool{
					"value": bytes.Equal(got.Value, bad.Value), "key": bytes.Equal(got.Key, bad.Key), "headers": lastHeader(got, "own") != "",
				} {
					if kept == strings.Contains(test.omitted, part) {
						t.Errorf("%s kept: %v", part, kept)
					}
				}
			})
		})
	}
}

// numberHeaders overwrites each record's first header, as a tracing hook does.
type numberHeaders struct{}

func (numberHeaders) OnProduceRecordBuffered(r *kgo.Record) { r.Headers[0].Value = r.Key }

func TestOutputsOfOneRecordHaveTheirOwnHeaders(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(&kgo.Record{Topic: "in", Headers: []kgo.RecordHeader{{Key: "n"}}})
	topology := new(streams.Topology)
	streams.FlatMap(streams.From(topology, "in", raw, raw), func(_, _ []byte, emit func(string, []byte)) error {
		for i := range 3 {
			emit(strconv.Itoa(i), nil)
		}
		return nil
	}).To("out", str, raw)
	c.start(topology, streams.WithClientOpts(kgo.WithHooks(numberHeaders{})))
	for _, r := range c.awaitRecords("out", 3) {
		if got := lastHeader(r, "n"); got != string(r.Key) {
			t.Errorf("record %s has the header of %s", r.Key, got)
		}
	}
}

// The fake broker takes any timestamp, so the refusals of a real one are tested in ci/interop.
func TestTimestampThatASinkRefusesIsABadRecord(t *testing.T) {
	t.Parallel()
	for side, ahead := range map[string]time.Duration{"after": 48 * time.Hour, "before": -48 * time.Hour} {
		t.Run(side, func(t *testing.T) {
			c := newCluster(t, 1)
			setting := "message.timestamp." + side + ".max.ms"
			c.recreate("out", 1, setting+"=3600000")
			c.create("dead", 1, setting+"=3600000")
			odd := keyed("in", "odd", "odd")
			odd.Timestamp = time.Now().Add(ahead)
			c.write("a")
			c.produce(odd)
			c.write("b")

			err := c.start(copyTopic("in")).wait()
			wantError(t, err, nil, "topic out", setting)
			if failed, ok := errors.AsType[*streams.RecordError](err); !ok || failed.Offset != 1 {
				t.Errorf("got %v, want the record at offset 1", err)
			}
			c.start(copyTopic("in"), streams.WithDeadLetterTopic("dead"))
			c.awaitCommits("in")
			if out, dead := c.read("out"), c.read("dead"); len(out) != 2 || len(dead) != 1 || time.Since(dead[0].Timestamp).Abs() > time.Hour {
				t.Errorf("got %d results and the dead letters %v", len(out), dead)
			}
		})
	}
}

func TestRefusedTimestampTeachesTheLimit(t *testing.T) {
	t.Parallel()
	for name, refusals := range map[string]int{"once": 1, "always": -1} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, 1)
			c.hideSettings()
			odd := keyed("in", "odd", "odd")
			odd.Timestamp = time.Now().Add(48 * time.Hour)
			c.produce(odd, keyed("in", "a", "a"))
			c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.InvalidTimestamp, Count: refusals})
			in := c.start(copyTopic("in"), exactlyOnce, streams.WithSkipOnError())
			if refusals < 0 {
				wantError(t, in.wait(), kerr.InvalidTimestamp, "topic out")
				return
			}
			c.awaitCommits("in")
			if out := c.read("out"); len(out) != 1 || string(out[0].Key) != "a" {
				t.Errorf("got %v, want the record that is dated now", out)
			}
		})
	}
}

func TestInternalTopicsOnABrokerWithoutTimestampSettings(t *testing.T) {
	c := newCluster(t, 1)
	c.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.InvalidConfig, Count: -1, When: func(r kmsg.Request) bool {
		return slices.ContainsFunc(r.(*kmsg.CreateTopicsRequest).Topics[0].Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool {
			return c.Name == "message.timestamp.after.max.ms"
		})
	}})
	c.start(wordCount(memoryCounts))
	c.write("a")
	c.checkCounts(streams.AtLeastOnce)
}
