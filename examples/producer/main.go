// Producer sends a thousand orders, as JSON keyed by customer, and prints where
// they went. With no broker configured it runs on an embedded one.
//
//	go run ./examples/producer [-config client.properties] [-topic orders]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/producer"
	"github.com/kpress-go/kpress/serde"
)

type order struct {
	ID    int    `json:"id"`
	Item  string `json:"item"`
	Cents int    `json:"cents"`
}

func main() {
	file := flag.String("config", "", "Kafka client .properties `file`")
	topic := flag.String("topic", "orders", "`topic` to send to")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *file, *topic); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, file, topic string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	cfg, err := config.Load(file)
	if err != nil {
		return err
	}
	opts := []producer.Option{producer.WithConfig(cfg)}
	if cfg.Brokers() == nil {
		cluster, err := kfake.NewCluster(kfake.SeedTopics(3, topic))
		if err != nil {
			return err
		}
		defer cluster.Close()
		fmt.Fprintln(out, "no bootstrap.servers: using an embedded broker")
		opts = append(opts, producer.WithBrokers(cluster.ListenAddrs()...), producer.WithCompression(codec.Zstd))
	}

	p, err := producer.New(ctx, serde.String(), serde.JSON[order](), opts...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close(ctx)) }()

	var handles []*producer.Handle
	for id := range 1000 {
		handles = append(handles, p.Send(ctx, producer.Topic(topic), producer.Record[string, order]{
			Key:     fmt.Sprint("customer-", id%50),
			Value:   order{ID: id, Item: "tea", Cents: 250},
			Headers: []producer.Header{{Key: "source", Value: []byte("example")}},
		}))
	}
	if err := producer.WaitAll(ctx, handles...); err != nil {
		return err
	}

	last, err := handles[len(handles)-1].Wait(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "sent %d orders with %v; the last is in partition %d at offset %d\n",
		len(handles), p.Codecs().Producer().Type(), last.Partition, last.Offset)
	return nil
}
