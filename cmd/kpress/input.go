package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kpress-go/kpress/bench"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/internal/bench/workload"
)

const (
	defaultBatchSize  = 16 << 10 // Kafka's batch.size
	defaultSampleSize = 16 << 20
	generatedSize     = 4 << 20 // unless --sample-size is given
	maxByteSize       = 256 << 20
)

// A byteSize is a flag such as 16384, 16KiB or 1.5m.
type byteSize int

var byteSizePattern = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([km])i?)?b?$`)

func (s *byteSize) Set(text string) error {
	m := byteSizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if m != nil {
		n, err := strconv.ParseFloat(m[1], 64)
		if n *= map[string]float64{"": 1, "k": 1 << 10, "m": 1 << 20}[m[2]]; err == nil && n >= 1 && n <= maxByteSize {
			*s = byteSize(n)
			return nil
		}
	}
	return errors.New("give a size from 1 to 256MiB, such as 16384, 16KiB or 1MiB")
}

func (*byteSize) Type() string { return "SIZE" }

func (s byteSize) String() string {
	rounded := func(unit float64) string { return strconv.FormatFloat(math.Round(float64(s)/unit*10)/10, 'f', -1, 64) }
	switch {
	case s >= 1<<20:
		return rounded(1<<20) + " MiB"
	case s >= 1<<10:
		return rounded(1<<10) + " KiB"
	default:
		return rounded(1) + " B"
	}
}

// inputFlags say which records demo and bench work on, and with which codecs.
type inputFlags struct {
	batchSize, sampleSize byteSize
	codecNames            []string
}

func (f *inputFlags) addFlags(cmd *cobra.Command) {
	f.batchSize, f.sampleSize = defaultBatchSize, defaultSampleSize
	cmd.Flags().Var(&f.batchSize, "batch-size", "most bytes of records in a batch, as batch.size")
	cmd.Flags().Var(&f.sampleSize, "sample-size", "bytes of records to take from each file or topic")
	cmd.Flags().StringSliceVar(&f.codecNames, "codec", nil, "only these `CODECS`, of gzip,zstd,lz4,snappy")
}

func (f *inputFlags) codecs() ([]codec.Type, error) {
	chosen := map[codec.Type]bool{}
	for _, name := range f.codecNames {
		t, err := codec.ParseType(name)
		if err != nil || t == codec.None {
			return nil, usagef("--codec %q: choose from gzip, zstd, lz4, snappy", name)
		}
		chosen[t] = true
	}
	var types []codec.Type
	for _, t := range allCodecs {
		if chosen[t] || len(chosen) == 0 {
			types = append(types, t)
		}
	}
	return types, nil
}

// read returns the lines of each file, where "-" is standard input, or else generated events.
func (f *inputFlags) read(cmd *cobra.Command, paths []string) ([]*workload.Workload, error) {
	if len(paths) == 0 {
		size := generatedSize
		if cmd.Flags().Changed("sample-size") {
			size = int(f.sampleSize)
		}
		return []*workload.Workload{workload.Events(1, size)}, nil
	}
	workloads := make([]*workload.Workload, len(paths))
	for i, path := range paths {
		var err error
		workloads[i], err = interruptibly(cmd.Context(), func() (*workload.Workload, error) {
			if path == "-" {
				return workload.Read("standard input", cmd.InOrStdin(), int(f.sampleSize))
			}
			return workload.ReadFile(path, int(f.sampleSize))
		})
		if err != nil {
			return nil, err
		}
	}
	return workloads, nil
}

// interruptibly abandons read, which may be stuck on a pipe, when ctx ends.
func interruptibly(ctx context.Context, read func() (*workload.Workload, error)) (*workload.Workload, error) {
	var (
		w    *workload.Workload
		done = make(chan error, 1)
	)
	go func() {
		var err error
		w, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return w, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// loadConnectionOnly is load for the commands that choose their own compression.
func (c *connection) loadConnectionOnly(cmd *cobra.Command) (*config.Config, error) {
	cfg, err := c.load(cmd, nil)
	if err == nil && len(cfg.CodecOptions()) > 0 {
		cmd.PrintErrf("kpress: warning: %s ignores the compression.* settings; KPRESS_PROVIDERS limits its providers\n", cmd.Name())
	}
	return cfg, err
}

// An input describes the records that were measured.
type input struct {
	Sources   []source `json:"sources"`
	BatchSize byteSize `json:"batch_size"`

	batches  []bench.Source
	asStored bool // the batches are as long as a topic's own, and BatchSize is their mean
}

type source struct {
	Name      string       `json:"name"`
	Generated bool         `json:"generated"`
	Partial   bool         `json:"partial"`
	Records   int          `json:"records"`
	Bytes     byteSize     `json:"bytes"`
	Batches   int          `json:"batches"`
	Topic     *storedTopic `json:"topic,omitempty"`
}

// A storedTopic describes a topic's batches as they are now.
type storedTopic struct {
	Partitions int        `json:"partitions"`
	Codec      codec.Type `json:"codec"`
	BatchSize  byteSize   `json:"mean_batch_size"`
	Ratio      float64    `json:"ratio"`
}

func newInput(workloads []*workload.Workload, batchSize byteSize) *input {
	in := &input{BatchSize: batchSize}
	for _, w := range workloads {
		in.add(w, w.Batches(int(batchSize)))
	}
	return in
}

func (in *input) add(w *workload.Workload, batches bench.Source) {
	in.batches = append(in.batches, batches)
	in.Sources = append(in.Sources, source{
		Name: w.Name, Generated: w.Generated, Partial: w.Partial,
		Records: len(w.Records), Bytes: byteSize(w.Size()), Batches: len(batches),
	})
}

func (in *input) totals() (records int, size byteSize) {
	for _, s := range in.Sources {
		records += s.Records
		size += s.Bytes
	}
	return records, size
}

// title names the sources in a few words.
func (in *input) title() string {
	switch s := in.Sources[0]; {
	case len(in.Sources) > 1:
		return count(len(in.Sources), "file")
	case s.Topic != nil:
		return "topic " + printable(s.Name)
	default:
		return printable(filepath.Base(s.Name))
	}
}

// header returns the lines that say what was measured and where.
func (in *input) header() string {
	records, size := in.totals()
	data := fmt.Sprintf("%s: %s, %v", in.title(), count(records, "record"), size)
	partial := 0
	for _, s := range in.Sources {
		if s.Partial {
			partial++
		}
	}
	switch s := in.Sources[0]; {
	case s.Generated:
		data += " (or name your own files)"
	case s.Topic != nil:
		data += fmt.Sprintf(", from the end of %s\nStored   compression %v, ratio %.2f, in batches of %v on average",
			count(s.Topic.Partitions, "partition"), s.Topic.Codec, s.Topic.Ratio, s.Topic.BatchSize)
	case partial > 0:
		data += fmt.Sprintf("; --sample-size cut %s short", count(partial, "file"))
	}
	batches := fmt.Sprint("up to ", in.BatchSize)
	if in.asStored {
		batches = "as stored"
	}
	return fmt.Sprintf("Data     %s\nBatches  %s\nHost     %v\n", data, batches, thisHost())
}
