// This program speeds up kafka-go with kpress. It sends records through a
// broker that it starts in its own process, reads them back, and prints which
// providers did the work.
//
// It is a module of its own, so that kpress does not depend on kafka-go. Run it
// with "go run ." in this folder.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kpress-go/kpress/adapter/kafkago"
	"github.com/kpress-go/kpress/codec"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	set, err := codec.NewSet(codec.None) // each Writer still chooses its own codec
	if err != nil {
		return err
	}
	if err := kafkago.Install(compress.Codecs[:], set); err != nil {
		return err
	}

	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "orders"))
	if err != nil {
		return err
	}
	defer cluster.Close()
	const count = 1000
	if err := roundTrip(cluster.ListenAddrs(), count); err != nil {
		return err
	}

	stats := set.Codec(codec.Gzip).Stats()
	fmt.Printf("%d records came back\n", count)
	report("compressed", stats.Compress)
	report("decompressed", stats.Decompress)
	return nil
}

// roundTrip is plain kafka-go.
func roundTrip(brokers []string, count int) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	messages := make([]kafka.Message, count)
	for i := range messages {
		messages[i].Value = fmt.Appendf(nil, `{"order":%d,"status":"paid"}`, i)
	}
	w := &kafka.Writer{Addr: kafka.TCP(brokers...), Topic: "orders", Compression: kafka.Gzip, RequiredAcks: kafka.RequireAll}
	if err := errors.Join(w.WriteMessages(ctx, messages...), w.Close()); err != nil {
		return err
	}

	r := kafka.NewReader(kafka.ReaderConfig{Brokers: brokers, Topic: "orders", MaxWait: time.Second})
	var err error
	for read := 0; read < count && err == nil; read++ {
		_, err = r.ReadMessage(ctx)
	}
	return errors.Join(err, r.Close())
}

func report(work string, providers []codec.ProviderStats) {
	for _, p := range providers {
		if p.Batches > 0 {
			fmt.Printf("%q %s %d batches\n", p.Name, work, p.Batches)
		}
	}
}
