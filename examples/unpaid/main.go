// Unpaid raises an alert when an order has no payment within five minutes. It reads the
// topics "orders" and "payments", both keyed by order, and writes the order to "unpaid".
//
//	unpaid [--config FILE]
//
// Without a file, it runs a sample on an embedded broker.
package main

import (
	"time"

	"github.com/kpress-go/kpress/examples/internal/demo"
	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

const patience = 5 * time.Minute

type record = streams.Record[string, []byte]

func topology() *streams.Topology {
	t := new(streams.Topology)
	// On stream time, a backlog of payments raises no false alert.
	due := streams.DiskTimers("due", streams.StreamTime, serde.String(), serde.Bytes())

	events := streams.FromTopics(t, []string{"orders", "payments"}, serde.String(), serde.Bytes())
	streams.Process(events, func(ctx *streams.Context, r record, _ func(record)) error {
		deadline := r.Timestamp.Add(patience)
		if topic, _, _ := ctx.Position(); topic == "payments" {
			// An empty timer replaces the order's, or waits for an order that is read late.
			return due.Set(ctx, r.Key, nil, deadline)
		}
		if _, found, err := due.Get(ctx, r.Key); found || err != nil {
			return err
		}
		return due.Set(ctx, r.Key, r.Value, deadline)
	}, due)

	streams.FromTimers(t, due).
		Filter(func(_ string, order []byte) bool { return order != nil }).
		To("unpaid", serde.String(), serde.Bytes())
	return t
}

func application() demo.Application {
	start := time.Now().Add(-time.Hour)
	event := func(after time.Duration, topic, order, value string) demo.Record {
		return demo.Record{Topic: topic, Key: order, Value: value + " at " + after.String(), Time: start.Add(after)}
	}
	return demo.Application{
		ID:       "unpaid",
		Topology: topology(),
		// The idle time-out lets timers fire while no orders come.
		Options: []streams.Option{streams.WithGuarantee(streams.ExactlyOnce), streams.WithIdleTimeout(30 * time.Second)},
		Sample: []demo.Record{
			event(0, "orders", "A", "a kettle"),
			event(1*time.Minute, "orders", "B", "a lamp"),
			event(2*time.Minute, "payments", "A", "paid"),
			event(3*time.Minute, "orders", "C", "a chair"),
			event(8*time.Minute-time.Second, "payments", "B", "paid too late"), // C is due a second later
		},
		Output:  "unpaid",
		Results: 2,
	}
}

func main() { application().Main() }
