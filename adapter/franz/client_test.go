package franz_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

func adopted(t *testing.T, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := franz.NewClient(opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestNewClientKeepsCodecAndLevel(t *testing.T) {
	src := codectest.Text(1, 20_000)
	prefer := kgo.ProducerBatchCompression
	gzip, lz, zs := kgo.GzipCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()
	for name, tc := range map[string]struct {
		opt   kgo.Opt
		flags []kgo.CompressFlag
		typ   codec.Type
		level codec.Option
	}{
		"nothing set":   {kgo.ClientID("c"), nil, codec.Snappy, nil},
		"none":          {prefer(kgo.NoCompression(), gzip), nil, codec.None, nil},
		"an empty list": {prefer(), nil, codec.None, nil},
		"gzip":          {prefer(gzip), nil, codec.Gzip, nil},
		"gzip 9":        {prefer(gzip.WithLevel(9), gzip.WithLevel(1)), nil, codec.Gzip, codec.WithLevel(9)},
		"lz4":           {prefer(lz), nil, codec.LZ4, nil},
		"lz4 9":         {prefer(lz.WithLevel(int(lz4.Level9))), nil, codec.LZ4, codec.WithLevel(10)},
		"zstd fastest":  {prefer(zs.WithLevel(int(zstd.SpeedFastest))), nil, codec.Zstd, codec.WithLevel(1)},
		"zstd better":   {prefer(zs.WithLevel(int(zstd.SpeedBetterCompression))), nil, codec.Zstd, codec.WithLevel(6)},
		"zstd best":     {prefer(zs.WithLevel(int(zstd.SpeedBestCompression))), nil, codec.Zstd, codec.WithLevel(9)},
		"zstd ignored":  {prefer(zs.WithLevel(19)), nil, codec.Zstd, nil},
		"an old broker": {prefer(zs, gzip.WithLevel(9)), []kgo.CompressFlag{kgo.CompressDisableZstd}, codec.Gzip, codec.WithLevel(9)},
		"no fallback":   {prefer(zs), []kgo.CompressFlag{kgo.CompressDisableZstd}, codec.None, nil},
	} {
		c, err := codec.New(tc.typ, tc.level)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := c.Compress(nil, src)
		compressor, _ := adopted(t, tc.opt).OptValue(kgo.WithCompressor).(kgo.Compressor)
		if compressor == nil && tc.typ == codec.None {
			continue // as in a stock client
		}
		if got, typ := compressor.Compress(new(bytes.Buffer), src, tc.flags...); codec.Type(typ) != tc.typ || !bytes.Equal(got, want) {
			t.Errorf("%s: got %d bytes of %v, want %d of %v", name, len(got), codec.Type(typ), len(want), tc.typ)
		}
	}
}

// With any compressor, franz-go grows each request's buffer step by step.
func TestUncompressedClientHasNoCompressor(t *testing.T) {
	client := adopted(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	if c := client.OptValue(kgo.WithCompressor); c != nil || franz.Codecs(client) == nil {
		t.Errorf("the compressor is %T, and the codecs are %v", c, franz.Codecs(client))
	}
}

func TestNewClientKeepsTheSizeLimit(t *testing.T) {
	tp := newTopic(t)
	tp.produce(20_000, kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	consumer := func(opts ...kgo.Opt) *kgo.Client {
		return adopted(t, append(opts, kgo.SeedBrokers(tp.brokers...), kgo.ConsumeTopics("t"))...)
	}
	client := consumer()
	if n := client.PollFetches(t.Context()).NumRecords(); n != len(tp.sent) {
		t.Errorf("read %d of %d records", n, len(tp.sent))
	}
	var batches uint64
	for _, p := range franz.Codecs(client).Codec(codec.Zstd).Stats().Decompress {
		batches += p.Batches
	}
	if limit := franz.Codecs(client).Producer().MaxDecompressedSize(); batches != 1 || limit != 1<<30 {
		t.Errorf("kpress read %d batches, with a limit of %d", batches, limit)
	}
	err := consumer(kgo.MaxDecompressBatchBytes(10_000)).PollFetches(t.Context()).Err()
	if _, ok := errors.AsType[*kgo.ErrDecompressTooLarge](err); !ok {
		t.Errorf("past the limit: %v", err)
	}
}

func TestNewClientLeavesTheRestToFranz(t *testing.T) {
	own, err := kgo.DefaultCompressor(kgo.GzipCompression())
	if got := adopted(t, kgo.WithCompressor(own)).OptValue(kgo.WithCompressor); err != nil || got != own {
		t.Errorf("the caller's compressor became %T, error %v", got, err)
	}
	if client, err := franz.NewClient(kgo.SeedBrokers()); client != nil || err == nil {
		t.Errorf("with no brokers: got %v and %v", client, err)
	}
	tp := newTopic(t)
	if franz.Codecs(tp.client()) != nil {
		t.Error("a plain client has codecs")
	}
	session, err := franz.NewGroupTransactSession(kgo.SeedBrokers(tp.brokers...), kgo.ConsumerGroup("g"), kgo.TransactionalID("x"),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()))
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	if got := franz.Codecs(session.Client()).Producer().Type(); got != codec.LZ4 {
		t.Errorf("the session produces %v", got)
	}
}
