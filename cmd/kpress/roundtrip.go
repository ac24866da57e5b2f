package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

const (
	// stallTimeout is how long the demo waits for a broker that has gone quiet.
	stallTimeout = 30 * time.Second
	// batchOverhead covers a batch's header and a lone record's framing.
	batchOverhead = 512
	// kafkaMessageMax is the default of a topic's max.message.bytes, near enough.
	kafkaMessageMax = 1 << 20
)

// A roundTrip is what went through the broker with one codec.
type roundTrip struct {
	Codec        codec.Type `json:"codec"`
	CompressedBy []string   `json:"compressed_by"`
	Batches      int        `json:"batches"`
	BytesSent    byteSize   `json:"bytes_sent"`
	Records      int        `json:"records_checked"`
}

// A demoTopic is the one partition that every codec's records go through.
type demoTopic struct {
	cfg       *config.Config
	name      string
	records   []workload.Record
	batchSize int
}

// roundTrips sends the workloads through a topic of its own, once with each codec.
func roundTrips(ctx context.Context, cfg *config.Config, workloads []*workload.Workload, batchSize int, types []codec.Type, status *progress) (trips []roundTrip, err error) {
	topic := demoTopic{cfg: cfg, name: "kpress-demo-" + strings.ToLower(rand.Text()[:12]), batchSize: batchSize}
	for _, w := range workloads {
		topic.records = append(topic.records, w.Records...)
	}
	for _, r := range topic.records {
		// franz-go refuses a record that does not fit its limit for a batch.
		topic.batchSize = max(topic.batchSize, r.Size()+batchOverhead)
	}
	remove, err := topic.create(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, remove()) }()

	for _, t := range types {
		status.printf("Sending and reading back: %v", t)
		trip, err := topic.roundTrip(ctx, t)
		if err != nil {
			return nil, fmt.Errorf("%v: %w", t, err)
		}
		trips = append(trips, trip)
	}
	return trips, nil
}

func (d demoTopic) create(ctx context.Context) (remove func() error, err error) {
	client, err := connect(ctx, d.cfg)
	if err != nil {
		return nil, err
	}
	admin := kadm.NewClient(client)
	settings := map[string]*string{"compression.type": new("producer")} // or the broker may recompress
	if d.batchSize > kafkaMessageMax {
		settings["max.message.bytes"] = new(strconv.Itoa(d.batchSize))
	}
	// Neither request heeds Ctrl-C, which would leave the topic behind.
	ctx = context.WithoutCancel(ctx)
	if _, err := admin.CreateTopic(ctx, 1, -1, settings, d.name); err != nil {
		client.Close()
		return nil, fmt.Errorf("creating topic %s: %w", d.name, err)
	}
	return func() error {
		defer client.Close()
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		if _, err := admin.DeleteTopic(ctx, d.name); err != nil {
			return fmt.Errorf("topic %s is left for you to delete: %w", d.name, err)
		}
		return nil
	}, nil
}

func (d demoTopic) roundTrip(ctx context.Context, t codec.Type) (roundTrip, error) {
	set, err := codec.NewSet(t)
	if err != nil {
		return roundTrip{}, err
	}
	var sent sentBatches
	start, err := d.produce(ctx, append(franz.Opts(set), kgo.WithHooks(&sent))...)
	if err != nil {
		return roundTrip{}, fmt.Errorf("producing: %w", err)
	}
	if err := d.check(ctx, start); err != nil {
		return roundTrip{}, fmt.Errorf("reading back with a stock client: %w", err)
	}
	if err := d.check(ctx, start, franz.Opts(set)...); err != nil {
		return roundTrip{}, fmt.Errorf("reading back with kpress: %w", err)
	}

	trip := roundTrip{Codec: t, Records: len(d.records)}
	trip.Batches, trip.BytesSent = sent.totals()
	for _, p := range set.Producer().Stats().Compress {
		if p.Batches > 0 {
			trip.CompressedBy = append(trip.CompressedBy, p.Name)
		}
	}
	return trip, nil
}

// produce sends the records and returns the offset of the first.
func (d demoTopic) produce(ctx context.Context, opts ...kgo.Opt) (int64, error) {
	client, err := connect(ctx, d.cfg, append(opts,
		kgo.ProducerBatchMaxBytes(int32(d.batchSize)),
		kgo.BrokerMaxWriteBytes(2*maxByteSize),
		kgo.MetadataMinAge(100*time.Millisecond), // a new topic takes a moment to get its leader
		kgo.UnknownTopicRetries(20),
	)...)
	if err != nil {
		return 0, err
	}
	closeClient := sync.OnceFunc(client.Close)
	defer closeClient()

	// A record in flight outlives its context, so the client is closed to end the wait.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, closeClient)()
	stalled := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("nothing was acknowledged for %v", stallTimeout)) })
	defer stalled.Stop()

	var (
		pending sync.WaitGroup
		start   int64
	)
	for i, r := range d.records {
		if ctx.Err() != nil {
			break
		}
		pending.Add(1)
		client.Produce(ctx, &kgo.Record{Topic: d.name, Key: r.Key, Value: r.Value}, func(r *kgo.Record, err error) {
			defer pending.Done()
			stalled.Reset(stallTimeout)
			if err != nil {
				cancel(err)
			} else if i == 0 {
				start = r.Offset
			}
		})
	}
	pending.Wait()
	return start, context.Cause(ctx)
}

// check reads the records from offset start and compares them with what was sent.
func (d demoTopic) check(ctx context.Context, start int64, opts ...kgo.Opt) error {
	client, err := connect(ctx, d.cfg, append(opts,
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{d.name: {0: kgo.NewOffset().At(start)}}),
		kgo.FetchMaxWait(100*time.Millisecond),
		kgo.BrokerMaxReadBytes(2*maxByteSize),
	)...)
	if err != nil {
		return err
	}
	defer client.Close()
	for read := 0; read < len(d.records); {
		pollCtx, cancel := context.WithTimeout(ctx, stallTimeout)
		fetches := client.PollFetches(pollCtx)
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("after %d of %d records: %w", read, len(d.records), err)
		}
		for got := range fetches.RecordsAll() {
			if read == len(d.records) {
				return errors.New("more records came back than were sent")
			}
			if want := d.records[read]; !bytes.Equal(got.Key, want.Key) || !bytes.Equal(got.Value, want.Value) {
				return fmt.Errorf("record %d came back changed", read+1)
			}
			read++
		}
	}
	return nil
}

// sentBatches counts the batches that a broker acknowledges.
type sentBatches struct {
	mu             sync.Mutex
	batches, bytes int
}

// OnProduceBatchWritten implements kgo.HookProduceBatchWritten.
func (s *sentBatches) OnProduceBatchWritten(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.ProduceBatchMetrics) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches++
	s.bytes += m.CompressedBytes
}

func (s *sentBatches) totals() (int, byteSize) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.batches, byteSize(s.bytes)
}
