package producer

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/producer"
	"github.com/kpress-go/kpress/serde"
)

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	t.Cleanup(cancel)
	return ctx
}

func open[K, V any](t *testing.T, keys serde.Serde[K], values serde.Serde[V], opts ...producer.Option) *producer.Producer[K, V] {
	t.Helper()
	p, err := producer.New(testContext(t), keys, values, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close(t.Context()) }) // the context has ended, so this waits for nothing
	return p
}

// sendTyped sends each sample as a key, with the next as its value and a
// tombstone last. It returns the lines that ReadTyped should print, where show
// is ReadTyped's way to print a T.
func sendTyped[T any](t *testing.T, topic, name string, with codec.Type, s serde.Serde[T], show func(T) string, samples []T) []string {
	t.Helper()
	p := open(t, s, serde.Nullable(s), producer.WithBrokers(harness.Brokers(t)...), producer.WithCompression(with))
	ctx := testContext(t)
	yesterday := time.Now().AddDate(0, 0, -1)
	var (
		handles []*producer.Handle
		lines   []string
	)
	for i, key := range samples {
		r := producer.Record[T, *T]{Key: key, Timestamp: yesterday, Headers: []producer.Header{{Key: "type", Value: []byte(name)}}}
		value := "null"
		if i+1 < len(samples) {
			r.Value, value = &samples[i+1], show(samples[i+1])
		}
		handles = append(handles, p.Send(ctx, producer.Topic(topic), r))
		lines = append(lines, fmt.Sprintf("%s\t%d\t%s\t%s", name, yesterday.UnixMilli(), show(key), value))
	}
	for i, h := range handles {
		result, err := h.Wait(ctx)
		if err != nil {
			t.Fatal(err)
		}
		lines[i] += fmt.Sprintf("\t%d\t%[1]d", result.Partition)
	}
	return lines
}

// samples returns the edge cases, the first of them again as a value, and 500 random ones.
func samples[T any](random func() T, edges ...T) []T {
	for range 500 {
		edges = append(edges, random())
	}
	return append(edges, edges[0])
}

func sprint[T any](v T) string { return fmt.Sprint(v) }

func TestJavaReadsKeysAndValuesAndAgreesOnPartitions(t *testing.T) {
	const partitions = 13
	brokers := harness.Brokers(t)
	topic, second := harness.Topic(t, brokers, partitions), harness.Topic(t, brokers, partitions)
	source := rand.NewChaCha8([32]byte{})
	rng := rand.New(source)
	randomBytes := func() []byte {
		b := make([]byte, rng.IntN(40))
		_, _ = source.Read(b)
		return b
	}

	want := slices.Concat(
		sendTyped(t, topic, "bytes", codec.None, serde.Bytes(), func(b []byte) string { return fmt.Sprintf("0x%x", b) },
			samples(randomBytes, []byte{})),
		sendTyped(t, topic, "string", codec.Gzip, serde.String(), func(s string) string { return fmt.Sprint([]rune(s)) },
			samples(func() string { return strings.ToValidUTF8(string(randomBytes()), "é") }, "", "\x00", "日本語😀")),
		sendTyped(t, topic, "int32", codec.Snappy, serde.Int32(), sprint,
			samples(rng.Int32, 0, -1, math.MinInt32, math.MaxInt32)),
		sendTyped(t, topic, "int64", codec.LZ4, serde.Int64(), sprint,
			samples(rng.Int64, 0, -1, math.MinInt64, math.MaxInt64)),
		sendTyped(t, topic, "float64", codec.Zstd, serde.Float64(), func(f float64) string {
			if math.IsNaN(f) {
				return "NaN"
			}
			return fmt.Sprint(int64(math.Float64bits(f)))
		}, samples(rng.NormFloat64, math.NaN(), math.Copysign(0, -1), math.Inf(1), math.SmallestNonzeroFloat64)),
		sendTyped(t, topic, "uuid", codec.Gzip, serde.UUID(), sprint,
			samples(func() uuid.UUID { return uuid.Must(uuid.NewRandomFromReader(source)) }, uuid.Nil, uuid.Max)),
	)

	out := harness.Output(t, harness.CompileJava(t, "testdata/ReadTyped.java").Command(t, strings.Join(brokers, ","), topic, second))
	got := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if len(got) != len(want) {
		t.Fatalf("Java read %d records, want %d", len(got), len(want))
	}
	slices.Sort(got)
	slices.Sort(want)
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("Java read %q, want %q", got[i], want[i])
		}
	}
	t.Logf("Java agrees on %d records", len(want))
}
