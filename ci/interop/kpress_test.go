package interop

import (
	"log/slog"
	"os"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go/compress"

	"github.com/kpress-go/kpress/adapter/franz"
	"github.com/kpress-go/kpress/adapter/kafkago"
	"github.com/kpress-go/kpress/codec"
)

var types = []codec.Type{codec.Gzip, codec.Snappy, codec.LZ4, codec.Zstd}

// providers returns the available providers of typ that offer direction d.
// Where the environment says that one must be there, its absence is a failure.
func providers(tb testing.TB, typ codec.Type, d codec.Direction) []string {
	tb.Helper()
	var names []string
	for _, p := range codec.Providers() {
		required := p.BuiltIn && os.Getenv("KPRESS_REQUIRE_NATIVE") == "1"
		if p.Name == "qat" {
			required = os.Getenv("KPRESS_QAT") != ""
		}
		switch {
		case p.Type != typ:
		case !p.Available && required:
			tb.Fatalf("%v provider %s is unavailable: %s", typ, p.Name, p.Reason)
		case p.Available && (d == codec.Compression && p.Compresses || d == codec.Decompression && p.Decompresses):
			names = append(names, p.Name)
		}
	}
	return names
}

// newSet returns codecs in which the provider comes first for typ.
func newSet(tb testing.TB, typ codec.Type, provider string, l level) *codec.Set {
	tb.Helper()
	opts := []codec.Option{codec.RequireProvider(provider), codec.WithLogger(slog.New(slog.DiscardHandler))}
	if l != unset {
		opts = append(opts, codec.WithLevel(int(l)))
	}
	set, err := codec.NewSet(typ, opts...)
	if err != nil {
		tb.Fatal(err)
	}
	return set
}

// takes reports whether the provider compresses at level l, or declines it.
func takes(tb testing.TB, typ codec.Type, provider string, l level) bool {
	tb.Helper()
	return newSet(tb, typ, provider, l).Producer().Provider(codec.Compression) == provider
}

// An adapter makes a client that uses set, whose codec and level it writes with.
type adapter func(set *codec.Set) client

var adapters = map[string]adapter{"franz": viaFranz, "kafkago": viaKafkaGo}

func viaFranz(set *codec.Set) client {
	return client{
		write: func(t *testing.T, topic string, _ codec.Type, _ level, batches [][]record) {
			t.Helper()
			franzWrite(t, topic, batches, franz.Opts(set)...)
		},
		read: func(t *testing.T, topic string, count int) []record {
			t.Helper()
			return franzRead(t, topic, count, franz.Opts(set)...)
		},
	}
}

func viaKafkaGo(set *codec.Set) client {
	install := func(t *testing.T) {
		t.Helper()
		if err := kafkago.Install(compress.Codecs[:], set); err != nil {
			t.Fatal(err)
		}
	}
	return client{
		write: func(t *testing.T, topic string, typ codec.Type, _ level, batches [][]record) {
			t.Helper()
			install(t)
			defer restoreKafkaGo()
			kafkaGoWrite(t, topic, typ, batches)
		},
		read: func(t *testing.T, topic string, count int) []record {
			t.Helper()
			install(t)
			defer restoreKafkaGo()
			return kafkaGoRead(t, topic, count)
		},
	}
}

// checkWork fails if a fallback hid a fault, or if the first provider, which
// is the one under test, was not the one that did at least minBytes of input.
func checkWork(t *testing.T, chain []codec.ProviderStats, minBytes uint64) {
	t.Helper()
	if chain[0].BytesIn < minBytes {
		t.Errorf("%s took %d bytes, want at least %d: %+v", chain[0].Name, chain[0].BytesIn, minBytes, chain)
	}
	if slices.ContainsFunc(chain, func(p codec.ProviderStats) bool { return p.Failures > 0 }) {
		t.Errorf("a provider failed on good input: %+v", chain)
	}
}
