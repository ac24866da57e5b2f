// Package savings turns a benchmark of a topic's records into what kpress would
// change for that topic: its bytes a day, and its clients' CPU.
package savings

import (
	"math"
	"slices"
	"time"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/codec"
)

// What counts as a change. These are judgments, and docs/cli.md states them.
const (
	sameBytes    = 1.03 // at most this many times the bytes is no loss
	fewerBytes   = 0.95
	lessCPU      = 0.90
	nearBest     = 0.90 // of the best ratio, for a switch
	switchBytes  = 0.90 // a switch must beat the same codec by this, or by switchCPU
	switchCPU    = 0.75
	lingerBytes  = 0.80 // and a longer linger must beat both by this
	slowerDecode = 1.25
)

const (
	longestLinger   = time.Second // that is advised
	batchHeaderSize = 61
	assumedRate     = 1e6
)

// FullBatchSize returns a batch size at which records of a mean size compress
// well: Kafka's default, or room for 16 of them within its default limits.
func FullBatchSize(recordSize int) int {
	size := 16 << 10
	for size < 16*recordSize && size < 512<<10 {
		size *= 2
	}
	return size
}

// A Topic is how a topic is written today.
type Topic struct {
	Codec      codec.Type
	Ratio      float64
	BatchSize  float64 // mean, uncompressed
	Partitions int
	Rate       float64 // uncompressed bytes a second; zero if not known
}

// A Run is a benchmark of the topic's records.
type Run struct {
	*bench.Report
	BatchSize float64 // mean, uncompressed
}

// A Setup is one way to write the topic, and what it costs at the topic's rate.
type Setup struct {
	Codec codec.Type `json:"codec"`
	// Result is the measured setting. Today's is franz-go's default, and none has none.
	Result *bench.Result `json:"result,omitempty"`

	GBPerDay      float64 `json:"gb_per_day"` // one replica, with batch headers
	ProducerCores float64 `json:"producer_cores"`
	ConsumerCores float64 `json:"consumer_cores"` // for each group that reads it all

	// MoreBytes and SlowerDecode tell what costs the broker more than today.
	// It decompresses every batch to check it.
	MoreBytes    bool `json:"broker_stores_more,omitempty"`
	SlowerDecode bool `json:"broker_decodes_slower,omitempty"`
}

// Cores returns the CPU of the producers and one group of consumers.
func (s *Setup) Cores() float64 { return s.ProducerCores + s.ConsumerCores }

// helps reports whether s saves bytes, or saves CPU for no more bytes.
func (s *Setup) helps(than *Setup, bytes, cpu float64) bool {
	return s.GBPerDay <= bytes*than.GBPerDay || s.GBPerDay <= sameBytes*than.GBPerDay && s.Cores() < cpu*than.Cores()
}

// Advice names the setup to take.
type Advice string

// The advice.
const (
	Nothing   Advice = "nothing"
	SameCodec Advice = "same_codec"
	Switch    Advice = "switch"
	Linger    Advice = "linger"
)

// An Estimate compares today's setup with those that kpress offers.
type Estimate struct {
	Rate        float64 `json:"bytes_per_second"` // uncompressed
	RateAssumed bool    `json:"rate_assumed,omitempty"`

	Today     *Setup `json:"today"`
	SameCodec *Setup `json:"same_codec"`
	Switch    *Setup `json:"best_switch,omitempty"`
	// FullBatches is set only if a longer linger would beat all of these.
	FullBatches *Setup `json:"full_batches,omitempty"`
	// FullBatchSize is then their size, and FillMillis how long one producer
	// takes to fill one in each partition.
	FullBatchSize int   `json:"full_batch_size,omitempty"`
	FillMillis    int64 `json:"fill_ms,omitempty"`

	Advice Advice `json:"advice"`
}

// Advised returns the setup that e advises.
func (e *Estimate) Advised() *Setup {
	switch e.Advice {
	case SameCodec:
		return e.SameCodec
	case Switch:
		return e.Switch
	case Linger:
		return e.FullBatches
	default:
		return e.Today
	}
}

// New estimates from run, which must include t's codec. A switch is to one of
// choices. full, if not nil, is a run on batches of [FullBatchSize].
func New(t Topic, run Run, full *Run, choices []codec.Type) *Estimate {
	e := &Estimate{Rate: t.Rate, RateAssumed: t.Rate == 0, Advice: Nothing}
	if e.RateAssumed {
		e.Rate = assumedRate
	}
	e.Today = e.setup(run, find(run.Compress, t.Codec, true))
	e.Today.GBPerDay = e.gbPerDay(t.Ratio, t.BatchSize)

	keep := t.Ratio / sameBytes
	e.SameCodec = e.setup(run, sameCodec(run.Report, t.Codec, keep))
	if e.SameCodec.helps(e.Today, fewerBytes, lessCPU) {
		e.Advice = SameCodec
	}
	others := slices.DeleteFunc(slices.Clone(choices), func(c codec.Type) bool { return c == t.Codec })
	if best := bestOf(run.Report, others, keep); best != nil {
		e.Switch = e.setup(run, best)
		if e.Switch.helps(e.Today, fewerBytes, lessCPU) && (e.Advice == Nothing || e.Switch.helps(e.SameCodec, switchBytes, switchCPU)) {
			e.Advice = Switch
		}
	}
	if full != nil {
		e.considerLinger(t, *full, choices)
	}
	return e
}

func (e *Estimate) considerLinger(t Topic, full Run, choices []codec.Type) {
	if t.Codec != codec.None {
		choices = []codec.Type{t.Codec} // one change at a time
	}
	best := bestOf(full.Report, choices, 0)
	if best != nil && best.Ratio < 1/fewerBytes {
		best = nil // then only the batch headers are saved
	}
	s := e.setup(full, best)
	if s.GBPerDay > lingerBytes*min(e.Today.GBPerDay, e.Advised().GBPerDay) {
		return
	}
	e.FullBatches, e.FullBatchSize = s, int(full.BatchSize)
	e.FillMillis = int64(math.Ceil(1000 * full.BatchSize * float64(t.Partitions) / e.Rate))
	if e.RateAssumed || e.FillMillis <= longestLinger.Milliseconds() {
		e.Advice = Linger
	}
}

// sameCodec returns kpress's fastest setting of c that keeps the ratio, if that
// beats franz-go's speed. Otherwise it returns kpress's default.
func sameCodec(r *bench.Report, c codec.Type, keep float64) *bench.Result {
	fastest, ok := only(r, c).Fastest(keep)
	if ok && fastest.Speed > find(r.Compress, c, true).Speed {
		return &fastest
	}
	return find(r.Compress, c, false)
}

// bestOf returns the fastest setting of types that comes near the best of
// franz-go's default ratios for them, and if possible has the ratio keep.
func bestOf(r *bench.Report, types []codec.Type, keep float64) *bench.Result {
	r = only(r, types...)
	theirs, ours := BestRatios(r)
	ratio := min(nearBest*theirs, ours)
	if keep <= ours {
		ratio = max(ratio, keep)
	}
	if best, ok := r.Fastest(ratio); ok {
		return &best
	}
	return nil
}

// BestRatios returns the highest ratio among franz-go's defaults, and among all
// of kpress's settings.
func BestRatios(r *bench.Report) (theirs, ours float64) {
	for _, c := range r.Compress {
		if c.Provider != bench.FranzGo {
			ours = max(ours, c.Ratio)
		} else if c.Level == 0 {
			theirs = max(theirs, c.Ratio)
		}
	}
	return theirs, ours
}

func only(r *bench.Report, types ...codec.Type) *bench.Report {
	return &bench.Report{Compress: slices.DeleteFunc(slices.Clone(r.Compress), func(c bench.Result) bool {
		return !slices.Contains(types, c.Codec)
	})}
}

// find returns franz-go's or kpress's default result for c, or nil.
func find(results []bench.Result, c codec.Type, franzGo bool) *bench.Result {
	for _, r := range results {
		if r.Codec == c && r.Default && r.Level == 0 && (r.Provider == bench.FranzGo) == franzGo {
			return &r
		}
	}
	return nil
}

// setup prices a compression result, or no compression if that is nil.
func (e *Estimate) setup(run Run, r *bench.Result) *Setup {
	s := &Setup{Result: r, GBPerDay: e.gbPerDay(1, run.BatchSize)}
	if r != nil {
		s.Codec, s.GBPerDay = r.Codec, e.gbPerDay(r.Ratio, run.BatchSize)
		s.ProducerCores = e.Rate / 1e6 / r.Speed
		s.ConsumerCores = e.Rate / 1e6 / find(run.Decompress, r.Codec, r.Provider == bench.FranzGo).Speed
	}
	if e.Today != nil {
		s.MoreBytes = s.GBPerDay > sameBytes*e.Today.GBPerDay
		// The broker has no kpress, so franz-go's decoders stand in for its own.
		s.SlowerDecode = s.Codec != e.Today.Codec && r != nil &&
			e.Rate/1e6/find(run.Decompress, s.Codec, true).Speed > slowerDecode*e.Today.ConsumerCores
	}
	return s
}

func (e *Estimate) gbPerDay(ratio, batchSize float64) float64 {
	// A client sends a batch uncompressed if that is smaller.
	return e.Rate * (1/max(ratio, 1) + batchHeaderSize/max(batchSize, 1)) * (24 * time.Hour).Seconds() / 1e9
}
