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

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/cmd/kpress/internal/chart"
	"github.com/kpress-go/kpress/cmd/kpress/internal/sample"
	"github.com/kpress-go/kpress/cmd/kpress/internal/savings"
	"github.com/kpress-go/kpress/codec"
)

type benchFlags struct {
	inputFlags
	conn     connection
	topics   []string
	topic    string // the last of them
	full     bool
	duration time.Duration
	svg      string
	asJSON   bool
}

// A benchReport is bench's output, and its JSON form.
type benchReport struct {
	Host host `json:"host"`
	*input
	*bench.Report
	Recommendations []recommendation  `json:"recommendations"`
	Savings         *savings.Estimate `json:"savings,omitempty"`
	Notes           []string          `json:"notes,omitempty"`

	rate sample.Rate // of the topic
}

func newBenchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench [FILE...]",
		Short: "Measure every codec on your records, and recommend settings",
		Long: `Measure each codec, provider and useful level beside franz-go's own codecs, and
recommend settings.

The records are the lines of the files ("-" is standard input), or the latest in
--topic, or else generated events.

For a topic it says what you would save at the topic's own rate, and keeps the
table for --full. It joins no group and commits nothing. The batches are as long
as the topic's own, unless --batch-size is given.`,
		Example: `  kpress bench events.jsonl
  kpress bench --codec gzip --batch-size 1KiB --svg chart.svg app.log
  kpress bench --config client.properties --topic orders`,
		RunE: f.run,
	}
	f.addFlags(cmd)
	f.conn.addFlags(cmd)
	cmd.Flags().StringArrayVarP(&f.topics, "topic", "t", nil, "take the latest records of `TOPIC`")
	cmd.Flags().BoolVar(&f.full, "full", false, "with --topic, also print every provider and level")
	addDurationFlag(cmd, &f.duration, 5*time.Second)
	cmd.Flags().StringVar(&f.svg, "svg", "", "also draw speed against ratio in `FILE`")
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

func (f *benchFlags) run(cmd *cobra.Command, paths []string) error {
	f.topic = lastTopic(cmd, f.topics)
	types, err := f.codecs()
	if err := errors.Join(err, f.validate(cmd, paths)); err != nil {
		return err
	}
	status := newProgress(cmd.ErrOrStderr())
	defer status.clear()
	var report benchReport
	if f.topic != "" {
		report, err = f.measureTopic(cmd, types, status)
	} else {
		report, err = f.measureFiles(cmd, paths, types, status)
	}
	if err != nil {
		return err
	}
	status.clear()

	switch out := cmd.OutOrStdout(); {
	case f.asJSON:
		err = writeJSON(out, report)
	case report.Savings != nil:
		_, err = fmt.Fprint(out, report.savingsText(f.full))
	default:
		_, err = fmt.Fprint(out, report.text())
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

func (f *benchFlags) measureFiles(cmd *cobra.Command, paths []string, types []codec.Type, status *progress) (benchReport, error) {
	workloads, err := f.read(cmd, paths)
	if err != nil {
		return benchReport{}, err
	}
	in := newInput(workloads, f.batchSize)
	measured, err := f.measure(cmd, in, types, status)
	if err != nil {
		return benchReport{}, err
	}
	return benchReport{Host: thisHost(), input: in, Report: measured, Recommendations: recommend(measured), Notes: notes(in, measured, types)}, nil
}

func (f *benchFlags) measure(cmd *cobra.Command, in *input, types []codec.Type, status *progress) (*bench.Report, error) {
	return bench.Run(cmd.Context(), in.batches, bench.WithTypes(types...), bench.WithDuration(f.duration), showMeasuring(status))
}

func (r benchReport) writeChart(path string) error {
	var svg bytes.Buffer
	title := fmt.Sprintf("Speed and ratio on %s, in batches of %v", r.title(), r.BatchSize)
	if err := chart.SVG(&svg, title, r.Compress); err != nil {
		return err
	}
	return os.WriteFile(path, svg.Bytes(), 0o666)
}

func (r benchReport) tables() string {
	return fmt.Sprintf("\nCompression\n\n%s\nDecompression of franz-go's batches\n\n%s", resultTable(r.Compress, true), resultTable(r.Decompress, false)) +
		"\nMB/s is for one core's CPU time. CORES is the cores needed for 100 MB/s.\n" +
		"Each x is a multiple of franz-go's default. * is what kpress picks at that level.\n"
}

func (r benchReport) text() string {
	var out strings.Builder
	out.WriteString(r.header() + r.tables() + notesText(r.Notes))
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
