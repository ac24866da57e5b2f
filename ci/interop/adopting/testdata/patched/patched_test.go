// Package patched builds only against the copy of sarama that TestSaramaRecipe makes.
package patched

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func content() []byte {
	var b []byte
	for i := range 3000 {
		b = fmt.Appendf(b, "record %d of %d\n", i*i%977, i)
	}
	return b
}

// The codecs as franz-go has them, by Kafka's ids.
var codecs = []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}

func TestKpressDoesTheWork(t *testing.T) {
	for id := 1; id < len(codecs); id++ {
		want := must(must(codec.New(codec.Type(id))).Compress(nil, content()))
		if got := must(sarama.Compress(sarama.CompressionCodec(id), sarama.CompressionLevelDefault, content())); !bytes.Equal(got, want) {
			t.Errorf("%v: %d bytes, where kpress writes %d", codec.Type(id), len(got), len(want))
		}
		if _, err := sarama.Decompress(sarama.CompressionCodec(id), want[:len(want)/2]); !errors.Is(err, codec.ErrCorrupt) {
			t.Errorf("%v: half a batch gave %v", codec.Type(id), err)
		}
	}
}

func TestThroughABroker(t *testing.T) {
	brokers, value := harness.Brokers(t), content()
	for id, franzCodec := range codecs {
		topic := harness.Topic(t, brokers, 1)
		cfg := sarama.NewConfig()
		cfg.Version, cfg.Producer.Compression = sarama.V3_6_0_0, sarama.CompressionCodec(id)
		cfg.Producer.Return.Successes, cfg.Consumer.Return.Errors = true, true
		cfg.Consumer.MaxWaitTime = 100 * time.Millisecond

		producer := must(sarama.NewSyncProducer(brokers, cfg))
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(value)})
		must(0, errors.Join(err, producer.Close()))
		stock := harness.Client(t, brokers, kgo.ConsumeTopics(topic), kgo.ProducerBatchCompression(franzCodec))
		if r := stock.PollFetches(t.Context()).Records()[0]; !bytes.Equal(r.Value, value) || int(r.Attrs.CompressionType()) != id {
			t.Errorf("%v: franz-go read %d bytes of codec %d", codec.Type(id), len(r.Value), r.Attrs.CompressionType())
		}
		must(0, stock.ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: value}).FirstErr())

		consume := func(offset int64, limit int) error {
			sarama.MaxDecompressedBatchSize = int32(limit)
			consumer := must(sarama.NewConsumer(brokers, cfg))
			defer consumer.Close()
			partition := must(consumer.ConsumePartition(topic, 0, offset))
			defer partition.Close()
			select {
			case m := <-partition.Messages():
				if !bytes.Equal(m.Value, value) {
					return errors.New("wrong value")
				}
				return nil
			case err := <-partition.Errors():
				return err
			case <-time.After(harness.Patience):
				return errors.New("no record came")
			}
		}
		if err := errors.Join(consume(0, 0), consume(1, len(value)+100)); err != nil {
			t.Errorf("%v: %v", codec.Type(id), err)
		}
		if err := consume(1, len(value)); id != 0 && !errors.Is(err, sarama.ErrDecompressedBatchTooLarge) {
			t.Errorf("%v past sarama's limit: %v", codec.Type(id), err)
		}
	}
}
