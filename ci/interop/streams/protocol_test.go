//go:build linux

package streams_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

// Limited to the requests of Kafka 2.5, a commit takes the first transaction protocol.
func TestOldestRequestVersions(t *testing.T) {
	t.Parallel()
	brokers := harness.Brokers(t)
	id, input := harness.Name(t), harness.Topic(t, brokers, 2)
	producer := harness.Client(t, brokers, kgo.DefaultProduceTopic(input))
	counts := streams.MemoryStore("counts", serde.String(), serde.Int64())
	topology := new(streams.Topology)
	streams.Count(streams.From(topology, input, serde.String(), serde.Bytes()).Repartition("words", serde.String(), serde.Bytes()), counts)

	for want := int64(100); want <= 200; want += 100 {
		produce(t, producer, 100, func() *kgo.Record { return kgo.KeyStringRecord("key", "") })
		app, err := streams.New(topology, streams.WithApplicationID(id), streams.WithBrokers(brokers...),
			streams.WithGuarantee(streams.ExactlyOnce), streams.WithClientOpts(kgo.MaxVersions(kversion.V2_5_0())))
		check(t, err)
		ctx, stop := context.WithCancel(t.Context())
		done := make(chan error, 1)
		go func() { done <- app.Run(ctx) }()
		harness.Eventually(t, "the count", func(context.Context) error {
			if got, _, err := counts.Query(app, "key"); got != want {
				return fmt.Errorf("got %d (%w), want %d", got, err, want)
			}
			return nil
		})
		stop()
		check(t, <-done)
		if n := app.Stats().Processed; n != 200 {
			t.Errorf("processed %d records, want 100 in each sub-topology", n)
		}
	}
}
