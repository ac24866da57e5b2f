package savings

import (
	"math"
	"testing"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/codec"
)

var all = []codec.Type{codec.Gzip, codec.Zstd, codec.LZ4}

// run returns made-up results, with ratios moved towards 1 by scale.
func run(batchSize, scale float64) Run {
	r := new(bench.Report)
	add := func(c codec.Type, provider string, level int, ratio, speed, decode float64) {
		result := bench.Result{Codec: c, Provider: provider, Level: level, Default: true, Ratio: 1 + (ratio-1)*scale, Speed: speed}
		r.Compress = append(r.Compress, result)
		if result.Speed = decode; level == 0 {
			r.Decompress = append(r.Decompress, result)
		}
	}
	add(codec.Gzip, bench.FranzGo, 0, 6.9, 100, 400)
	add(codec.Gzip, "go", 0, 6.8, 500, 800)
	add(codec.Gzip, "go", 9, 7.1, 20, 0)
	add(codec.Zstd, bench.FranzGo, 0, 7.2, 200, 800)
	add(codec.Zstd, "go", 0, 6.84, 500, 1000)
	add(codec.Zstd, "go", 3, 7.2, 300, 0)
	add(codec.LZ4, bench.FranzGo, 0, 4, 500, 2000)
	add(codec.LZ4, "go", 0, 4, 1000, 2500)
	return Run{r, batchSize}
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-3*want }

func TestFigures(t *testing.T) {
	e := New(Topic{Codec: codec.Gzip, Ratio: 6.9, BatchSize: 61_000, Rate: 10e6}, run(61_000, 1), nil, all)
	// 864 GB a day, over the ratio, and a thousandth more for the batch headers.
	if s := e.Today; !near(s.GBPerDay, 864/6.9+0.864) || !near(s.ProducerCores, 0.1) || !near(s.ConsumerCores, 0.025) {
		t.Errorf("today: %+v", s)
	}
	if s := e.SameCodec; !near(s.GBPerDay, 864/6.8+0.864) || !near(s.ProducerCores, 0.02) || !near(s.ConsumerCores, 0.0125) || s.MoreBytes {
		t.Errorf("the same codec: %+v", s)
	}
	if e.Advice != SameCodec || e.Switch.Codec != codec.Zstd || e.Switch.SlowerDecode {
		t.Errorf("advised %s, beside %+v", e.Advice, e.Switch)
	}
}

func TestAdvice(t *testing.T) {
	full := run(float64(FullBatchSize(200)), 1)
	for name, tc := range map[string]struct {
		topic   Topic
		scale   float64
		full    *Run
		choices []codec.Type
		want    Advice
		check   func(*Estimate) bool
	}{
		"stored better than kpress can": {
			Topic{Codec: codec.Zstd, Ratio: 7.72, BatchSize: 1e6}, 1, nil, all, Nothing,
			func(e *Estimate) bool {
				return e.SameCodec.MoreBytes && e.Switch.MoreBytes && e.Switch.SlowerDecode && e.RateAssumed &&
					math.Round(100*e.SameCodec.GBPerDay/e.Today.GBPerDay) == 113
			},
		},
		"a level keeps the ratio": {
			Topic{Codec: codec.Zstd, Ratio: 7.2, BatchSize: 1e6}, 1, nil, all, SameCodec,
			func(e *Estimate) bool { return e.SameCodec.Result.Level == 3 && !e.SameCodec.MoreBytes },
		},
		"a weak codec": {
			Topic{Codec: codec.LZ4, Ratio: 4, BatchSize: 1e6}, 1, nil, all, Switch,
			func(e *Estimate) bool { return e.Switch.SlowerDecode && !e.Switch.MoreBytes },
		},
		"no other codec allowed": {
			Topic{Codec: codec.LZ4, Ratio: 4, BatchSize: 1e6}, 1, nil, all[2:], SameCodec,
			func(e *Estimate) bool { return e.Switch == nil },
		},
		"uncompressed": {
			Topic{Ratio: 1, BatchSize: 1e6}, 1, nil, all, Switch,
			func(e *Estimate) bool { return *e.SameCodec == *e.Today && e.Today.Cores() == 0 },
		},
		"incompressible": {
			Topic{Ratio: 1, BatchSize: 1e6}, 0, nil, all, Nothing,
			func(e *Estimate) bool { return e.Advised() == e.Today },
		},
		"one record a batch": {
			Topic{Ratio: 1, BatchSize: 200, Partitions: 10, Rate: 1 << 20}, 0.01, &full, all, Linger,
			func(e *Estimate) bool { return e.FillMillis == 157 && e.FullBatches.GBPerDay < e.Today.GBPerDay/8 },
		},
		"too slow to fill a batch": {
			Topic{Ratio: 1, BatchSize: 200, Partitions: 10, Rate: 1 << 10}, 0.01, &full, all, Nothing,
			func(e *Estimate) bool { return e.FillMillis == 160_000 },
		},
	} {
		e := New(tc.topic, run(tc.topic.BatchSize, tc.scale), tc.full, tc.choices)
		if e.Advice != tc.want || !tc.check(e) {
			t.Errorf("%s: got %+v\n%+v\n%+v\n%+v", name, e, e.Today, e.SameCodec, e.Switch)
		}
	}
}
