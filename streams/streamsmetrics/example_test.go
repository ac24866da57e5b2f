package streamsmetrics_test

import (
	"fmt"
	"log"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
	"github.com/kpress-go/kpress/streams/streamsmetrics"
)

func ExampleNewCollector() {
	topology := new(streams.Topology)
	streams.From(topology, "orders", serde.Bytes(), serde.Bytes()).To("archive", serde.Bytes(), serde.Bytes())

	app, err := streams.New(topology,
		streams.WithApplicationID("orders"),
		streams.WithBrokers("localhost:9092"),
		streams.WithDeadLetterTopic("orders-dead"),
		streams.WithStateListener(func(from, to streams.State) { slog.Info("state", "from", from, "to", to) }),
	)
	if err != nil {
		log.Fatal(err)
	}
	prometheus.MustRegister(streamsmetrics.NewCollector(app))

	fmt.Println(app.State())
	// Output: stopped
}
