package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/cmd/kpress/internal/savings"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

func eventLines(size int) string {
	var text strings.Builder
	for _, r := range workload.Events(1, size).Records {
		text.WriteString(string(r.Value) + "\n")
	}
	return text.String()
}

func TestBenchEndsWithAValidConfig(t *testing.T) {
	svg := filepath.Join(t.TempDir(), "chart.svg")
	got := runLine(t, "", "bench", "--duration", "0", "--svg", svg, tempFile(t, "a&b.log", eventLines(32<<10)))
	got.expect(t, "Data a&b.log", "gzip franz-go -", "golang-snappy", "too little data")
	if !strings.Contains(got.stderr, "Measuring") {
		t.Errorf("no progress in %q", got.stderr)
	}
	_, ending, _ := strings.Cut(got.stdout, "# Recommended")
	cfg, err := config.Parse([]byte("#"+ending), config.WithEnv(nil))
	if err != nil || len(cfg.Warnings()) > 0 || cfg.Compression() == codec.None {
		t.Errorf("%q gives %v, %v", ending, cfg, err)
	}
	if chart, err := os.ReadFile(svg); err != nil || !strings.Contains(string(chart), "a&amp;b.log, in batches of 16 KiB") {
		t.Errorf("got %v and the chart %.600s", err, chart)
	}
}

func TestBenchReadsSavedFilesAlike(t *testing.T) {
	measure := func(text string) (source, float64) {
		var got struct {
			Sources []source
			bench.Report
		}
		runLine(t, text, "bench", "--json", "--duration", "0", "--codec", "lz4", "--batch-size", "1KiB", "-").decode(t, &got)
		return got.Sources[0], got.Compress[0].Ratio
	}
	clean := eventLines(8 << 10)
	want, wantRatio := measure(clean)
	if got, ratio := measure("\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n\r\n")); got != want || ratio != wantRatio || got.Batches < 8 {
		t.Errorf("got %+v at %v, want %+v at %v", got, ratio, want, wantRatio)
	}
}

func TestBenchRecommendsNoneForNoise(t *testing.T) {
	noise := make([]byte, 32<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	runLine(t, string(noise), "bench", "--duration", "0", "--codec", "gzip,snappy", "-").expect(t, "compression.type=none")
}

func TestBenchOnATopic(t *testing.T) {
	cluster, client := fakeCluster(t, kfake.SeedTopics(1, "orders"))
	var records []*kgo.Record
	for _, r := range workload.Events(1, 64<<10).Records {
		records = append(records, &kgo.Record{Topic: "orders", Key: r.Key, Value: r.Value})
	}
	if err := client.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	file := tempFile(t, "client.properties", "bootstrap.servers="+cluster.ListenAddrs()[0]+"\ngroup.id=billing\ncompression.gzip.level=6\n")
	args := []string{"bench", "--config", file, "--duration", "0", "--codec", "lz4", "--topic"}

	var got input
	out := runLine(t, "", append(args, "orders", "--json")...)
	out.decode(t, &got)
	if s := got.Sources[0]; s.Records != len(records) || s.Topic.Codec != codec.Gzip || got.BatchSize != s.Topic.BatchSize || got.BatchSize > 2048 {
		t.Errorf("got %+v from %+v in batches of %d", s, s.Topic, got.BatchSize)
	}
	if !strings.Contains(out.stderr, "ignores the compression.* settings") {
		t.Errorf("no warning in %q", out.stderr)
	}
	runLine(t, "", append(args, "orders", "--batch-size", "8KiB")...).expect(t, "topic orders", "Stored compression gzip", "Batches up to 8 KiB")
	if out := runLine(t, "", append(args, "typo")...); out.status != exitFailure || !strings.Contains(out.stderr, `topic "typo" does not exist`) {
		t.Errorf("got %+v", out)
	}
}

// fillInBatches writes events to the topic "t" at 1 MB/s by their timestamps.
func fillInBatches(f topicFixture, perBatch int, compression kgo.CompressionCodec) {
	client := f.writer(kgo.ProducerBatchCompression(compression), kgo.ManualFlushing())
	at := time.Now().Add(-time.Hour)
	for batch := range slices.Chunk(workload.Events(1, 128<<10).Records, perBatch) {
		for _, r := range batch {
			at = at.Add(time.Duration(len(r.Value)) * time.Microsecond)
			client.Produce(f.t.Context(), &kgo.Record{Value: r.Value, Timestamp: at}, nil)
		}
		if err := client.Flush(f.t.Context()); err != nil {
			f.t.Fatal(err)
		}
	}
}

func TestBenchSaysWhatATopicWouldSave(t *testing.T) {
	f := newTopicFixture(t)
	fillInBatches(f, 1000, kgo.NoCompression())
	args := f.args("bench", "--duration", "0", "--codec", "gzip")
	o := runLine(t, "", args...)
	o.expect(t, "Today none", "With kpress none", "Best switch gzip", "Switch to gzip", "fewer bytes",
		"MB/s uncompressed, over the", "Batches as stored", "compression.type=gzip")
	// Which of gzip's settings is the fastest depends on the clock.
	_, advice, _ := strings.Cut(o.stdout, "Switch to ")
	setting, _, _ := strings.Cut(advice, ":")
	o.expect(t, "A switch to "+setting+" costs the broker more CPU")
	if lines := strings.Split(o.stdout, "\n"); !strings.HasPrefix(lines[2], "Today") || strings.Contains(o.stdout, "PROVIDER") {
		t.Errorf("got\n%s", o.stdout)
	}
	runLine(t, "", append(args, "--full")...).expect(t, "Best switch", "gzip franz-go -")

	var got struct {
		bench.Report
		Recommendations []recommendation
		Savings         savings.Estimate
	}
	runLine(t, "", append(args, "--json")...).decode(t, &got)
	// 1 MB/s of values is 86.4 GB a day, and the records' framing adds a little.
	if gb := got.Savings.Today.GBPerDay; gb < 86 || gb > 92 || got.Savings.Advice != savings.Switch || len(got.Compress) == 0 ||
		got.Recommendations[0].Config[0] != "compression.type=gzip" {
		t.Errorf("got %v GB a day in %+v", gb, got)
	}
}

func TestBenchAdvisesALingerForOneRecordBatches(t *testing.T) {
	f := newTopicFixture(t)
	fillInBatches(f, 1, kgo.GzipCompression())
	runLine(t, "", f.args("bench", "--duration", "0", "--codec", "gzip,lz4")...).
		expect(t, "Full batches gzip", "a longer linger helps more than any codec", "linger.ms=20")
}

func TestSavingsTextOwnsUpToMoreBytes(t *testing.T) {
	today := &savings.Setup{Codec: codec.Zstd, GBPerDay: 1000, ProducerCores: 0.4, ConsumerCores: 0.1}
	same := &savings.Setup{Codec: codec.Zstd, GBPerDay: 1129, ProducerCores: 0.2, ConsumerCores: 0.05, MoreBytes: true}
	e := &savings.Estimate{Today: today, SameCodec: same, Advice: savings.Nothing}
	outcome{stdout: savingsTable(e) + verdict(e) + " " + strings.Join(brokerCosts(e), " ")}.expect(t,
		"With kpress zstd 1,129 +13% 0.200 -50% 0.0500 -50%", "Nothing would help without a cost",
		"13% more bytes and 50% less CPU", "costs the broker 13% more bytes")
}

func TestRecommend(t *testing.T) {
	report := &bench.Report{Compress: []bench.Result{
		{Codec: codec.Gzip, Provider: bench.FranzGo, Default: true, Speed: 100, Ratio: 5},
		{Codec: codec.Gzip, Provider: "isal", Default: true, Speed: 700, Ratio: 4.4},
		{Codec: codec.Gzip, Provider: "go", Speed: 400, Ratio: 4.6},
		{Codec: codec.Gzip, Provider: "libdeflate", Default: true, Level: 6, Speed: 90, Ratio: 5.45},
		{Codec: codec.Gzip, Provider: "libdeflate", Default: true, Level: 9, Speed: 20, Ratio: 5.5},
	}}
	got := map[string][]string{}
	for _, rec := range recommend(report) {
		got[rec.Goal] = rec.Config
	}
	want := map[string][]string{
		"balanced":     {"compression.type=gzip", "compression.gzip.service=go"},
		"least_cpu":    {"compression.type=gzip"},
		"fewest_bytes": {"compression.type=gzip", "compression.gzip.level=6"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
