package kafkago_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/kpress-go/kpress/adapter/kafkago"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

// tableEntry is a distinct type with Codec's methods, as kafka-go's is.
type tableEntry interface{ kafkago.Codec }

var batch = bytes.Repeat([]byte("a record, much like the last one. "), 40_000) // past the 1 MiB at which a codec's reader streams

func install(t *testing.T, opts ...codec.Option) ([]tableEntry, *codec.Set) {
	t.Helper()
	set, err := codec.NewSet(codec.Gzip, opts...)
	if err != nil {
		t.Fatal(err)
	}
	table := make([]tableEntry, 5)
	if err := kafkago.Install(table, set); err != nil {
		t.Fatal(err)
	}
	return table, set
}

// write does as kafka-go does: many small writes, and Close twice.
func write(t *testing.T, c kafkago.Codec, batch []byte) []byte {
	t.Helper()
	var frame bytes.Buffer
	w := c.NewWriter(&frame)
	for piece := range slices.Chunk(batch, 7) {
		if _, err := w.Write(piece); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(w.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
	return frame.Bytes()
}

func TestInstall(t *testing.T) {
	table, set := install(t)
	if table[codec.None] != nil {
		t.Error("the entry for no compression is set; kafka-go needs it nil")
	}
	for typ := codec.Gzip; typ <= codec.Zstd; typ++ {
		source := bytes.NewReader(write(t, table[typ], batch))
		got, err := io.ReadAll(table[typ].NewReader(source))
		if err != nil || !bytes.Equal(got, batch) {
			t.Errorf("%v: read %d of %d bytes back, error %v", typ, len(got), len(batch), err)
		}
		if source.Len() > 0 {
			t.Errorf("%v: %d bytes left, where kafka-go expects the next batch", typ, source.Len())
		}
		var batches uint64
		for _, p := range set.Codec(typ).Stats().Compress {
			batches += p.Batches
		}
		if batches != 1 {
			t.Errorf("%v: the set's codec compressed %d batches, want 1", typ, batches)
		}
		if typ == codec.Zstd {
			continue // it runs level 3: see TestWritesWhatCompressDoes
		}
		if want, err := set.Codec(typ).Compress(nil, batch); err != nil || !bytes.Equal(write(t, table[typ], batch), want) {
			t.Errorf("%v: the writer's bytes are not those of Compress; error %v", typ, err)
		}
	}
}

func TestWritesWhatCompressDoes(t *testing.T) {
	events, level3 := workload.Events(1, 2<<20).Batches(1<<20 + 1000)[0], codec.WithLevel(3)
	for _, c := range []struct {
		typ         codec.Type
		given, want codec.Option
	}{
		{typ: codec.Gzip},
		{typ: codec.Snappy},
		{typ: codec.LZ4},
		{typ: codec.Zstd, want: level3},
		{codec.Zstd, codec.WithLevel(1), codec.WithLevel(1)},
		{codec.Zstd, codec.WithoutLearning(), codec.WithoutLearning()},
	} {
		given, errGiven := codec.New(c.typ, c.given, codec.WithAllowedProviders())
		plain, errPlain := codec.New(c.typ, c.want, codec.WithAllowedProviders())
		if err := errors.Join(errGiven, errPlain); err != nil {
			t.Fatal(err)
		}
		if want, err := plain.Compress(nil, events); err != nil || !bytes.Equal(write(t, kafkago.New(given), events), want) {
			t.Errorf("%v: the writer's bytes are not those of Compress; error %v", c.typ, err)
		}
	}
}

// kafka-go drops the error of a reader's Close, and takes io.EOF for the end of
// a good batch.
func TestErrorsComeFromRead(t *testing.T) {
	table, _ := install(t)
	limited, _ := install(t, codec.WithMaxDecompressedSize(len(batch)-1))
	for typ := codec.Gzip; typ <= codec.Zstd; typ++ {
		frame := write(t, table[typ], batch)
		for want, r := range map[error]io.Reader{
			codec.ErrCorrupt:  table[typ].NewReader(bytes.NewReader(frame[:len(frame)-1])),
			codec.ErrTooLarge: limited[typ].NewReader(bytes.NewReader(frame)),
		} {
			if got, err := io.ReadAll(r); len(got) > 0 || !errors.Is(err, want) || errors.Is(err, io.EOF) {
				t.Errorf("%v: read %d bytes and error %v, want none and %v", typ, len(got), err, want)
			}
		}
	}
}

func TestInstallRefuses(t *testing.T) {
	type wider interface {
		kafkago.Codec
		io.Closer
	}
	_, set := install(t)
	table := make([]tableEntry, 5)
	for want, err := range map[string]error{
		"is nil":      kafkago.Install(table, nil),
		"too short":   kafkago.Install(table[1:], set),
		"cannot hold": kafkago.Install(make([]wider, 5), set),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
	if slices.ContainsFunc(table, func(e tableEntry) bool { return e != nil }) {
		t.Error("a refused Install changed the table")
	}
}
