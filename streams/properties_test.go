package streams_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/streams"
)

func TestPrefixedKeysReachTheirClientsAndTopics(t *testing.T) {
	c := newCluster(t, 1)
	var timeouts sync.Map
	c.start(wordCount(memoryCounts), settings(
		"admin.request.timeout.ms=11000", "producer.request.timeout.ms=12000",
		"consumer.request.timeout.ms=13000", "restore.consumer.request.timeout.ms=14000",
		"topic.min.insync.replicas=1", "topic.segment.bytes=2000000", "topic.cleanup.policy=delete",
	), streams.WithClientSupplier(streams.ClientSupplierFunc(func(role streams.Role, opts []kgo.Opt) (*kgo.Client, error) {
		cl := must(kgo.NewClient(opts...))
		timeouts.Store(role, cl.OptValue(kgo.RequestTimeoutOverhead))
		return cl, nil
	})))
	for role, seconds := range map[streams.Role]int{
		streams.RoleAdmin: 11, streams.RoleProducer: 12, streams.RoleGroup: 13, streams.RoleConsumer: 13, streams.RoleRestoreConsumer: 14,
	} {
		eventually(t, "the client", func() error {
			got, _ := timeouts.Load(role)
			return expect(got == time.Duration(seconds)*time.Second, "the %s client's time-out is %v", role, got)
		})
	}
	for topic, policy := range map[string]string{changelog: "compact", "app-words-repartition": "delete"} {
		want, got := map[string]string{"min.insync.replicas": "1", "segment.bytes": "2000000", "cleanup.policy": policy}, map[string]string{}
		for _, setting := range must(c.admin.DescribeTopicConfigs(t.Context(), topic))[0].Configs {
			if want[setting.Key] != "" && setting.Source.String() == "DYNAMIC_TOPIC_CONFIG" {
				got[setting.Key] = setting.MaybeValue()
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s has %v, want %v", topic, got, want)
		}
	}
}

// firstValue waits for a record in topic.
func firstValue(c *cluster, topic string) string {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	fetches := c.newClient(kgo.ConsumeTopics(topic)).PollRecords(ctx, 1)
	if err := fetches.Err(); err != nil {
		c.t.Fatalf("reading %s: %v", topic, err)
	}
	return string(fetches.Records()[0].Value)
}

// copyGood copies "in" to "out", and fails on the value "bad".
func copyGood() *streams.Topology {
	t := new(streams.Topology)
	streams.MapValues(streams.From(t, "in", str, str), func(_, value string) (string, error) {
		return value, expect(value != "bad", "a bad record")
	}).To("out", str, str)
	return t
}

func TestADeadLetterTopicAloneIsUsed(t *testing.T) {
	c := newCluster(t, 1)
	must(c.admin.CreateTopic(t.Context(), 1, 1, nil, "dead"))
	c.produce(keyed("in", "k", "bad"), keyed("in", "k", "good"))
	c.start(copyGood(), settings("errors.dead.letter.queue.topic.name=dead"))
	if dead, out := firstValue(c, "dead"), firstValue(c, "out"); dead != "bad" || out != "good" {
		t.Errorf("got the dead letter %q and the output %q", dead, out)
	}
}

func TestOffsetResetByDuration(t *testing.T) {
	c := newCluster(t, 1)
	old := keyed("in", "k", "old")
	old.Timestamp = time.Now().Add(-2 * time.Hour)
	c.produce(old, keyed("in", "k", "recent"))
	c.start(copyGood(), settings("auto.offset.reset=by_duration:PT1H"))
	if got := firstValue(c, "out"); got != "recent" {
		t.Errorf("the output starts with %q", got)
	}
}

func TestConfiguredClientSupplier(t *testing.T) {
	named := func(name string) *config.Config {
		return must(config.New(map[string]string{"default.client.supplier": name}, config.WithEnv(nil)))
	}
	for _, c := range []*config.Config{nil, named(""), named("org.apache.kafka.streams.processor.internals.DefaultKafkaClientSupplier")} {
		must(must(streams.ConfiguredClientSupplier(c)).NewClient(streams.RoleAdmin, nil)).Close()
	}
	if _, err := streams.ConfiguredClientSupplier(named("com.example.Supplier")); !errors.Is(err, streams.ErrConfig) {
		t.Errorf("an unknown name: %v", err)
	}
}
