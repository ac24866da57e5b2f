// Package admin asks brokers about topics and offsets, creates internal topics,
// commits offsets, and tells which errors are worth another attempt.
package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/streams/internal/graph"
)

// The settings of internal topics are Java's.
var repartitionConfig = map[string]*string{
	"cleanup.policy": new("delete"), "message.timestamp.type": new("CreateTime"),
	"retention.ms": new("-1"), "segment.bytes": new("52428800"),
}

func changelogConfig(store *graph.Store) map[string]*string {
	config := map[string]*string{"cleanup.policy": new("compact"), "message.timestamp.type": new("CreateTime")}
	if store.Retention > 0 {
		config["cleanup.policy"] = new("compact,delete")
		config["retention.ms"] = new(strconv.FormatInt(store.Retention.Milliseconds(), 10))
	}
	return config
}

// A Client asks about topics and offsets. It sends its own requests where kadm would
// answer from a cache, or ask about more than one task's partitions.
type Client struct{ client *kgo.Client }

// New returns a Client that sends its requests with cl.
func New(cl *kgo.Client) Client { return Client{cl} }

// Kafka returns the client that a sends its requests with.
func (a Client) Kafka() *kgo.Client { return a.client }

type topicInfo struct {
	id         [16]byte
	partitions int32
}

// describe returns those of the topics that exist. With create, the broker may
// create the others.
func (a Client) describe(ctx context.Context, create bool, topics ...string) (map[string]topicInfo, error) {
	found := map[string]topicInfo{}
	if len(topics) == 0 {
		return found, nil
	}
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = create
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	resp, err := Request[*kmsg.MetadataResponse](ctx, a.client, req)
	if err != nil {
		return nil, fmt.Errorf("describing topics: %w", err)
	}
	for _, t := range resp.Topics {
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case t.Topic == nil || errors.Is(err, kerr.UnknownTopicOrPartition):
		case err != nil:
			return nil, fmt.Errorf("describing topic %s: %w", *t.Topic, err)
		default:
			found[*t.Topic] = topicInfo{t.TopicID, int32(len(t.Partitions))}
		}
	}
	return found, nil
}

var errTopicMissing = errors.New("does not exist")

// await describes topics that must exist, allowing a broker some time to hear of new ones.
func (a Client) await(ctx context.Context, patience time.Duration, create bool, topics ...string) (found map[string]topicInfo, err error) {
	deadline := time.Now().Add(patience)
	again := func(err error) bool {
		return (errors.Is(err, errTopicMissing) || IsRetriable(err)) && time.Now().Before(deadline)
	}
	err = Retry(ctx, again, func() error {
		if found, err = a.describe(ctx, create, topics...); err != nil {
			return err
		}
		for _, topic := range topics {
			if found[topic].partitions == 0 {
				return fmt.Errorf("%w: topic %s %w", graph.ErrTopics, topic, errTopicMissing)
			}
		}
		return nil
	})
	return found, err
}

// newTopicPatience is the wait for a topic that its user may have just created.
const newTopicPatience = 2 * time.Second

// CheckSinks fails unless the topics exist, or the broker creates them on demand.
func (a Client) CheckSinks(ctx context.Context, topics []string) error {
	_, err := a.await(ctx, newTopicPatience, true, topics...)
	return err
}

// Prepare checks the sources, creates the internal topics that are missing, and
// returns each sub-topology's number of tasks.
func (a Client) Prepare(ctx context.Context, p *graph.Plan, replicationFactor int) ([]int32, error) {
	var external []string
	for _, sub := range p.Subs {
		for _, in := range sub.Inputs {
			if in.Writer == nil {
				external = append(external, in.Topic)
			}
		}
	}
	sources, err := a.await(ctx, newTopicPatience, false, external...)
	if err != nil {
		return nil, err
	}
	counts, err := p.TaskCounts(func(topic string) int32 { return sources[topic].partitions })
	if err != nil {
		return nil, err
	}

	type spec struct {
		partitions int32
		config     map[string]*string
	}
	internal := map[string]spec{}
	for i, sub := range p.Subs {
		for _, in := range sub.Inputs {
			if in.Writer != nil {
				internal[in.Topic] = spec{counts[i], repartitionConfig}
			}
		}
		for _, store := range sub.Stores {
			internal[store.Changelog] = spec{counts[i], changelogConfig(store.Store)}
		}
	}
	names := slices.Sorted(maps.Keys(internal))
	var found map[string]topicInfo
	err = Retry(ctx, IsRetriable, func() (err error) {
		found, err = a.describe(ctx, false, names...)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, topic := range names {
		if _, ok := found[topic]; ok {
			continue
		}
		want := internal[topic]
		_, err := kadm.NewClient(a.client).CreateTopic(ctx, want.partitions, int16(replicationFactor), want.config, topic)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return nil, fmt.Errorf("creating topic %s: %w", topic, err)
		}
	}
	if found, err = a.await(ctx, RequestTimeout, false, names...); err != nil {
		return nil, err
	}
	for _, topic := range names {
		if got, want := found[topic].partitions, internal[topic].partitions; got != want {
			return nil, fmt.Errorf("%w: internal topic %s has %d partitions, but its sources need %d; reset the application or use a new application.id",
				graph.ErrTopics, topic, got, want)
		}
	}
	return counts, nil
}

// TombstoneRetention returns how long a changelog keeps a deletion. If the broker
// will not say, it returns Kafka's default.
func (a Client) TombstoneRetention(ctx context.Context, topic string) time.Duration {
	configs, _ := kadm.NewClient(a.client).DescribeTopicConfigs(ctx, topic)
	for _, resource := range configs {
		for _, c := range resource.Configs {
			if ms, err := strconv.ParseInt(c.MaybeValue(), 10, 64); c.Key == "delete.retention.ms" && err == nil {
				const decade = 10 * 365 * 24 * time.Hour
				return time.Duration(min(ms, decade.Milliseconds())) * time.Millisecond
			}
		}
	}
	return 24 * time.Hour
}
