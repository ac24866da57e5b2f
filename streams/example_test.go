package streams_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

func countWords() (*streams.Topology, *streams.Store[string, int64]) {
	counts := streams.DiskStore("counts", serde.String(), serde.Int64())

	topology := new(streams.Topology)
	lines := streams.From(topology, "lines", serde.Bytes(), serde.String())
	words := streams.FlatMap(lines, func(_ []byte, line string, emit func(string, []byte)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word, nil)
		}
		return nil
	})
	byWord := words.Repartition("words", serde.String(), serde.Bytes())
	streams.Count(byWord, counts).Stream().To("counts", serde.String(), serde.Int64())
	return topology, counts
}

// A topology is tested without a broker.
func Example() {
	topology, counts := countWords()
	driver, err := streams.NewTestDriver(topology)
	if err != nil {
		log.Fatal(err)
	}
	in := streams.NewTestTopic(driver, "lines", serde.Bytes(), serde.String())
	out := streams.NewTestTopic(driver, "counts", serde.String(), serde.Int64())

	if err := in.Write(streams.Record[[]byte, string]{Value: "to be or not to be"}); err != nil {
		log.Fatal(err)
	}
	updates, err := out.Read()
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range updates {
		fmt.Println(r.Key, r.Value)
	}
	fmt.Println(counts.Query(driver, "be"))
	// Output:
	// to 1
	// be 1
	// or 1
	// not 1
	// to 2
	// be 2
	// 2 true <nil>
}

func ExampleApp_Run() {
	topology, _ := countWords()
	app, err := streams.New(topology,
		streams.WithApplicationID("wordcount"),
		streams.WithBrokers("localhost:9092"),
		streams.WithGuarantee(streams.ExactlyOnce),
	)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := app.Run(ctx); err != nil {
		log.Print(err)
	}
}

// This processor drops the orders that it has seen before.
func ExampleProcess() {
	topology := new(streams.Topology)
	orders := streams.From(topology, "orders", serde.String(), serde.String())

	type order = streams.Record[string, string]
	seen := streams.MemoryStore("seen", serde.String(), serde.Int64())
	fresh := streams.Process(orders, func(ctx *streams.Context, r order, emit func(order)) error {
		if _, found, err := seen.Get(ctx, r.Key); found || err != nil {
			return err
		}
		emit(r)
		return seen.Put(ctx, r.Key, r.Timestamp.UnixMilli())
	}, seen)
	fresh.To("fresh-orders", serde.String(), serde.String())

	driver, err := streams.NewTestDriver(topology)
	if err != nil {
		log.Fatal(err)
	}
	in := streams.NewTestTopic(driver, "orders", serde.String(), serde.String())
	if err := in.Write(order{Key: "1", Value: "tea"}, order{Key: "1", Value: "tea"}); err != nil {
		log.Fatal(err)
	}
	out, err := streams.NewTestTopic(driver, "fresh-orders", serde.String(), serde.String()).Read()
	fmt.Println(len(out), err)
	// Output: 1 <nil>
}

// A deployment picks this supplier with default.client.supplier=rack-aware.
func ExampleRegisterClientSupplier() {
	streams.RegisterClientSupplier("rack-aware", streams.ClientSupplierFunc(
		func(role streams.Role, opts []kgo.Opt) (*kgo.Client, error) {
			if role == streams.RoleConsumer || role == streams.RoleRestoreConsumer {
				opts = append(opts, kgo.Rack(os.Getenv("RACK")))
			}
			return kgo.NewClient(opts...)
		}))
}
