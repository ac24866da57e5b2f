package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/cmd/kpress/internal/chart"
	"github.com/kpress-go/kpress/cmd/kpress/internal/sample"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

type benchFlags struct {
	inputFlags
	conn     connection
	topic    string
	duration time.Duration
	svg      string
	asJSON   bool
}

// A benchReport is bench's output, and its JSON form.
type benchReport struct {
	Host host `json:"host"`
	*input
	*bench.Report
	Recommendations []recommendation `json:"recommendations"`
	Notes           []string         `json:"notes,omitempty"`
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench [FILE...]",
		Short: "Measure every codec on your records, and recommend settings",
		Long: `Measure each codec, provider and useful level beside franz-go's own codecs, and
recommend settings.

The records are the lines of the files ("-" is standard input), or the latest in
--topic, or else generated events. Reading a topic joins no group and commits
nothing, and --batch-size then defaults to the size of the topic's own batches.`,
		Example: `  kpress bench events.jsonl
  kpress bench --codec gzip --batch-size 1KiB --svg chart.svg app.log
  kpress bench --config client.properties --topic orders`,
		RunE: f.run,
	}
	f.addFlags(cmd)
	f.conn.addFlags(cmd)
	cmd.Flags().StringVar(&f.topic, "topic", "", "take the latest records of `TOPIC`")
	addDurationFlag(cmd, &f.duration, 5*time.Second)
	cmd.Flags().StringVar(&f.svg, "svg", "", "also draw speed against ratio in `FILE`")
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, paths []string) error {
	types, err := f.codecs()
	if err := errors.Join(err, f.validate(cmd, paths)); err != nil {
		return err
	}
	status := newProgress(cmd.ErrOrStderr())
	defer status.clear()
	in, err := f.input(cmd, paths, status)
	if err != nil {
		return err
	}
	measured, err := bench.Run(cmd.Context(), in.batches, bench.WithTypes(types...), bench.WithDuration(f.duration), showMeasuring(status))
	if err != nil {
		return err
	}
	status.clear()

	report := benchReport{thisHost(), in, measured, recommend(measured), notes(in, measured, types)}
	if f.asJSON {
		err = writeJSON(cmd.OutOrStdout(), report)
	} else {
		_, err = fmt.Fprint(cmd.OutOrStdout(), report.text())
	}
	if f.svg != "" {
		err = errors.Join(err, report.writeChart(f.svg))
	}
	return err
}

func addDurationFlag(cmd *cobra.Command, d *time.Duration, initial time.Duration) {
	cmd.Flags().DurationVar(d, "duration", initial, "least `TIME` to spend measuring; longer is steadier")
}

func showMeasuring(status *progress) bench.Option {
	return bench.WithProgress(func(done float64) { status.printf("Measuring: %d%%", int(100*done)) })
}

func (f *benchFlags) validate(cmd *cobra.Command, paths []string) error {
	switch {
	case f.topic != "" && len(paths) > 0:
		return usagef("give files or --topic, not both")
	case f.topic == "" && (f.conn.given(cmd) || cmd.Flags().Changed("topic")):
		return usagef("name the topic to read with --topic")
	case !cmd.Flags().Changed("svg"):
		return nil
	case !strings.EqualFold(filepath.Ext(f.svg), ".svg"):
		// "--svg *.log" would otherwise overwrite the first log.
		return usagef("--svg takes the name of the chart to write, which ends in .svg, not %q", f.svg)
	}
	if _, err := os.Stat(filepath.Dir(f.svg)); err != nil {
		return fmt.Errorf("--svg: %w", err)
	}
	return nil
}

func (f *benchFlags) input(cmd *cobra.Command, paths []string, status *progress) (*input, error) {
	if f.topic == "" {
		workloads, err := f.read(cmd, paths)
		if err != nil {
			return nil, err
		}
		return newInput(workloads, f.batchSize), nil
	}

	cfg, err := f.conn.loadConnectionOnly(cmd)
	if err != nil {
		return nil, err
	}
	sampler := sample.Sampler{
		Connect:  func(opts ...kgo.Opt) (*kgo.Client, error) { return connect(cmd.Context(), cfg, opts...) },
		Patience: 10 * time.Second,
		Progress: func(size int) { status.printf("Reading %s: %v", printable(f.topic), byteSize(size)) },
	}
	s, err := sampler.Topic(cmd.Context(), f.topic, int(f.sampleSize))
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, fmt.Errorf("topic %q does not exist", f.topic)
	} else if err != nil {
		return nil, fmt.Errorf("topic %q: %w", f.topic, err)
	}
	batchSize := f.batchSize
	if !cmd.Flags().Changed("batch-size") {
		batchSize = byteSize(s.BatchSize)
	}
	in := newInput([]*workload.Workload{s.Workload}, batchSize)
	in.Sources[0].Topic = &storedTopic{s.Partitions, s.Codec, byteSize(s.BatchSize), s.Ratio}
	return in, nil
}

func (r benchReport) writeChart(path string) error {
	var svg bytes.Buffer
	title := fmt.Sprintf("Speed and ratio on %s, in batches of %v", r.title(), r.BatchSize)
	if err := chart.SVG(&svg, title, r.Compress); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o666)
}

func (r benchReport) text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\nCompression\n\n%s", r.header(), resultTable(r.Compress, true))
	fmt.Fprintf(&out, "\nDecompression of franz-go's batches\n\n%s", resultTable(r.Decompress, false))
	out.WriteString("\nMB/s is for one core's CPU time. CORES is the cores needed for 100 MB/s.\n" +
		"Each x is a multiple of franz-go's default. * is what kpress picks at that level.\n")
	out.WriteString(notesText(r.Notes))
	for i, rec := range r.Recommendations {
		prefix := "# " // so that the whole ending can be pasted into a file
		if i == 0 {
			prefix = ""
		}
		fmt.Fprintf(&out, "\n# %s\n", strings.Join(wrap(rec.describe(i == 0), 78), "\n# "))
		for _, line := range rec.Config {
			fmt.Fprintf(&out, "%s%s\n", prefix, line)
		}
	}
	return out.String()
}

func resultTable(results []bench.Result, compress bool) string {
	t := newTable("<<>>>>>>")
	add := func(name, provider, level, ratio, ratioMultiple string, speed ...string) {
		if compress {
			speed = append([]string{level, ratio, ratioMultiple}, speed...)
		}
		t.row(append([]string{name, provider}, speed...)...)
	}
	add("CODEC", "PROVIDER", "LEVEL", "RATIO", "", "MB/s", "", "CORES")
	for i, r := range results {
		name, provider, level := "", r.Provider, ""
		ratioMultiple, speedMultiple := multiple(r.RatioMultiple), multiple(r.SpeedMultiple)
		if i == 0 || r.Codec != results[i-1].Codec {
			name, ratioMultiple, speedMultiple = r.Codec.String(), "", ""
			if i > 0 && compress {
				t.row()
			}
		}
		if r.Default && r.Provider != bench.FranzGo {
			provider += " *"
		}
		if r.Level != 0 {
			level = fmt.Sprint(r.Level)
		}
		add(name, provider, orDash(level), fmt.Sprintf("%.2f", r.Ratio), ratioMultiple, speedText(r.Speed), speedMultiple, fmt.Sprintf("%.2f", r.Cores))
	}
	return t.render(0)
}

func multiple(x float64) string { return fmt.Sprintf("%.2fx", x) }

func speedText(speed float64) string {
	if speed < 10 {
		return fmt.Sprintf("%.1f", speed)
	}
	return fmt.Sprintf("%.0f", speed)
}
