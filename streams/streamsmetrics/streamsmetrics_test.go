package streamsmetrics_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
	"github.com/kpress-go/kpress/streams/streamsmetrics"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scrape names each series by its metric and its labels' values.
func scrape(t *testing.T, registry *prometheus.Registry) map[string]float64 {
	families, err := registry.Gather()
	check(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "kpress_streams_")
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			values[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetSummary().GetSampleSum()
		}
	}
	return values
}

func TestCollector(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "in", "out", "dead"))
	check(t, err)
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("in"), kgo.ProducerLinger(0))
	check(t, err)
	defer client.Close()
	for value := range strings.FieldsSeq("good good bad later good good") {
		check(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
	}
	topology := new(streams.Topology)
	streams.MapValues(streams.From(topology, "in", serde.Bytes(), serde.String()), func(_ []byte, value string) (string, error) {
		return value, map[string]error{"bad": errors.New("bad"), "later": streams.Retryable(errors.New("later"))}[value]
	}).To("out", serde.Bytes(), serde.String())
	app, err := streams.New(topology, streams.WithApplicationID("app"), streams.WithBrokers(cluster.ListenAddrs()...),
		streams.WithCommitInterval(10*time.Millisecond), streams.WithDeadLetterTopic("dead"), streams.WithLogger(slog.New(slog.DiscardHandler)))
	check(t, err)
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(streamsmetrics.NewCollector(app))
	if got := scrape(t, registry); got["state stopped"] != 1 {
		t.Errorf("before Run, got %v", got)
	}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	done := make(chan error)
	go func() { done <- app.Run(ctx) }()
	defer func() { cancel(); check(t, <-done) }()
	want := map[string]float64{
		"records_total processed": 2, "records_total dead_lettered": 1, "records_total skipped": 0,
		"handled_total": 3, "lag 0 in": 3, "state running": 1, "state stopped": 0,
	}
	for {
		got := scrape(t, registry)
		ok := got["retries_total"] > 0 && got["commit_seconds"] > 0
		for name, value := range want {
			v, found := got[name]
			ok = ok && found && v == value
		}
		if ok {
			return
		}
		if ctx.Err() != nil {
			t.Fatalf("got %v, want %v", got, want)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
