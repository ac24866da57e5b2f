// Pageviews counts the views of each page in each minute, and allows them to come ten
// seconds late. It reads the topic "views", keyed by page, and writes "views-per-minute".
//
//	pageviews [--config FILE]
//
// Without a file, it runs a sample on an embedded broker.
package main

import (
	"time"

	"github.com/kpress-go/kpress/examples/internal/demo"
	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

type view struct {
	At time.Time `json:"at"`
}

type total struct {
	Minute time.Time `json:"minute"`
	Views  int64     `json:"views"`
}

func topology() *streams.Topology {
	t := new(streams.Topology)
	views := streams.From(t, "views", serde.String(), serde.JSON[view]()).
		Timestamps(func(_ string, v view) (time.Time, error) { return v.At, nil })

	minutes := streams.Tumbling(time.Minute, 10*time.Second)
	store := streams.DiskWindowStore("minutes", minutes, serde.String(), serde.Int64())
	counts := streams.CountWindows(views, store).Finals()

	streams.Map(counts, func(page streams.Windowed[string], n int64) (string, total, error) {
		return page.Key, total{Minute: page.Window.Start, Views: n}, nil
	}).To("views-per-minute", serde.String(), serde.JSON[total]())
	return t
}

func application() demo.Application {
	viewed := func(page, clock string) demo.Record {
		return demo.Record{Topic: "views", Key: page, Value: `{"at":"2025-06-01T` + clock + `Z"}`}
	}
	return demo.Application{
		ID:       "pageviews",
		Topology: topology(),
		// The idle time-out closes the last minute of a partition that has gone quiet.
		Options: []streams.Option{streams.WithGuarantee(streams.ExactlyOnce), streams.WithIdleTimeout(30 * time.Second)},
		Sample: []demo.Record{
			viewed("/home", "12:00:05"),
			viewed("/docs", "12:00:30"),
			viewed("/home", "12:01:04"),
			viewed("/home", "12:00:58"), // late, within the grace period
			viewed("/home", "12:01:20"), // closes 12:00
			viewed("/docs", "12:00:59"), // too late
			viewed("/home", "12:02:09"), // 12:01 closes a second later, with no record
		},
		Output:  "views-per-minute",
		Results: 3,
	}
}

func main() { application().Main() }
