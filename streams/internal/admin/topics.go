// Package admin asks brokers about topics and offsets, creates internal topics,
// commits offsets, and tells which errors are worth another attempt.
package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/streams/internal/graph"
)

// A Client asks about topics and offsets. It sends its own requests where kadm would
// answer from a cache, or ask about more than one task's partitions.
type Client struct{ client *kgo.Client }

// New returns a Client that sends its requests with cl.
func New(cl *kgo.Client) Client { return Client{cl} }

// Kafka returns the client that a sends its requests with.
func (a Client) Kafka() *kgo.Client { return a.client }

// A Topic is what a broker's metadata says of one. The zero Topic does not exist.
type Topic struct {
	Cluster string
	// ID tells a topic from an earlier one of its name. It is zero before Kafka 2.8.
	ID         [16]byte
	Partitions int32

	leaders map[int32]int32
}

// Recreated reports whether two ids are known to be of different topics.
func Recreated(was, is [16]byte) bool { return was != is && was != [16]byte{} && is != [16]byte{} }

// describe returns those of the topics that exist. With create, the broker may
// create the others.
func (a Client) describe(ctx context.Context, create bool, topics ...string) (map[string]Topic, error) {
	found := map[string]Topic{}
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
			topic := Topic{Cluster: text(resp.ClusterID), ID: t.TopicID, Partitions: int32(len(t.Partitions)), leaders: map[int32]int32{}}
			for _, p := range t.Partitions {
				topic.leaders[p.Partition] = p.Leader
			}
			found[*t.Topic] = topic
		}
	}
	return found, nil
}

func text(nullable *string) string {
	if nullable == nil {
		return ""
	}
	return *nullable
}

// A MissingError reports a topic that does not exist.
type MissingError struct{ Topic string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("%v: topic %s does not exist", graph.ErrTopics, e.Topic)
}

func (e *MissingError) Unwrap() error { return graph.ErrTopics }

// Await describes topics that must exist. It asks again for as long as patience,
// since a broker may not have heard of a topic yet.
func (a Client) Await(ctx context.Context, patience time.Duration, topics ...string) (map[string]Topic, error) {
	return a.await(ctx, patience, false, topics...)
}

func (a Client) await(ctx context.Context, patience time.Duration, create bool, topics ...string) (found map[string]Topic, err error) {
	deadline := time.Now().Add(patience)
	again := func(err error) bool {
		_, missing := errors.AsType[*MissingError](err)
		return (missing || IsRetriable(err)) && time.Now().Before(deadline)
	}
	err = Retry(ctx, again, func() error {
		if found, err = a.describe(ctx, create, topics...); err != nil {
			return err
		}
		for _, topic := range topics {
			if found[topic].Partitions == 0 {
				return &MissingError{topic}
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
