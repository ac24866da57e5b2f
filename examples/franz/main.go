// This program speeds up an ordinary franz-go client with kpress. It sends
// records through a broker that it starts in its own process, reads them back,
// and prints which providers did the work.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
)

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	cluster, err := kfake.NewCluster(kfake.SeedTopics(1, "orders"))
	if err != nil {
		return err
	}
	defer cluster.Close()

	// The options that the program had before kpress.
	opts := []kgo.Opt{
		kgo.SeedBrokers(cluster.ListenAddrs()...),
		kgo.DefaultProduceTopic("orders"),
		kgo.ConsumeTopics("orders"),
		kgo.ProducerBatchCompression(kgo.GzipCompression()),
	}

	client, err := franz.NewClient(opts...) // was kgo.NewClient(opts...)
	if err != nil {
		return err
	}
	defer client.Close()

	// From here on it is plain franz-go.
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	records := make([]*kgo.Record, 1000)
	for i := range records {
		records[i] = kgo.StringRecord(fmt.Sprintf(`{"order":%d,"status":"paid"}`, i))
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	read := 0
	for read < len(records) {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		read += fetches.NumRecords()
	}

	gzip := franz.Codecs(client).Producer()
	_, err = fmt.Fprintf(out, "%d records came back, compressed by %q and decompressed by %q\n",
		read, gzip.Provider(codec.Compression), gzip.Provider(codec.Decompression))
	return err
}
