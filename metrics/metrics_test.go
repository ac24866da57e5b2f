package metrics_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/metrics"
)

// scrape returns each series' value by its name and its labels' values.
func scrape(t *testing.T, c prometheus.Collector) map[string]float64 {
	t.Helper()
	if problems, err := testutil.CollectAndLint(c); err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := strings.TrimPrefix(family.GetName(), "kpress_codec_")
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			values[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue()
		}
	}
	return values
}

func check(t *testing.T, got, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if v, ok := got[name]; !ok || v != value {
			t.Errorf("%s = %v (present: %v), want %v", name, v, ok, value)
		}
	}
}

func TestSetsAreSummed(t *testing.T) {
	src := bytes.Repeat([]byte("record "), 1000)
	var (
		sets       []*codec.Set
		compressed int
	)
	for range 2 {
		set, err := codec.NewSet(codec.Zstd, codec.WithAllowedProviders("go"))
		if err != nil {
			t.Fatal(err)
		}
		out, err := set.Producer().Compress(nil, src)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := set.Producer().Decompress(nil, out); err != nil {
			t.Fatal(err)
		}
		if _, err := set.Codec(codec.Gzip).Decompress(nil, out); err == nil {
			t.Fatal("gzip read zstd")
		}
		sets, compressed = append(sets, set), compressed+len(out)
	}
	check(t, scrape(t, metrics.NewSetCollector(sets[0], sets[1], sets[0], nil)), map[string]float64{
		"batches_total zstd compress go":        2,
		"input_bytes_total zstd compress go":    14000,
		"output_bytes_total zstd compress go":   float64(compressed),
		"output_bytes_total zstd decompress go": 14000,
		"batches_total lz4 compress go":         0,
		"resting zstd compress go":              0,
		"rejected_batches_total gzip":           2,
		"rejected_batches_total zstd":           0,
	})
}

// A flaky compressor works until it is broken.
type flaky struct {
	*codec.Codec
	broken atomic.Bool
}

func (f *flaky) Compress(dst, src []byte) ([]byte, error) {
	if f.broken.Load() {
		return nil, errors.New("device lost")
	}
	return f.Codec.Compress(dst, src)
}

func TestFailingProvider(t *testing.T) {
	inner, err := codec.New(codec.Snappy)
	if err != nil {
		t.Fatal(err)
	}
	device := &flaky{Codec: inner}
	c, err := codec.New(codec.Snappy, codec.WithLogger(slog.New(slog.DiscardHandler)), codec.WithExtraProvider(accel.Provider{
		Name: "flaky", Type: codec.Snappy, CompressPriority: accel.PriorityDevice,
		NewCompressor: func(int) (accel.Compressor, error) { return device, nil },
	}))
	if err != nil {
		t.Fatal(err)
	}
	device.broken.Store(true)
	synctest.Test(t, func(t *testing.T) { // the clock stands still, so the rest cannot end
		for range 20 {
			if _, err := c.Compress(nil, []byte("record")); err != nil {
				t.Fatal(err)
			}
		}
		check(t, scrape(t, metrics.NewCollector(c, nil)), map[string]float64{
			"batches_total snappy compress flaky":   0,
			"fallbacks_total snappy compress flaky": 20,
			"failures_total snappy compress flaky":  5,
			"resting snappy compress flaky":         1,
			"batches_total snappy compress go":      20,
		})
	})
}
