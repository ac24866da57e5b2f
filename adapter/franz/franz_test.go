package franz_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/measure"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

var compressing = []codec.Type{codec.Gzip, codec.Snappy, codec.LZ4, codec.Zstd}

// A topic is one partition on a broker of its own, and the values sent to it.
type topic struct {
	t       *testing.T
	brokers []string
	sent    [][]byte
}

func newTopic(t *testing.T) *topic {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "t"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return &topic{t: t, brokers: cluster.ListenAddrs()}
}

func (tp *topic) client(opts ...kgo.Opt) *kgo.Client {
	tp.t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(tp.brokers...))...)
	if err != nil {
		tp.t.Fatal(err)
	}
	tp.t.Cleanup(client.Close)
	return client
}

// produce sends size bytes of events as one batch.
func (tp *topic) produce(size int, opts ...kgo.Opt) {
	tp.t.Helper()
	client := tp.client(append(opts, kgo.ManualFlushing())...)
	var first kgo.FirstErrPromise
	for _, r := range workload.Events(uint64(len(tp.sent)), size).Records {
		client.Produce(tp.t.Context(), &kgo.Record{Topic: "t", Value: r.Value}, first.Promise())
		tp.sent = append(tp.sent, r.Value)
	}
	if err := errors.Join(client.Flush(tp.t.Context()), first.Err()); err != nil {
		tp.t.Fatal(err)
	}
}

// consume reads until it has every record or an error, and then checks the values.
func (tp *topic) consume(opts ...kgo.Opt) (records []*kgo.Record, err error) {
	tp.t.Helper()
	ctx, cancel := context.WithTimeout(tp.t.Context(), time.Minute)
	defer cancel()
	client := tp.client(append(opts, kgo.ConsumeTopics("t"), kgo.FetchMaxWait(50*time.Millisecond))...)
	for err == nil && len(records) < len(tp.sent) {
		fetches := client.PollFetches(ctx)
		records, err = append(records, fetches.Records()...), fetches.Err()
	}
	for i, r := range records {
		if !bytes.Equal(r.Value, tp.sent[i]) {
			tp.t.Fatalf("record %d is %q, want %q", i, r.Value, tp.sent[i])
		}
	}
	return records, err
}

func newSet(t *testing.T, produce codec.Type, opts ...codec.Option) *codec.Set {
	t.Helper()
	set, err := codec.NewSet(produce, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func stock(typ codec.Type) kgo.Opt { return kgo.ProducerBatchCompression(measure.FranzCodec(typ)) }

func batches(stats []codec.ProviderStats) (n int) {
	for _, s := range stats {
		n += int(s.Batches)
	}
	return n
}

func TestStockClientReadsWhatWeProduce(t *testing.T) {
	for typ := codec.None; typ <= codec.Zstd; typ++ {
		tp, set := newTopic(t), newSet(t, typ)
		tp.produce(200<<10, franz.Opts(set)...)
		records, err := tp.consume()
		if err != nil {
			t.Fatalf("%v: %v", typ, err)
		}
		if got := codec.Type(records[0].Attrs.CompressionType()); got != typ {
			t.Errorf("%v: the batch went as %v", typ, got)
		}
		if typ != codec.None && batches(set.Producer().Stats().Compress) == 0 {
			t.Errorf("%v: kpress compressed nothing", typ)
		}
	}
}

func TestConsumesEveryCodec(t *testing.T) {
	tp := newTopic(t)
	for typ := codec.None; typ <= codec.Zstd; typ++ {
		tp.produce(20<<10, stock(typ))
	}
	for _, produce := range []codec.Type{codec.None, codec.Gzip} {
		set := newSet(t, produce)
		if _, err := tp.consume(franz.Opts(set)...); err != nil {
			t.Fatal(err)
		}
		for _, typ := range compressing {
			if batches(set.Codec(typ).Stats().Decompress) == 0 {
				t.Errorf("producing %v: kpress decompressed no %v", produce, typ)
			}
		}
	}
}

func TestOldBrokerGetsNoZstd(t *testing.T) {
	old := kversion.Stable()
	old.SetMaxKeyVersion(kmsg.Produce.Int16(), 6)
	for produce, want := range map[codec.Type]codec.Type{codec.Zstd: codec.None, codec.Gzip: codec.Gzip} {
		tp := newTopic(t)
		tp.produce(20<<10, append(franz.Opts(newSet(t, produce)), kgo.MaxVersions(old))...)
		records, err := tp.consume()
		if err != nil {
			t.Fatal(err)
		}
		if got := codec.Type(records[0].Attrs.CompressionType()); got != want {
			t.Errorf("%v went as %v, want %v", produce, got, want)
		}
	}
}

func TestLargeBatchStopsItsPartition(t *testing.T) {
	for _, typ := range compressing {
		tp := newTopic(t)
		tp.produce(4<<10, stock(typ))
		small := len(tp.sent)
		tp.produce(100<<10, stock(typ))

		records, err := tp.consume(franz.Opts(newSet(t, codec.None, codec.WithMaxDecompressedSize(50<<10)))...)
		if tooLarge, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); !ok || tooLarge.Offset != int64(small) || len(records) != small {
			t.Errorf("%v: got %d records and %v; want %d and ErrDecompressTooLarge", typ, len(records), err, small)
		}
	}
}

// A ledger is a pool that notes what it lends and what comes back.
type ledger struct {
	size           int
	mu             sync.Mutex
	lent, returned []*byte
	dirty          bool
}

func (l *ledger) GetDecompressBytes([]byte, kgo.CompressionCodecType) []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := make([]byte, l.size) // only its capacity counts
	l.lent = append(l.lent, &b[0])
	return b
}

func (l *ledger) PutDecompressBytes(b []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.returned = append(l.returned, &b[:1][0])
	l.dirty = l.dirty || bytes.Count(b[:cap(b)], []byte{0}) != cap(b)
}

func TestPool(t *testing.T) {
	tp := newTopic(t)
	for typ := codec.None; typ <= codec.Zstd; typ++ {
		tp.produce(20<<10, stock(typ))
	}
	for _, size := range []int{16, 32 << 10} {
		pool := &ledger{size: size}
		records, err := tp.consume(append(franz.Opts(newSet(t, codec.None), "another kind of pool", pool), kgo.WithPools(pool))...)
		if err != nil || len(pool.returned) != 0 {
			t.Fatalf("error %v; %d slices returned while in use", err, len(pool.returned))
		}
		for _, r := range records {
			r.Recycle()
		}
		if len(pool.lent) != len(compressing) || len(pool.returned) != len(compressing) {
			t.Errorf("size %d: %d lent and %d returned, want one for each compressed batch", size, len(pool.lent), len(pool.returned))
		}
		if size > 16 && !slices.Equal(pool.lent, pool.returned) {
			t.Error("slices that had room were replaced")
		}
	}
}

func TestBadBatchReturnsItsSliceZeroed(t *testing.T) {
	plain := workload.Events(1, 20<<10).Batches(1 << 20)[0]
	for _, typ := range compressing {
		set, pool := newSet(t, typ), &ledger{size: 64 << 10}
		packed, used := franz.Compressor(set).Compress(new(bytes.Buffer), plain)
		out, err := franz.Decompressor(set, pool).Decompress(packed[:len(packed)-3], used)
		if out != nil || !errors.Is(err, codec.ErrCorrupt) || errors.Is(err, kgo.ErrMaxDecompress) {
			t.Errorf("%v: got %d bytes and %v, want ErrCorrupt", typ, len(out), err)
		}
		if len(pool.lent) != 1 || !slices.Equal(pool.lent, pool.returned) || pool.dirty {
			t.Errorf("%v: %d lent, %d returned, dirty %v", typ, len(pool.lent), len(pool.returned), pool.dirty)
		}
	}
}

func TestUnknownCodec(t *testing.T) {
	for _, id := range []kgo.CompressionCodecType{-1, 5, 7} {
		if _, err := franz.Decompressor(newSet(t, codec.Gzip)).Decompress([]byte("x"), id); !errors.Is(err, codec.ErrCorrupt) {
			t.Errorf("codec %d: got %v, want ErrCorrupt", id, err)
		}
	}
}

func TestCompressorReusesTheClientsBuffer(t *testing.T) {
	plain := workload.Events(1, 100<<10).Batches(1 << 20)[0]
	for _, typ := range compressing {
		var buf bytes.Buffer
		c := franz.Compressor(newSet(t, typ))
		first, _ := c.Compress(&buf, plain)
		buf.Reset()
		if second, _ := c.Compress(&buf, plain); &first[0] != &second[0] {
			t.Errorf("%v: the second batch got a new buffer", typ)
		}
	}
}

// Records point into the result, so all of its capacity lives as long as any of them.
func TestResultsAreNotSharedOrOversized(t *testing.T) {
	d := franz.Decompressor(newSet(t, codec.None))
	for _, typ := range compressing {
		writer, err := measure.Franz(typ, 0).New()
		if err != nil {
			t.Fatal(err)
		}
		var got, want [][]byte
		for _, size := range []int{1 << 20, 1 << 10, 16 << 10, 1 << 10} {
			plain := workload.Events(uint64(len(got)), size).Batches(size)[0]
			packed, err := writer.Compress(nil, plain)
			if err != nil {
				t.Fatal(err)
			}
			out, err := d.Decompress(packed, kgo.CompressionCodecType(typ))
			if err != nil || cap(out) > len(plain)*3/2 {
				t.Errorf("%v: %d bytes hold on to %d; error %v", typ, len(plain), cap(out), err)
			}
			got, want = append(got, out), append(want, plain)
		}
		if !slices.EqualFunc(got, want, bytes.Equal) {
			t.Errorf("%v: a later batch overwrote an earlier one", typ)
		}
	}
}
