package producer

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/producer"
	"github.com/kpress-go/kpress/serde"
)

type textProducer = producer.Producer[string, string]

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sendNumbered sends n records whose keys count from first.
func sendNumbered(ctx context.Context, p *textProducer, topic string, first, n, size int) (handles []*producer.Handle) {
	value := strings.Repeat("x", size)
	for i := range n {
		handles = append(handles, p.Send(ctx, producer.Topic(topic).Partition(0), text{Key: strconv.Itoa(first + i), Value: value}))
	}
	return handles
}

// wantNumbered checks that the first n committed records have the keys 0 to n-1.
func wantNumbered(t *testing.T, topic string, n int) {
	t.Helper()
	reader := harness.Client(t, harness.Brokers(t), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	ctx := testContext(t)
	for next := 0; next < n; {
		fetches := reader.PollFetches(ctx)
		must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if string(r.Key) != strconv.Itoa(next) {
				t.Fatalf("offset %d has key %s, want %d", r.Offset, r.Key, next)
			}
			next++
		}
	}
}

func TestLargeBatchesAndRecords(t *testing.T) {
	brokers, ctx := harness.Brokers(t), testContext(t)
	topic := harness.Topic(t, brokers, 1)
	defaults := open(t, serde.String(), serde.String(), producer.WithBrokers(brokers...))
	must(t, producer.WaitAll(ctx, sendNumbered(ctx, defaults, topic, 0, 2, 1_048_480)...))
	large := open(t, serde.String(), serde.String(), producer.WithBrokers(brokers...), producer.WithClientOpts(kgo.ProducerBatchMaxBytes(10<<20)))
	must(t, producer.WaitAll(ctx, sendNumbered(ctx, large, topic, 2, 20_000, 1000)...))
	wantNumbered(t, topic, 20_002)
}

func TestLoweredLimit(t *testing.T) {
	for _, transactional := range []bool{false, true} {
		brokers, ctx := harness.Brokers(t), testContext(t)
		topic := harness.Topic(t, brokers, 1)
		opts := []producer.Option{producer.WithBrokers(brokers...), producer.WithLinger(0)}
		if transactional {
			opts = append(opts, producer.WithTransactionalID(topic))
		}
		p := open(t, serde.String(), serde.String(), opts...)
		send := func() error {
			if err := producer.WaitAll(ctx, sendNumbered(ctx, p, topic, 0, 1000, 200)...); err != nil {
				return err
			}
			admin := kadm.NewClient(harness.Client(t, brokers))
			_, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("16384")}}, topic)
			must(t, err)
			harness.Eventually(t, "the new limit", func(ctx context.Context) error {
				described, err := admin.DescribeTopicConfigs(ctx, topic)
				for _, resource := range described {
					for _, c := range resource.Configs {
						if c.Key == "max.message.bytes" && c.MaybeValue() == "16384" {
							return nil
						}
					}
				}
				return errors.Join(err, errors.New("it has not changed"))
			})
			return producer.WaitAll(ctx, sendNumbered(ctx, p, topic, 1000, 20_000, 200)...)
		}
		if transactional {
			must(t, p.Transact(ctx, send))
		} else {
			must(t, send())
		}
		wantNumbered(t, topic, 21_000)
	}
}

func TestFailedSendAbortsItsTransaction(t *testing.T) {
	brokers, ctx := harness.Brokers(t), testContext(t)
	topic := harness.Topic(t, brokers, 1, "max.message.bytes=100000")
	p := open(t, serde.String(), serde.String(), producer.WithBrokers(brokers...), producer.WithTransactionalID(topic))
	err := p.Transact(ctx, func() error {
		sendNumbered(ctx, p, topic, 100, 10, 10)
		sendNumbered(ctx, p, topic, 110, 1, 200_000)
		return p.Flush(ctx)
	})
	if !errors.Is(err, producer.ErrAborted) || !errors.Is(err, kerr.MessageTooLarge) {
		t.Fatalf("got %v", err)
	}
	must(t, p.Transact(ctx, func() error { sendNumbered(ctx, p, topic, 0, 10, 10); return nil }))
	wantNumbered(t, topic, 10)
}

func TestRecreatedTopic(t *testing.T) {
	for _, transactional := range []bool{false, true} {
		brokers, ctx := harness.Brokers(t), testContext(t)
		topic := harness.Topic(t, brokers, 1)
		opts := []producer.Option{producer.WithBrokers(brokers...)}
		if transactional {
			opts = append(opts, producer.WithTransactionalID(topic))
		}
		p := open(t, serde.String(), serde.String(), opts...)
		send := func() error { return producer.WaitAll(ctx, sendNumbered(ctx, p, topic, 0, 100, 10)...) }
		if transactional {
			plain := send
			send = func() error { return p.Transact(ctx, plain) }
		}
		must(t, send())

		admin := kadm.NewClient(harness.Client(t, brokers))
		_, err := admin.DeleteTopic(ctx, topic)
		must(t, err)
		harness.Eventually(t, "the new topic", func(ctx context.Context) error {
			_, err := admin.CreateTopic(ctx, 2, -1, nil, topic)
			return err
		})
		if err = send(); transactional && errors.Is(err, producer.ErrAborted) {
			t.Log(err)
			err = send()
		}
		must(t, err)
		wantNumbered(t, topic, 100)
	}
}
