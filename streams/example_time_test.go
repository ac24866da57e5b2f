package streams_test

import (
	"fmt"
	"log"
	"time"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

var noon = time.Date(2025, 6, 1, 12, 0, 0, 0, time.UTC)

func newDriver(t *streams.Topology) *streams.TestDriver {
	driver, err := streams.NewTestDriver(t)
	if err != nil {
		log.Fatal(err)
	}
	return driver
}

func write(driver *streams.TestDriver, topic, key, value string, afterNoon time.Duration) {
	in := streams.NewTestTopic(driver, topic, serde.String(), serde.String())
	if err := in.Write(streams.Record[string, string]{Key: key, Value: value, Timestamp: noon.Add(afterNoon)}); err != nil {
		log.Fatal(err)
	}
}

func printTopic(driver *streams.TestDriver, topic string) {
	records, err := streams.NewTestTopic(driver, topic, serde.String(), serde.String()).Read()
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range records {
		fmt.Println(r.Key, r.Value)
	}
}

func ExampleCountWindows() {
	t := new(streams.Topology)
	clicks := streams.From(t, "clicks", serde.String(), serde.String())

	visits := streams.Sessions(30*time.Minute, time.Minute).Retain(24 * time.Hour)
	store := streams.DiskWindowStore("visits", visits, serde.String(), serde.Int64())
	streams.CountWindows(clicks, store).Finals().
		To("visits", streams.WindowedSerde(visits, serde.String()), serde.Int64())

	driver := newDriver(t)
	for _, after := range []time.Duration{0, 20 * time.Minute, 90 * time.Minute} {
		write(driver, "clicks", "ada", "/home", after)
	}
	err := store.Query(driver, "ada", noon, time.Time{}, func(w streams.Window, clicks int64) bool {
		fmt.Println(w.Start.Format(time.Kitchen), w.End.Sub(w.Start), clicks)
		return true
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// 12:00PM 20m0s 2
	// 1:30PM 0s 1
}

func ExampleTimers() {
	t := new(streams.Topology)
	heartbeats := streams.From(t, "heartbeats", serde.String(), serde.String())

	type beat = streams.Record[string, string]
	silence := streams.DiskTimers("silence", streams.StreamTime, serde.String(), serde.String())
	streams.Process(heartbeats, func(ctx *streams.Context, r beat, _ func(beat)) error {
		return silence.Set(ctx, r.Key, r.Value, r.Timestamp.Add(time.Minute))
	}, silence)
	streams.FromTimers(t, silence).To("offline", serde.String(), serde.String())

	driver := newDriver(t)
	write(driver, "heartbeats", "pump", "40 °C", 0)
	write(driver, "heartbeats", "pump", "95 °C", 30*time.Second)
	if err := driver.AdvanceStreamTime(noon.Add(time.Hour)); err != nil {
		log.Fatal(err)
	}
	printTopic(driver, "offline")
	// Output: pump 95 °C
}

func ExampleLeftJoinStreams() {
	t := new(streams.Topology)
	shown := streams.From(t, "shown", serde.String(), serde.String())
	clicked := streams.From(t, "clicked", serde.String(), serde.String())

	window := streams.JoinWindow{After: 10 * time.Minute, Grace: time.Minute}
	store := streams.DiskJoinStore("waiting", window, serde.String(), serde.String(), serde.String())
	outcomes := streams.LeftJoinStreams(shown, clicked, store, func(_, advert string, click *string) (string, error) {
		if click == nil {
			return advert + " was ignored", nil
		}
		return advert + " was clicked", nil
	})
	outcomes.To("outcomes", serde.String(), serde.String())

	driver := newDriver(t)
	write(driver, "shown", "1", "kettle", 0)
	write(driver, "shown", "2", "lamp", time.Minute)
	write(driver, "clicked", "2", "", 2*time.Minute)
	write(driver, "clicked", "1", "", time.Hour)
	printTopic(driver, "outcomes")
	// Output:
	// 2 lamp was clicked
	// 1 kettle was ignored
}

func ExampleStore_QueryScan() {
	t := new(streams.Topology)
	orders := streams.MemoryStore("orders", serde.String(), serde.String())
	streams.FromTable(t, "orders", orders)
	app := newDriver(t)
	for _, key := range []string{"ada/2025-03-01", "bob/2025-04-01", "ada/2025-05-01"} {
		write(app, "orders", key, "a kettle", 0)
	}

	latestFirst := streams.KeyRange[string]{Prefix: []byte("ada/"), Reverse: true}
	err := orders.QueryScan(app, latestFirst, func(key, order string) bool {
		fmt.Println(key, order)
		return true
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// ada/2025-05-01 a kettle
	// ada/2025-03-01 a kettle
}
