package streams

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
)

// The settings of internal topics are Java's.
var (
	changelogConfig = map[string]*string{
		"cleanup.policy": new("compact"), "message.timestamp.type": new("CreateTime"),
	}
	repartitionConfig = map[string]*string{
		"cleanup.policy": new("delete"), "message.timestamp.type": new("CreateTime"),
		"retention.ms": new("-1"), "segment.bytes": new("52428800"),
	}
)

// admin asks about topics and offsets. It sends its own requests where kadm would
// answer from a cache, or ask about more than one task's partitions.
type admin struct{ client *kgo.Client }

type topicInfo struct {
	id         [16]byte
	partitions int32
}

// describe returns those of the topics that exist. With create, the broker may
// create the others.
func (a admin) describe(ctx context.Context, create bool, topics ...string) (map[string]topicInfo, error) {
	found := map[string]topicInfo{}
	if len(topics) == 0 {
		return found, nil
	}
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = create
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	resp, err := ask[*kmsg.MetadataResponse](ctx, a.client, req)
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
func (a admin) await(ctx context.Context, patience time.Duration, create bool, topics ...string) (found map[string]topicInfo, err error) {
	deadline := time.Now().Add(patience)
	again := func(err error) bool {
		return (errors.Is(err, errTopicMissing) || isPassing(err)) && time.Now().Before(deadline)
	}
	err = retry(ctx, again, func() error {
		if found, err = a.describe(ctx, create, topics...); err != nil {
			return err
		}
		for _, topic := range topics {
			if found[topic].partitions == 0 {
				return fmt.Errorf("%w: topic %s %w", ErrTopics, topic, errTopicMissing)
			}
		}
		return nil
	})
	return found, err
}

// newTopicPatience is the wait for a topic that its user may have just created.
const newTopicPatience = 2 * time.Second

// prepare checks the sources, creates the internal topics that are missing, and
// returns each sub-topology's number of tasks.
func (a admin) prepare(ctx context.Context, p *plan, replicationFactor int) ([]int32, error) {
	var external []string
	for _, sub := range p.subs {
		for _, in := range sub.inputs {
			if in.writer == nil {
				external = append(external, in.topic)
			}
		}
	}
	sources, err := a.await(ctx, newTopicPatience, false, external...)
	if err != nil {
		return nil, err
	}
	widths, err := p.widths(func(topic string) int32 { return sources[topic].partitions })
	if err != nil {
		return nil, err
	}

	type spec struct {
		partitions int32
		config     map[string]*string
	}
	internal := map[string]spec{}
	for i, sub := range p.subs {
		for _, in := range sub.inputs {
			if in.writer != nil {
				internal[in.topic] = spec{widths[i], repartitionConfig}
			}
		}
		for _, store := range sub.stores {
			internal[store.changelog] = spec{widths[i], changelogConfig}
		}
	}
	names := slices.Sorted(maps.Keys(internal))
	var found map[string]topicInfo
	err = retry(ctx, isPassing, func() (err error) {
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
	if found, err = a.await(ctx, requestTimeout, false, names...); err != nil {
		return nil, err
	}
	for _, topic := range names {
		if got, want := found[topic].partitions, internal[topic].partitions; got != want {
			return nil, fmt.Errorf("%w: internal topic %s has %d partitions, but its sources need %d; reset the application or use a new application.id",
				ErrTopics, topic, got, want)
		}
	}
	return widths, nil
}

// tombstoneRetention returns how long a changelog keeps a deletion. If the broker
// will not say, it returns Kafka's default.
func (a admin) tombstoneRetention(ctx context.Context, topic string) time.Duration {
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

// The timestamps that ask for a log's ends.
const (
	earliest = -2
	latest   = -1
)

// A logRange is a partition's first offset and the one after its last.
type logRange struct {
	topicID    [16]byte
	start, end int64
}

// logRange counts open transactions in the end unless committedOnly.
func (a admin) logRange(ctx context.Context, tp TopicPartition, committedOnly bool) (r logRange, err error) {
	topics, err := a.await(ctx, requestTimeout, false, tp.Topic)
	if err != nil {
		return r, err
	}
	r.topicID = topics[tp.Topic].id
	if r.start, err = a.listOffset(ctx, tp, earliest, committedOnly); err == nil {
		r.end, err = a.listOffset(ctx, tp, latest, committedOnly)
	}
	if err != nil {
		return r, fmt.Errorf("listing the offsets of %v: %w", tp, err)
	}
	return r, nil
}

var errEmptyResponse = errors.New("the broker's response lacks the partition")

func (a admin) listOffset(ctx context.Context, tp TopicPartition, timestamp int64, committedOnly bool) (int64, error) {
	p := kmsg.NewListOffsetsRequestTopicPartition()
	p.Partition, p.Timestamp = tp.Partition, timestamp
	req := kmsg.NewPtrListOffsetsRequest()
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: tp.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{p}}}
	if committedOnly {
		req.IsolationLevel = 1
	}
	resp, err := ask[*kmsg.ListOffsetsResponse](ctx, a.client, req)
	if err != nil {
		return 0, err
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return 0, errEmptyResponse
	}
	got := resp.Topics[0].Partitions[0]
	return got.Offset, kerr.ErrorForCode(got.ErrorCode)
}

// committed returns the group's offset, or -1. While a transaction may still
// change it, the broker refuses to answer, and committed waits for a while.
func (a admin) committed(ctx context.Context, group string, tp TopicPartition) (offset int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Group, req.RequireStable = group, true
	req.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: tp.Topic, Partitions: []int32{tp.Partition}}}
	err = retry(ctx, isPassing, func() error {
		resp, err := ask[*kmsg.OffsetFetchResponse](ctx, a.client, req)
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		if err != nil {
			return err
		}
		if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
			return errEmptyResponse
		}
		offset = resp.Topics[0].Partitions[0].Offset
		return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	})
	if err != nil {
		return 0, fmt.Errorf("fetching the committed offset of %v: %w", tp, err)
	}
	return offset, nil
}

// purge deletes the records before the offsets.
func (a admin) purge(ctx context.Context, before map[TopicPartition]int64) error {
	var offsets kadm.Offsets
	for tp, offset := range before {
		offsets.AddOffset(tp.Topic, tp.Partition, offset, -1)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resps, err := kadm.NewClient(a.client).DeleteRecords(ctx, offsets)
	return errors.Join(err, resps.Error())
}
