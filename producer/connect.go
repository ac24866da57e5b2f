package producer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/kafka/clientopts"
	"github.com/kpress-go/kpress/internal/kafka/partition"
	"github.com/kpress-go/kpress/internal/kafka/seeds"
	"github.com/kpress-go/kpress/internal/kafka/sendgate"
)

const (
	defaultBufferBytes     = 32 << 20
	defaultDeliveryTimeout = 2 * time.Minute
	// metadataMinAge is well below franz-go's 5 s, at which a missing topic can
	// take 25 s to report.
	metadataMinAge = 500 * time.Millisecond
)

func newSender(ctx context.Context, set *settings) (*sender, error) {
	codecs, err := set.codecs(set)
	if err != nil {
		return nil, fmt.Errorf("producer: %w", err)
	}
	s := &sender{
		codecs:        codecs,
		maxBlock:      set.maxBlock,
		passValues:    set.extended,
		connections:   &connections{logger: set.logger},
		expired:       map[Target]error{},
		continuations: newDispatcher(set.logger),
	}
	s.unsent.sender = s
	defaults := []kgo.Opt{
		seeds.None(),
		kgo.ClientID("kpress"),
		kgo.MetadataMinAge(metadataMinAge),
		// Otherwise a broker that dies during a connection's first request is taken
		// for one that wants SASL, and records fail. New has ruled that out.
		kgo.AlwaysRetryEOF(),
		kgo.MaxBufferedBytes(defaultBufferBytes),
		kgo.ProducerBatchMaxBytes(sendgate.DefaultMaxBatchBytes),
		kgo.WithHooks(s.connections),
		kgo.ProducerOnDataLossDetected(func(topic string, partition int32) {
			set.logger.Error("producer: the broker has lost records that it acknowledged", "topic", topic, "partition", partition)
		}),
	}
	defaults = append(defaults, franz.Opts(codecs)...)
	if codecs.Producer().Type() == codec.None {
		defaults = append(defaults, kgo.WithCompressor(nil)) // so that it sizes each request's buffer in one step
	}
	s.opts = slices.Concat(defaults, set.config.ClientOpts(), set.config.ProducerOpts(), set.clientOpts)
	if err := s.takeOver(set); err != nil {
		return nil, fmt.Errorf("producer: %w", seeds.Explain(err))
	}
	if err := s.replaceClient(); err != nil {
		return nil, err
	}
	if err := connect(ctx, s.client(), set.transactional); err != nil {
		s.client().Close()
		return nil, err
	}
	s.connections.start()
	return s, nil
}

// A link is a client with its gate.
type link struct {
	client  *kgo.Client
	gate    *sendgate.Gate
	promise *sendgate.Promise // calls answered
	close   func()            // the client, once
}

func (s *sender) client() *kgo.Client  { return s.link.Load().client }
func (s *sender) gate() *sendgate.Gate { return s.link.Load().gate }

// replaceClient gives s a new client. Any old one must hold no record.
func (s *sender) replaceClient() error {
	s.linking.Lock()
	defer s.linking.Unlock()
	if s.buffer.isClosed() {
		return ErrClosed
	}
	if old := s.link.Load(); old != nil {
		old.close() // first, as hooks for metrics serve one client at a time
	}
	gate := sendgate.New(s.gateConfig())
	client, err := kgo.NewClient(slices.Concat(s.opts, gate.Opts(s.clientLogger))...)
	if err != nil {
		return fmt.Errorf("producer: %w", err)
	}
	gate.Start(client)
	s.link.Store(&link{client, gate, gate.Promise(answered), sync.OnceFunc(client.Close)})
	return nil
}

func connect(ctx context.Context, client *kgo.Client, startTransactions bool) error {
	if err := client.Ping(ctx); err != nil {
		if err == io.EOF && len(clientopts.Of[[]sasl.Mechanism](client, kgo.SASL)) > 0 { //nolint:errorlint // a wrapped one has its own advice
			err = fmt.Errorf("the broker hung up, as some do on a wrong SASL user or password: %w", err)
		} else if errors.As(err, new(*kgo.ErrFirstReadEOF)) {
			err = fmt.Errorf("%w, or if the settings of TLS or SASL are not the broker's", err)
		}
		return fmt.Errorf("producer: cannot connect to %s: %w", strings.Join(clientopts.Of[[]string](client, kgo.SeedBrokers), ", "), err)
	}
	if startTransactions {
		if _, _, err := client.ProducerID(ctx); err != nil {
			return fmt.Errorf("producer: starting transactions: %w", err)
		}
	}
	return nil
}

// takeOver sets s up to do three jobs in the client's place, and adds options that
// turn them off there. The client would:
//
//   - wait for buffer room under the context that may later fail the record's batch;
//   - count the delivery time-out from the record's timestamp;
//   - ignore either a record's partition or its key.
func (s *sender) takeOver(set *settings) error {
	values, err := clientopts.Read(s.opts)
	if err != nil {
		return err
	}
	s.clientLogger = clientopts.Get[kgo.Logger](values, kgo.WithLogger)
	timeout := cmp.Or(clientopts.Get[time.Duration](values, kgo.RecordDeliveryTimeout), defaultDeliveryTimeout)
	if set.deliveryTimeout != nil {
		timeout = *set.deliveryTimeout
	}
	if linger := clientopts.Get[time.Duration](values, kgo.ProducerLinger); timeout != 0 && timeout <= max(linger, 0) {
		return fmt.Errorf("the delivery time-out, %v, must be longer than the linger, %v", timeout, linger)
	}
	maxRecords := min(clientopts.Get[int64](values, kgo.MaxBufferedRecords), math.MaxInt32-1)
	maxBytes := cmp.Or(clientopts.Get[int64](values, kgo.MaxBufferedBytes), math.MaxInt64)
	s.buffer = newBuffer(s, maxRecords, maxBytes, timeout)
	s.noAcks = clientopts.Get[kgo.Acks](values, kgo.RequiredAcks) == kgo.NoAck()
	if clientopts.Get[bool](values, kgo.ManualFlushing) {
		s.maxBlock = new(time.Duration(0)) // nothing would make room
	}

	s.opts = append(s.opts,
		kgo.MaxBufferedRecords(int(maxRecords)+1), // it counts a record until its promise returns
		kgo.MaxBufferedBytes(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()), // for where there is no compressor
		kgo.RecordDeliveryTimeout(0),
		kgo.RecordPartitioner(partition.Explicit(clientopts.Get[kgo.Partitioner](values, kgo.RecordPartitioner))),
	)
	switch id := clientopts.Get[string](values, kgo.TransactionalID); {
	case id != "":
		s.transactor = &transactor{sender: s, turn: make(chan struct{}, 1), passThrough: !set.transactional}
		if set.transactional { // so New takes the id
			s.transactor.idleSince = time.Now()
		}
		s.opts = append(s.opts, kgo.WithHooks(&s.transactor.requests))
	case timeout > 0:
		// Otherwise a record in flight to a broker that never returns never fails.
		s.opts = append(s.opts, kgo.AllowIdempotentProduceCancellation())
	}
	return nil
}
