package producer_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/internal/kafka/partition"
	"github.com/kpress-go/kpress/producer"
	"github.com/kpress-go/kpress/serde"
)

func TestSend(t *testing.T) {
	cluster := newCluster(t)
	p := newTyped(t, cluster, serde.Int32(), serde.Nullable(serde.String()))
	type record = producer.Record[int32, *string]
	// A record about the past must not count as long overdue.
	past := time.UnixMilli(1_000_000_000_123)
	headers := []producer.Header{{Key: "h", Value: []byte("1")}, {Key: "h"}}

	start := time.Now().Truncate(time.Millisecond)
	to := orders.Partition(3)
	got := mustWait(t, p.Send(t.Context(), to, record{Key: 258, Value: new("v"), Headers: headers, Timestamp: past.Add(time.Microsecond)}))
	if want := (producer.Result{Topic: topic, Partition: 3, Offset: 0, Timestamp: past}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	p.Send(t.Context(), to, record{Value: new(""), Timestamp: time.Unix(0, 0)})
	tombstone := mustWait(t, p.Send(t.Context(), to, record{}))
	if tombstone.Offset != 2 || tombstone.Timestamp.Before(start) || tombstone.Timestamp.After(time.Now()) {
		t.Errorf("got %+v", tombstone)
	}

	var read []string
	for _, r := range stored(t, cluster) {
		read = append(read, fmt.Sprintf("%x %#v %d %d", r.Key, r.Value, r.Timestamp.UnixMilli(), len(r.Headers)))
		if r.ProducerID < 0 {
			t.Error("the send was not idempotent")
		}
		if len(r.Headers) > 0 && !reflect.DeepEqual(r.Headers, headers) {
			t.Errorf("headers: %v", r.Headers)
		}
	}
	want := []string{
		"00000102 []byte{0x76} 1000000000123 2",
		"00000000 []byte{} 0 0",
		fmt.Sprintf("00000000 []byte(nil) %d 0", tombstone.Timestamp.UnixMilli()),
	}
	if !reflect.DeepEqual(read, want) {
		t.Errorf("stored %q, want %q", read, want)
	}
}

func TestPlacement(t *testing.T) {
	always5 := kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
		return func(*kgo.Record, int) int { return 5 }
	})
	cluster := newCluster(t)
	java := newProducer(t, cluster, producer.WithLinger(0))
	custom := newProducer(t, cluster, producer.WithLinger(0), producer.WithClientOpts(kgo.RecordPartitioner(always5)))
	for i := range int32(3 * partitions) {
		r := text{Key: strings.Repeat("k", int(i))}
		for _, tc := range []struct {
			p    *textProducer
			to   producer.Target
			want int32
		}{
			{java, orders, partition.ForKey([]byte(r.Key), partitions)},
			{java, orders.Partition(i % partitions), i % partitions},
			{custom, orders, 5},
			{custom, orders.Partition(i % partitions), i % partitions},
		} {
			if got := mustWait(t, tc.p.Send(t.Context(), tc.to, r)).Partition; got != tc.want {
				t.Errorf("key %q for %v went to %d, want %d", r.Key, tc.to, got, tc.want)
			}
		}
	}
}

func TestEveryCodec(t *testing.T) {
	value := strings.Repeat("compressible ", 500)
	for typ := codec.None; typ <= codec.Zstd; typ++ {
		cluster := newCluster(t)
		p := newProducer(t, cluster, producer.WithCompression(typ))
		mustWait(t, p.Send(t.Context(), orders, text{Value: value}))
		if r := stored(t, cluster)[0]; string(r.Value) != value || codec.Type(r.Attrs.CompressionType()) != typ {
			t.Errorf("%v: stored %d bytes with codec %d", typ, len(r.Value), r.Attrs.CompressionType())
		}
		var batches uint64
		for _, stats := range p.Codecs().Codec(typ).Stats().Compress {
			batches += stats.Batches
		}
		if typ != codec.None && batches != 1 {
			t.Errorf("%v counted %d batches", typ, batches)
		}
	}
}

func TestNoCodecMeansNoCompressor(t *testing.T) {
	p := newProducer(t, newCluster(t), producer.WithCompression(codec.None),
		producer.WithClientOpts(kgo.ProducerBatchCompression(kgo.GzipCompression())))
	if c := p.Client().OptValue(kgo.WithCompressor); c != nil {
		t.Errorf("the client has the compressor %T", c)
	}
}

func TestInvalidRecords(t *testing.T) {
	refused := errors.New("refused")
	picky := serde.New(func(s string) ([]byte, error) {
		if s == "bad" {
			return nil, refused
		}
		return []byte(s), nil
	}, nil)
	cluster := newCluster(t)
	p := newTyped(t, cluster, picky, picky)
	ctx := t.Context()

	got := wantFailure(t, p.Send(ctx, orders, text{Key: "bad"}), refused, "key")
	if got.Topic != topic || got.Partition != -1 {
		t.Errorf("got %+v", got)
	}
	wantFailure(t, p.Send(ctx, orders, text{Value: "bad"}), producer.ErrInvalidRecord, "value")
	wantFailure(t, p.Send(ctx, producer.Target{}, text{}), producer.ErrInvalidRecord, "no topic")
	wantFailure(t, p.Send(ctx, orders.Partition(-1), text{}), producer.ErrInvalidRecord, "negative")
	wantFailure(t, p.Send(ctx, orders, text{Timestamp: time.UnixMilli(-1)}), producer.ErrInvalidRecord, "timestamp")
	wantFailure(t, p.Send(ctx, orders, text{Timestamp: time.UnixMilli(math.MaxInt64).Add(time.Second)}), producer.ErrInvalidRecord, "timestamp")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	wantFailure(t, p.Send(cancelled, orders, text{}), context.Canceled, "not sent")

	must(t, p.Flush(testContext(t)))
	if records := stored(t, cluster); len(records) > 0 {
		t.Errorf("%d were sent", len(records))
	}
}

func TestFarTimestampIsKeptExactly(t *testing.T) {
	cluster := newCluster(t)
	p := newProducer(t, cluster)
	want := []int64{0, 1790000000123456, math.MaxInt64, 1}
	for _, millis := range want {
		p.Send(t.Context(), first, text{Timestamp: time.UnixMilli(millis)})
	}
	must(t, p.Flush(testContext(t)))
	var got []int64
	for _, r := range stored(t, cluster) {
		got = append(got, r.Timestamp.UnixMilli())
	}
	if !slices.Equal(got, want) {
		t.Errorf("stored %v", got)
	}
}

func TestRefusedRecordsSpareTheirNeighbours(t *testing.T) {
	t.Parallel()
	p := newProducer(t, newCluster(t), producer.WithBuffer(100, 3<<20))
	ctx := t.Context()
	before := p.Send(ctx, first, text{})
	wantFailure(t, p.Send(ctx, first, text{Value: strings.Repeat("x", 2<<20)}), kerr.MessageTooLarge, "2097152 bytes", "max.request.size")
	wantFailure(t, p.Send(ctx, first, text{Value: strings.Repeat("x", 4<<20)}), kerr.MessageTooLarge, "buffer.memory")
	wantFailure(t, p.Send(ctx, orders.Partition(partitions), text{}), kerr.UnknownTopicOrPartition, "partition orders[7] does not exist")
	wantFailure(t, p.Send(ctx, producer.Topic("missing"), text{}), kerr.UnknownTopicOrPartition, "topic missing does not exist")
	if a, b := mustWait(t, before), mustWait(t, p.Send(ctx, first, text{})); a.Offset != 0 || b.Offset != 1 {
		t.Errorf("offsets %d and %d", a.Offset, b.Offset)
	}
}

func TestNewErrors(t *testing.T) {
	gone := newCluster(t)
	addr := gone.ListenAddrs()[0]
	gone.Close()
	for part, opts := range map[string][]producer.Option{
		"no brokers":                {producer.WithConfig(nil)},
		"cannot connect to " + addr: {producer.WithBrokers(addr)},
		"level":                     {producer.WithBrokers(addr), producer.WithCompression(codec.Gzip, codec.WithLevel(10))},
		"max buffered records":      {producer.WithBrokers(addr), producer.WithBuffer(0, 1)},
		"longer than the linger":    {producer.WithBrokers(addr), producer.WithDeliveryTimeout(-1)},
	} {
		_, err := producer.New(testContext(t), serde.String(), serde.String(), opts...)
		wantError(t, err, nil, part)
	}
	_, err := producer.New[string, string](t.Context(), nil, serde.String(), producer.WithBrokers(addr))
	wantError(t, err, nil, "no default")
}

func TestSCRAMOverTLS(t *testing.T) {
	server := httptest.NewTLSServer(nil) // for its certificate
	server.Close()
	trusting := &tls.Config{RootCAs: x509.NewCertPool()}
	trusting.RootCAs.AddCert(server.Certificate())
	cluster := newCluster(t, kfake.TLS(&tls.Config{Certificates: server.TLS.Certificates}),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "alice", "right"))
	as := func(password string) producer.Option {
		return producer.WithSASL(scram.Auth{User: "alice", Pass: password}.AsSha512Mechanism())
	}
	plain := producer.WithClientOpts(kgo.Dialer(new(net.Dialer).DialContext)) // as a config may set one
	mustWait(t, newProducer(t, cluster, plain, producer.WithTLS(trusting), as("right")).Send(t.Context(), orders, text{}))

	connect := func(opts ...producer.Option) error {
		_, err := producer.New(testContext(t), serde.String(), serde.String(), append(opts, producer.WithBrokers(cluster.ListenAddrs()...))...)
		return err
	}
	err := connect(producer.WithTLS(trusting), as("hunter2"))
	wantError(t, err, nil, "SASL")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the password is in %q", err)
	}
	wantError(t, connect(producer.WithTLS(nil), as("right")), nil, "certificate")
	wantError(t, connect(as("right")), nil, "TLS")
}

func TestConfig(t *testing.T) {
	cluster := newCluster(t)
	cfg, err := config.Parse([]byte("client.id=file\nlinger.ms=3\ncompression.type=lz4\nacks=1\nbatch.size=1024"), config.WithEnv(nil))
	must(t, err)

	p := newTyped(t, cluster, serde.Bytes(), serde.String(), producer.WithClientID("typed"), producer.WithConfig(cfg))
	if id, linger := p.Client().OptValue(kgo.ClientID), p.Client().OptValue(kgo.ProducerLinger); id != "typed" || linger != 3*time.Millisecond {
		t.Errorf("client id %v and linger %v", id, linger)
	}
	// As in Java, batch.size refuses no record, and moves keyless ones along.
	used := map[int32]bool{}
	for range 20 {
		used[mustWait(t, p.Send(t.Context(), orders, producer.Record[[]byte, string]{Value: strings.Repeat("x", 2048)})).Partition] = true
	}
	if r := stored(t, cluster)[0]; len(used) < 2 || r.ProducerID >= 0 || codec.Type(r.Attrs.CompressionType()) != codec.LZ4 {
		t.Errorf("partitions %v, producer id %d, codec %d", used, r.ProducerID, r.Attrs.CompressionType())
	}

	set, err := codec.NewSet(codec.Zstd)
	must(t, err)
	if newProducer(t, cluster, producer.WithCodecs(set), producer.WithConfig(cfg)).Codecs() != set {
		t.Error("the file's codec won over WithCodecs")
	}
}

func TestNoAcksHasNoOffset(t *testing.T) {
	p := newProducer(t, newCluster(t), producer.WithAcks(kgo.NoAck()))
	for range 2 {
		if got := mustWait(t, p.Send(t.Context(), first, text{})); got.Offset != -1 {
			t.Errorf("got %+v", got)
		}
	}
}

type (
	traceKey  struct{}
	traceHook struct{ seen chan any }
)

func (h traceHook) OnProduceRecordBuffered(r *kgo.Record) { h.seen <- r.Context.Value(traceKey{}) }

func TestHooksSeeContextValues(t *testing.T) {
	hook := traceHook{make(chan any, 1)}
	p := newProducer(t, newCluster(t), producer.WithClientOpts(kgo.WithHooks(hook)))
	mustWait(t, p.Send(context.WithValue(t.Context(), traceKey{}, "span"), orders, text{}))
	if got := <-hook.seen; got != "span" {
		t.Errorf("the hook saw %v", got)
	}
}

func TestTransactionsPassThrough(t *testing.T) {
	cluster := newCluster(t)
	p := newProducer(t, cluster, producer.WithClientOpts(kgo.TransactionalID("txn")))
	ctx := testContext(t)
	must(t, p.Client().BeginTransaction())
	var handles []*producer.Handle
	for i := range 3 {
		handles = append(handles, p.Send(ctx, first, text{Value: strconv.Itoa(i)}))
	}
	must(t, producer.WaitAll(ctx, handles...))
	if stable := cluster.PartitionInfo(topic, 0).LastStableOffset; stable != 0 {
		t.Errorf("%d records were visible before the commit", stable)
	}
	must(t, p.Client().EndTransaction(ctx, kgo.TryCommit))
	if stable := cluster.PartitionInfo(topic, 0).LastStableOffset; stable < 3 {
		t.Errorf("%d records were visible after the commit", stable)
	}
}
