package interop

import (
	"errors"
	"io"
	"math"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/pierrec/lz4/v4"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/gzip"
	"github.com/segmentio/kafka-go/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
)

var saramaClient = client{
	name: "sarama", write: saramaWrite, read: saramaRead,
	levels: map[codec.Type][]level{codec.Gzip: {1, 9}, codec.Zstd: {1, 22}},
}

func saramaConfig() *sarama.Config {
	cfg := sarama.NewConfig()
	cfg.Version = sarama.V4_0_0_0
	cfg.Metadata.Full = false
	cfg.Consumer.MaxWaitTime = 100 * time.Millisecond
	cfg.Consumer.Return.Errors = true
	cfg.Producer.Return.Successes = true
	cfg.Producer.Flush.Frequency = time.Minute
	cfg.Producer.MaxMessageBytes = maxBatchBytes
	return cfg
}

func saramaWrite(t *testing.T, topic string, typ codec.Type, l level, batches [][]record) {
	t.Helper()
	for _, batch := range batches {
		cfg := saramaConfig()
		cfg.Producer.Flush.Messages = len(batch)
		cfg.Producer.Compression = sarama.CompressionCodec(typ)
		if l != unset {
			cfg.Producer.CompressionLevel = int(l)
		}
		var messages []*sarama.ProducerMessage
		for _, r := range batch {
			m := &sarama.ProducerMessage{Topic: topic, Key: sarama.ByteEncoder(r.key), Value: sarama.ByteEncoder(r.value)}
			for _, h := range r.headers {
				m.Headers = append(m.Headers, sarama.RecordHeader{Key: []byte(h.name), Value: []byte(h.value)})
			}
			messages = append(messages, m)
		}
		producer, err := sarama.NewSyncProducer(harness.Brokers(t), cfg)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(producer.SendMessages(messages), producer.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

func saramaRead(t *testing.T, topic string, count int) []record {
	t.Helper()
	consumer, err := sarama.NewConsumer(harness.Brokers(t), saramaConfig())
	if err != nil {
		t.Fatal(err)
	}
	defer closeOrFail(t, consumer)
	partition, err := consumer.ConsumePartition(topic, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer closeOrFail(t, partition)
	var records []record
	for ctx := patiently(t); len(records) < count; {
		select {
		case m := <-partition.Messages():
			r := record{key: m.Key, value: m.Value}
			for _, h := range m.Headers {
				r.headers = append(r.headers, header{string(h.Key), string(h.Value)})
			}
			records = append(records, r)
		case err := <-partition.Errors():
			t.Fatal(err)
		case <-ctx.Done():
			return records
		}
	}
	return records
}

func closeOrFail(t *testing.T, c io.Closer) {
	t.Helper()
	if err := c.Close(); err != nil {
		t.Error(err)
	}
}

var stockKafkaGo = client{
	name: "kafka-go", read: kafkaGoRead,
	write: func(t *testing.T, topic string, typ codec.Type, l level, batches [][]record) {
		t.Helper()
		defer restoreKafkaGo()
		if l != unset {
			compress.Codecs[codec.Gzip] = &gzip.Codec{Level: int(l)}
			compress.Codecs[codec.Zstd] = &zstd.Codec{Level: int(l)}
		}
		kafkaGoWrite(t, topic, typ, batches)
	},
	levels: map[codec.Type][]level{codec.Gzip: {1, 9}, codec.Zstd: {1, 22}},
}

// kafka-go has one table of codecs for the whole process, so no test that uses
// it can run in parallel.
var stockKafkaGoCodecs = compress.Codecs

func restoreKafkaGo() { compress.Codecs = stockKafkaGoCodecs }

func kafkaGoWrite(t *testing.T, topic string, typ codec.Type, batches [][]record) {
	t.Helper()
	transport := &kafkago.Transport{MetadataTopics: []string{topic}, DialTimeout: harness.Patience}
	defer transport.CloseIdleConnections()
	for _, batch := range batches {
		var messages []kafkago.Message
		for _, r := range batch {
			m := kafkago.Message{Key: r.key, Value: r.value}
			for _, h := range r.headers {
				m.Headers = append(m.Headers, kafkago.Header{Key: h.name, Value: []byte(h.value)})
			}
			messages = append(messages, m)
		}
		w := &kafkago.Writer{
			Addr: kafkago.TCP(harness.Brokers(t)...), Transport: transport, Topic: topic,
			Compression: kafkago.Compression(typ), RequiredAcks: kafkago.RequireAll, MaxAttempts: 1,
			BatchSize: len(batch), BatchBytes: maxBatchBytes, BatchTimeout: time.Minute,
			ReadTimeout: harness.Patience, WriteTimeout: harness.Patience,
		}
		if err := errors.Join(w.WriteMessages(patiently(t), messages...), w.Close()); err != nil {
			t.Fatal(err)
		}
	}
}

// kafkaGoRead uses the connection that kafka-go's Reader is built on. A Reader
// would hide an error by trying again.
func kafkaGoRead(t *testing.T, topic string, count int) []record {
	t.Helper()
	conn, err := kafkago.DialLeader(patiently(t), "tcp", harness.Brokers(t)[0], topic, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer closeOrFail(t, conn)
	if err := conn.SetDeadline(time.Now().Add(harness.Patience)); err != nil {
		t.Fatal(err)
	}
	fetch := conn.ReadBatch(1, 32<<20)
	defer closeOrFail(t, fetch)
	var records []record
	for len(records) < count {
		m, err := fetch.ReadMessage()
		if err != nil {
			t.Fatalf("record %d: %v", len(records), err)
		}
		r := record{key: m.Key, value: m.Value}
		for _, h := range m.Headers {
			r.headers = append(r.headers, header{h.Key, string(h.Value)})
		}
		records = append(records, r)
	}
	return records
}

var stockFranz = client{
	name: "franz-go",
	write: func(t *testing.T, topic string, typ codec.Type, l level, batches [][]record) {
		t.Helper()
		setting := measure.FranzCodec(typ)
		if l != unset {
			setting = setting.WithLevel(int(l))
		}
		franzWrite(t, topic, batches, kgo.ProducerBatchCompression(setting))
	},
	read: func(t *testing.T, topic string, count int) []record {
		t.Helper()
		return franzRead(t, topic, count)
	},
	levels: map[codec.Type][]level{codec.Gzip: {1, 9}, codec.LZ4: {level(lz4.Level1), level(lz4.Level9)}, codec.Zstd: {1, 4}},
}

// franzWrite may split the first batch, which waits for the topic's metadata,
// unless it is a single record.
func franzWrite(t *testing.T, topic string, batches [][]record, opts ...kgo.Opt) {
	t.Helper()
	defaults := []kgo.Opt{
		kgo.DefaultProduceTopic(topic), kgo.ManualFlushing(),
		kgo.ProducerBatchMaxBytes(maxBatchBytes), kgo.MaxBufferedRecords(math.MaxInt32),
	}
	cl := harness.Client(t, harness.Brokers(t), append(defaults, opts...)...)
	defer cl.Close()
	ctx := patiently(t)
	for _, batch := range batches {
		sends := kgo.AbortingFirstErrPromise(cl)
		for _, r := range batch {
			m := &kgo.Record{Key: r.key, Value: r.value}
			for _, h := range r.headers {
				m.Headers = append(m.Headers, kgo.RecordHeader{Key: h.name, Value: []byte(h.value)})
			}
			cl.Produce(ctx, m, sends.Promise())
		}
		if err := errors.Join(cl.Flush(ctx), sends.Err()); err != nil {
			t.Fatal(err)
		}
	}
}

func franzRead(t *testing.T, topic string, count int, opts ...kgo.Opt) []record {
	t.Helper()
	start := map[string]map[int32]kgo.Offset{topic: {0: kgo.NewOffset().AtStart()}}
	cl := harness.Client(t, harness.Brokers(t), append(opts, kgo.ConsumePartitions(start), kgo.FetchMaxWait(10*time.Millisecond))...)
	defer cl.Close()
	var records []record
	for ctx := patiently(t); len(records) < count; {
		fetches := cl.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("after %d records: %v", len(records), err)
		}
		for m := range fetches.RecordsAll() {
			r := record{key: m.Key, value: m.Value}
			for _, h := range m.Headers {
				r.headers = append(r.headers, header{h.Key, string(h.Value)})
			}
			records = append(records, r)
		}
	}
	return records
}
