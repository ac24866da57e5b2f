package task

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestRecycledRecordsAreBlankAndInUseOnce(t *testing.T) {
	var (
		arena    Arena
		recycler Recycler
		inFlight []*kgo.Record
	)
	for i := range 2000 {
		value := bytes.Repeat([]byte{byte(i)}, i)
		r := arena.NewRecord(nil, value)
		if !reflect.DeepEqual(*r, kgo.Record{Value: value}) {
			t.Fatalf("record %d is not blank: %+v", i, *r)
		}
		r.Topic, r.Offset = "used", int64(i)
		if inFlight = append(inFlight, r); len(inFlight) <= 100 {
			continue
		}
		r, inFlight = inFlight[0], inFlight[1:]
		if want := i - 100; r.Offset != int64(want) || !bytes.Equal(r.Value, bytes.Repeat([]byte{byte(want)}, want)) {
			t.Fatalf("record %d was changed before its answer", want)
		}
		if recycler.Add(r); len(r.Value) > maxSmall {
			t.Fatalf("a recycled record keeps %d bytes alive", len(r.Value))
		}
	}
}
