package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/kpress-go/kpress/serde"
	"github.com/kpress-go/kpress/streams"
)

func TestSample(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out strings.Builder
	err := application().RunSample(ctx, &out)
	if err != nil || !strings.HasSuffix(out.String(), "7m59s\nunpaid -> B a lamp at 1m0s\nunpaid -> C a chair at 3m0s\n") {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestPaymentReadBeforeItsOrder(t *testing.T) {
	driver, err := streams.NewTestDriver(topology())
	if err != nil {
		t.Fatal(err)
	}
	topic := func(name string) *streams.TestTopic[string, []byte] {
		return streams.NewTestTopic(driver, name, serde.String(), serde.Bytes())
	}
	for _, err := range []error{
		topic("payments").Write(record{Key: "A", Value: []byte("paid")}),
		topic("orders").Write(record{Key: "A", Value: []byte("a kettle")}, record{Key: "B", Value: []byte("a lamp")}),
		driver.AdvanceStreamTime(time.Now().Add(2 * patience)),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if alerts, err := topic("unpaid").Read(); err != nil || len(alerts) != 1 || alerts[0].Key != "B" {
		t.Errorf("got %v, %v", alerts, err)
	}
}
