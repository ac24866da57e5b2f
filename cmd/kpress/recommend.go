package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/cmd/kpress/internal/savings"
	"github.com/kpress-go/kpress/codec"
)

const (
	// balancedShare is how much of franz-go's best default ratio a balanced setting keeps.
	balancedShare = 0.9
	// worthwhileRatio is the least that repays compressing at all.
	worthwhileRatio = 1.05
	// smallSample is the size below which the data stays in the CPU's cache and
	// branch predictor, and a Codec has little to learn from.
	smallSample = 256 << 10
)

// A recommendation is the settings for one goal.
type recommendation struct {
	Goal   string        `json:"goal"`
	Config []string      `json:"config"`
	Result *bench.Result `json:"result,omitempty"`

	why string
}

// recommend returns the balanced settings, and then those for least CPU and
// for fewest bytes where they differ.
func recommend(r *bench.Report) []recommendation {
	theirs, ours := savings.BestRatios(r)
	if ours < worthwhileRatio {
		why := "nothing measured saves even 5% of the bytes"
		return []recommendation{{Goal: "balanced", Config: []string{"compression.type=none"}, why: why}}
	}

	var recs []recommendation
	for _, goal := range []struct {
		name, why string
		ratio     float64
	}{
		{"balanced", "the fastest that keeps 90% of franz-go's best default ratio", min(balancedShare*theirs, ours)},
		{"least_cpu", "for the least CPU", 0},
		{"fewest_bytes", "for the fewest bytes, to within 2%", 0.98 * ours},
	} {
		best, ok := r.Fastest(max(goal.ratio, worthwhileRatio))
		if ok && !slices.ContainsFunc(recs, func(rec recommendation) bool { return *rec.Result == best }) {
			recs = append(recs, recommendation{goal.name, configLines(best), &best, goal.why})
		}
	}
	return recs
}

func configLines(r bench.Result) []string {
	lines := []string{"compression.type=" + r.Codec.String()}
	if r.Level != 0 {
		lines = append(lines, fmt.Sprintf("compression.%v.level=%d", r.Codec, r.Level))
	}
	if !r.Default {
		lines = append(lines, fmt.Sprintf("compression.%v.service=%s", r.Codec, r.Provider))
	}
	return lines
}

func (rec recommendation) describe(first bool) string {
	text := "Or, " + rec.why
	if first {
		text = "Recommended, as " + rec.why
	}
	r := rec.Result
	if r == nil {
		return text + "."
	}
	text += fmt.Sprintf(": a ratio of %.2f at %s MB/s", r.Ratio, speedText(r.Speed))
	if slices.Contains(buildTags, r.Provider) {
		text += ", in a program built with -tags " + r.Provider
	}
	return text + "."
}

// buildTags are the providers that a tag of the same name builds in.
var buildTags = []string{"isal", "libdeflate", "czstd", "qat"}

// notes returns what the reader should know before trusting the figures.
func notes(in *input, r *bench.Report, types []codec.Type) []string {
	var notes []string
	if _, size := in.totals(); size < smallSample {
		notes = append(notes, fmt.Sprintf("%v is too little data for figures that will hold in production; give 1 MiB or more.", size))
	}
	notes = append(notes, resultNotes("compress", r.Compress)...)
	notes = append(notes, resultNotes("decompress", r.Decompress)...)

	var missing []string
	for _, p := range codec.Providers() {
		// Most hosts have no device, and need no reminder of it.
		if !p.Available && p.CompressPriority < accel.PriorityDevice && slices.Contains(types, p.Type) && !slices.Contains(missing, p.Name) {
			missing = append(missing, p.Name)
		}
	}
	if len(missing) > 0 {
		notes = append(notes, fmt.Sprintf("not measured, as unavailable: %s. Run 'kpress providers' to see why.", strings.Join(missing, ", ")))
	}
	return notes
}

func notesText(notes []string) string {
	var out strings.Builder
	for _, note := range notes {
		fmt.Fprintf(&out, "\n%s\n", strings.Join(wrap("Note: "+note, 80), "\n"))
	}
	return out.String()
}

func resultNotes(verb string, results []bench.Result) []string {
	devices := map[string]bool{}
	for _, p := range codec.Providers() {
		devices[p.Name] = devices[p.Name] || p.CompressPriority >= accel.PriorityDevice
	}
	var notes []string
	for _, r := range results {
		name := fmt.Sprintf("%s (%v)", r.Provider, r.Codec)
		if r.Level != 0 {
			name = fmt.Sprintf("%s (%v level %d)", r.Provider, r.Codec, r.Level)
		}
		if r.PassedOn >= 0.05 {
			if r.Default {
				name = "by default, " + name
			}
			notes = append(notes, fmt.Sprintf("%s left %.0f%% of the bytes for other providers to %s; its figures include their work.", name, 100*r.PassedOn, verb))
		}
		if devices[r.Provider] {
			notes = append(notes, fmt.Sprintf("%s waits for its device: by the wall clock, one goroutine can %s %s MB/s.", name, verb, speedText(r.ElapsedSpeed)))
		}
	}
	return notes
}
