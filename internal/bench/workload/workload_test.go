package workload

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestRecordEncoding(t *testing.T) {
	w := Workload{Records: []Record{
		{Value: []byte("ab"), UnixMilli: 1000},
		{Key: []byte("k"), Headers: []kmsg.Header{{Key: "h", Value: []byte("v")}}, UnixMilli: 1003},
	}}
	// Length, attributes, time and offset deltas, key, value, headers; zigzag varints.
	want := "\x10\x00\x00\x00\x01\x04ab\x00" + "\x16\x00\x06\x02\x02k\x01\x02\x02h\x02v"
	if got := w.Batches(100); len(got) != 1 || string(got[0]) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBatchesAreFullAndHoldEveryRecord(t *testing.T) {
	w := Events(3, 200<<10)
	for _, size := range []int{1, 1 << 10, 16 << 10, 1 << 20} {
		next := 0
		for _, batch := range w.Batches(size) {
			count := 0
			for rest := batch; len(rest) > 0; count++ {
				length, n := binary.Varint(rest)
				var r kmsg.Record
				if err := r.ReadFrom(rest[:n+int(length)]); err != nil {
					t.Fatal(err)
				}
				if want := w.Records[next]; int(r.OffsetDelta) != count || !bytes.Equal(r.Key, want.Key) || !bytes.Equal(r.Value, want.Value) {
					t.Fatalf("size %d: record %d is %+v", size, next, r)
				}
				rest = rest[n+int(length):]
				next++
			}
			if len(batch) > size && count > 1 {
				t.Errorf("size %d: %d records take %d bytes", size, count, len(batch))
			}
			if next < len(w.Records) && len(batch)+w.Records[next].Size()+16 <= size {
				t.Errorf("size %d: a batch closed at %d bytes", size, len(batch))
			}
		}
		if next != len(w.Records) {
			t.Errorf("size %d: %d of %d records", size, next, len(w.Records))
		}
	}
}

func TestEvents(t *testing.T) {
	w := Events(7, 20<<10)
	if !w.Generated || w.Size() < 20<<10 {
		t.Errorf("generated %v, %d bytes", w.Generated, w.Size())
	}
	if !reflect.DeepEqual(w, Events(7, 20<<10)) || reflect.DeepEqual(w, Events(8, 20<<10)) {
		t.Error("the events do not follow the seed")
	}
	for _, r := range w.Records {
		if !json.Valid(r.Value) {
			t.Fatalf("not JSON: %s", r.Value)
		}
	}
}

func TestReadLimit(t *testing.T) {
	for _, tt := range []struct {
		limit, records int
		partial        bool
	}{{0, 3, false}, {1, 1, true}, {4, 2, true}, {6, 3, false}} {
		w, err := Read("in", strings.NewReader("aa\nbb\ncc\n\n"), tt.limit)
		if err != nil || len(w.Records) != tt.records || w.Partial != tt.partial {
			t.Errorf("limit %d: got %+v, %v", tt.limit, w, err)
		}
	}
}

func TestReadLimitsTinyRecords(t *testing.T) {
	w, err := Read("in", strings.NewReader(strings.Repeat("a\n", 1<<20)), 4<<20)
	if err != nil || len(w.Records) != 1<<17 || !w.Partial {
		t.Errorf("got %d records, %v", len(w.Records), err)
	}
}

func TestCorpus(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KPRESS_CORPUS", dir)
	if _, err := Corpus(); err == nil {
		t.Error("an empty folder is no error")
	}
	for _, name := range []string{"b.log", "a.csv", "SOURCES.md", ".hidden"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("x\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	got, err := Corpus()
	if err != nil || len(got) != 2 || got[0].Name != "a.csv" || got[0].Generated {
		t.Errorf("got %+v, %v; want a.csv and b.log", got, err)
	}
}
