package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/cmd/kpress/internal/sample"
	"github.com/kpress-go/kpress/cmd/kpress/internal/savings"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
)

func (f *benchFlags) measureTopic(cmd *cobra.Command, types []codec.Type, status *progress) (benchReport, error) {
	s, err := f.sample(cmd, status)
	if err != nil {
		return benchReport{}, err
	}
	in := &input{BatchSize: f.batchSize}
	if cmd.Flags().Changed("batch-size") {
		in.add(s.Workload, s.Batches(int(f.batchSize)))
	} else {
		in.BatchSize, in.asStored = byteSize(s.BatchSize), true
		in.add(s.Workload, s.StoredBatches())
	}
	in.Sources[0].Topic = &storedTopic{s.Partitions, s.Codec, byteSize(s.BatchSize), s.Ratio}

	// Today's cost needs the topic's own codec, even if --codec leaves it out.
	measuredTypes := types
	if s.Codec != codec.None {
		measuredTypes = append(slices.Clip(types), s.Codec)
	}
	measured, err := f.measure(cmd, in, measuredTypes, status)
	if err != nil {
		return benchReport{}, err
	}
	run := savings.Run{Report: measured, BatchSize: meanSize(in.batches[0])}
	if in.asStored {
		run.BatchSize = float64(s.BatchSize)
	}
	var full *savings.Run
	if size := savings.FullBatchSize(s.Size() / len(s.Records)); run.BatchSize < float64(size)/4 {
		full = &savings.Run{BatchSize: float64(size)}
		full.Report, err = bench.Run(cmd.Context(), []bench.Source{s.Batches(size)},
			bench.WithTypes(measuredTypes...), bench.WithDefaultsOnly(), bench.WithDuration(f.duration/5))
		if err != nil {
			return benchReport{}, err
		}
	}
	today := savings.Topic{Codec: s.Codec, Ratio: s.Ratio, BatchSize: float64(s.BatchSize), Partitions: s.Partitions, Rate: s.Rate.BytesPerSecond}
	estimate := savings.New(today, run, full, types)

	unasked := func(r bench.Result) bool { return !slices.Contains(types, r.Codec) }
	measured.Compress, measured.Decompress = slices.DeleteFunc(measured.Compress, unasked), slices.DeleteFunc(measured.Decompress, unasked)
	report := benchReport{Host: thisHost(), input: in, Report: measured, Recommendations: recommend(measured), Savings: estimate}
	report.Recommendations[0].Config, report.Recommendations[0].Result = advisedConfig(estimate), estimate.Advised().Result
	report.rate = s.Rate
	report.Notes = append(topicNotes(s, estimate), notes(in, measured, types)...)
	return report, nil
}

func (f *benchFlags) sample(cmd *cobra.Command, status *progress) (*sample.Sample, error) {
	cfg, err := f.conn.loadConnectionOnly(cmd)
	if err != nil {
		return nil, err
	}
	sampler := sample.Sampler{
		Connect: func(opts ...kgo.Opt) (*kgo.Client, error) {
			return connect(cmd.Context(), cfg.For(config.Consumer), opts...)
		},
		Patience: 10 * time.Second,
		Progress: func(size int) { status.printf("Reading %s: %v", printable(f.topic), byteSize(size)) },
	}
	s, err := sampler.Topic(cmd.Context(), f.topic, int(f.sampleSize))
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, fmt.Errorf("topic %q does not exist", f.topic)
	} else if err != nil {
		return nil, fmt.Errorf("topic %q: %w", f.topic, err)
	}
	return s, nil
}

func meanSize(batches bench.Source) float64 {
	size := 0
	for _, batch := range batches {
		size += len(batch)
	}
	return float64(size) / float64(len(batches))
}

// advisedConfig returns the settings of the advised setup.
func advisedConfig(e *savings.Estimate) []string {
	s := e.Advised()
	lines := []string{"compression.type=" + s.Codec.String()}
	if s.Result != nil {
		lines = configLines(*s.Result)
	}
	if e.Advice == savings.Linger {
		const unknownRateLinger, step = 100, 10 // milliseconds
		linger := (e.FillMillis + step - 1) / step * step
		if e.RateAssumed {
			linger = unknownRateLinger
		}
		lines = append(lines, fmt.Sprint("linger.ms=", linger))
		if e.FullBatchSize > defaultBatchSize {
			lines = append(lines, fmt.Sprint("batch.size=", e.FullBatchSize))
		}
	}
	return lines
}

// topicNotes returns the reasons to doubt e.
func topicNotes(s *sample.Sample, e *savings.Estimate) []string {
	var notes []string
	if !e.RateAssumed && s.Rate.Span < time.Minute {
		notes = append(notes, "the records span under a minute, so the rate may be that of one burst. The percentages hold at any rate.")
	}
	if r := e.Today.Result; r != nil && s.Ratio > 1.05*r.Ratio {
		notes = append(notes, fmt.Sprintf("the topic is stored at a ratio of %.2f, where franz-go's default gets %.2f. "+
			"Its producers may use a higher level, and more CPU than is shown for today.", s.Ratio, r.Ratio))
	}
	if s.FixedCodec != "" {
		notes = append(notes, fmt.Sprintf("the topic sets compression.type=%s, so the broker spends CPU to convert any other codec, "+
			"and today's line may show its work, not the producers'. Set it to producer before a switch.", printable(s.FixedCodec)))
	}
	return notes
}
