package franz_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
)

func ExampleNewClient() {
	opts := []kgo.Opt{kgo.SeedBrokers("localhost:9092"), kgo.ProducerBatchCompression(kgo.ZstdCompression())}

	client, err := franz.NewClient(opts...) // was kgo.NewClient(opts...)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	fmt.Println(franz.Codecs(client).Producer().Type())
	// Output: zstd
}

// Codecs of the caller's making, which here produce gzip whatever opts say.
func Example() {
	cluster := kfake.MustCluster(kfake.SeedTopics(1, "events"))
	defer cluster.Close()
	opts := []kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.ConsumeTopics("events")}

	set, err := codec.NewSet(codec.Gzip)
	if err != nil {
		panic(err)
	}
	client, err := kgo.NewClient(append(opts, franz.Opts(set)...)...)
	if err != nil {
		panic(err)
	}
	defer client.Close()

	ctx := context.Background()
	sent := &kgo.Record{Topic: "events", Value: []byte(strings.Repeat("tick ", 200))}
	if err := client.ProduceSync(ctx, sent).FirstErr(); err != nil {
		panic(err)
	}
	client.PollFetches(ctx).EachRecord(func(r *kgo.Record) {
		fmt.Println(len(r.Value), "bytes, sent as", codec.Type(r.Attrs.CompressionType()))
	})
	// Output: 1000 bytes, sent as gzip
}

// A client that only consumes needs one option, and reads every codec.
func ExampleDecompressor() {
	set, err := codec.NewSet(codec.None, codec.WithMaxDecompressedSize(64<<20))
	if err != nil {
		log.Fatal(err)
	}
	client, err := kgo.NewClient(
		kgo.SeedBrokers("localhost:9092"),
		kgo.ConsumeTopics("events"),
		kgo.WithDecompressor(franz.Decompressor(set)),
	)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
}
