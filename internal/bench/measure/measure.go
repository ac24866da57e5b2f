// Package measure times codecs side by side.
//
// The contenders take short turns on the same batches, on one thread and by
// that thread's CPU clock, so whatever else the machine does weighs on all of
// them alike. None gains from another's turn: see [Race.Round].
package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"time"
)

// A Codec writes its result into dst, which is empty and has room.
type Codec interface {
	Compress(dst, src []byte) ([]byte, error)
	Decompress(dst, src []byte) ([]byte, error)
}

// A Contender is a codec to measure.
type Contender struct {
	Name string
	New  func() (Codec, error) // called once for each file

	writer *Contender // of what it decompresses, or nil for the race's reference
}

// Reading returns c for a race in which it decompresses what writer wrote.
func (c Contender) Reading(writer Contender) Contender {
	c.Name, c.writer = c.Name+" reading "+writer.Name, &writer
	return c
}

// A Direction says which of a Codec's methods is measured.
type Direction string

// The two directions.
const (
	Compress   Direction = "compress"
	Decompress Direction = "decompress"
)

// A Tally sums one contender's calls.
type Tally struct {
	Plain, Packed int64         // bytes, uncompressed and compressed
	CPU           time.Duration // Elapsed, where the system has no thread clock
	Elapsed       time.Duration
}

// Speed returns the uncompressed megabytes (10⁶) for each second of CPU time.
func (t Tally) Speed() float64 { return float64(t.Plain) / 1e6 / max(t.CPU, 1).Seconds() }

// Ratio returns the uncompressed size over the compressed size.
func (t Tally) Ratio() float64 { return float64(t.Plain) / float64(max(t.Packed, 1)) }

// Add adds other's calls to t.
func (t *Tally) Add(other Tally) {
	t.Plain += other.Plain
	t.Packed += other.Packed
	t.CPU += other.CPU
	t.Elapsed += other.Elapsed
}

// A Race measures contenders in one direction on the same files.
type Race struct {
	// Totals holds each contender's calls in the rounds so far.
	Totals []Tally
	// First holds the sizes, with no times, of each contender's first pass.
	First []Tally

	direction  Direction
	contenders []Contender
	files      []file
	scratch    []byte
	order      *rand.Rand
}

type file struct {
	plain     [][]byte
	reference Codec
	// These have an element for each contender.
	codecs []Codec
	inputs [][][]byte
	turns  [][]turn
}

// NewRace prepares a race on files, each a list of batches, and runs a first
// pass that warms the contenders up and checks every byte. They decompress what
// reference wrote, unless made by [Contender.Reading], or compress for reference to read.
func NewRace(ctx context.Context, d Direction, files [][][]byte, reference Contender, contenders ...Contender) (*Race, error) {
	r := &Race{
		Totals:     make([]Tally, len(contenders)),
		direction:  d,
		contenders: contenders,
		scratch:    scratchFor(files),
		order:      rand.New(rand.NewPCG(1, 1)),
	}
	for _, batches := range files {
		f, err := r.prepare(ctx, batches, reference)
		if err != nil {
			return nil, err
		}
		r.files = append(r.files, f)
	}
	var err error
	if r.First, err = r.verify(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// scratchFor returns an empty buffer with room for any codec's work on any batch.
func scratchFor(files [][][]byte) []byte {
	longest := 0
	for _, batches := range files {
		for _, batch := range batches {
			longest = max(longest, len(batch))
		}
	}
	return make([]byte, 0, longest+longest/2+4096)
}

func (r *Race) prepare(ctx context.Context, batches [][]byte, reference Contender) (f file, err error) {
	f = file{plain: batches}
	if f.reference, err = reference.New(); err != nil {
		return f, fmt.Errorf("%s: %w", reference.Name, err)
	}
	usual := batches
	if r.direction == Decompress {
		if usual, err = r.write(ctx, f.reference, batches); err != nil {
			return f, fmt.Errorf("%s: %w", reference.Name, err)
		}
	}
	for _, c := range r.contenders {
		codec, err := c.New()
		input := usual
		if err == nil && c.writer != nil {
			var writer Codec
			if writer, err = c.writer.New(); err == nil {
				input, err = r.write(ctx, writer, batches)
			}
		}
		if err != nil {
			return f, fmt.Errorf("%s: %w", c.Name, err)
		}
		f.codecs, f.inputs, f.turns = append(f.codecs, codec), append(f.inputs, input), append(f.turns, cutIntoTurns(r.direction, batches, input))
	}
	return f, nil
}

// write returns batches as writer compresses them.
func (r *Race) write(ctx context.Context, writer Codec, batches [][]byte) ([][]byte, error) {
	written := make([][]byte, len(batches))
	for i, batch := range batches {
		packed, err := writer.Compress(r.scratch, batch)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		written[i] = bytes.Clone(packed)
	}
	return written, nil
}

// Verify repeats the checks of the first pass, on codecs whose pooled state has
// by now been reused many times.
func (r *Race) Verify(ctx context.Context) error {
	_, err := r.verify(ctx)
	return err
}

func (r *Race) verify(ctx context.Context) ([]Tally, error) {
	sizes := make([]Tally, len(r.contenders))
	readBack := make([]byte, 0, cap(r.scratch))
	for _, f := range r.files {
		for who, c := range f.codecs {
			call := r.method(c)
			for i, src := range f.inputs[who] {
				if err := ctx.Err(); err != nil {
					return nil, err
				}
				out, err := call(r.scratch, src)
				sizes[who].Add(r.sizes(len(src), len(out)))
				if err == nil && r.direction == Compress {
					out, err = f.reference.Decompress(readBack, out)
				}
				if err == nil && !bytes.Equal(out, f.plain[i]) {
					err = errors.New("the bytes came back changed")
				}
				if err != nil {
					return nil, fmt.Errorf("%s: %s batch %d: %w", r.contenders[who].Name, r.direction, i, err)
				}
			}
		}
	}
	return sizes, nil
}

// Round times every contender once on every batch.
//
// A codec ran a quarter faster straight after another with the same encoder,
// which had left the tables in the cache and the input's branches in the
// predictor. So at any moment the contenders are at different places in the
// file, they go in a new order each time, and each warms up its own state.
func (r *Race) Round(ctx context.Context) error {
	for _, f := range r.files {
		for step := range f.turns[0] { // all are cut alike
			for _, who := range r.order.Perm(len(f.codecs)) {
				if err := ctx.Err(); err != nil {
					return err
				}
				turns := f.turns[who]
				lead := who * len(turns) / len(f.codecs)
				tally, err := r.take(f.codecs[who], turns[(step+lead)%len(turns)])
				if err != nil {
					return fmt.Errorf("%s: %w", r.contenders[who].Name, err)
				}
				r.Totals[who].Add(tally)
			}
		}
	}
	return nil
}

func (r *Race) take(c Codec, t turn) (Tally, error) {
	// A client has just built or received its batch, so the input is in the cache.
	for _, src := range t.timed {
		copy(r.scratch[:cap(r.scratch)], src)
	}
	if _, err := r.time(c, r.scratch, t.warmUp); err != nil {
		return Tally{}, err
	}
	return r.time(c, r.scratch, t.timed)
}

// Solo returns a function that runs one contender alone over every batch, and
// allocates nothing itself. Such functions may run at the same time if the
// contender's Codec allows it; they share one for each file.
func (r *Race) Solo(who int) func() (Tally, error) {
	scratch := make([]byte, 0, cap(r.scratch))
	return func() (total Tally, err error) {
		for _, f := range r.files {
			tally, err := r.time(f.codecs[who], scratch, f.inputs[who])
			if err != nil {
				return total, err
			}
			total.Add(tally)
		}
		return total, nil
	}
}

// Codecs returns a contender's Codec for each file.
func (r *Race) Codecs(who int) []Codec {
	codecs := make([]Codec, len(r.files))
	for i, f := range r.files {
		codecs[i] = f.codecs[who]
	}
	return codecs
}

func (r *Race) time(c Codec, scratch []byte, input [][]byte) (Tally, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var read, written int
	call := r.method(c)

	start := time.Now()
	cpuStart, hasClock := threadTime()
	for _, src := range input {
		out, err := call(scratch, src)
		if err != nil {
			return Tally{}, err
		}
		read += len(src)
		written += len(out)
	}
	cpuEnd, _ := threadTime()
	elapsed := time.Since(start)

	t := r.sizes(read, written)
	t.CPU, t.Elapsed = cpuEnd-cpuStart, elapsed
	if !hasClock {
		t.CPU = elapsed
	}
	return t, nil
}

func (r *Race) method(c Codec) func(dst, src []byte) ([]byte, error) {
	if r.direction == Compress {
		return c.Compress
	}
	return c.Decompress
}

func (r *Race) sizes(read, written int) Tally {
	if r.direction == Compress {
		return Tally{Plain: int64(read), Packed: int64(written)}
	}
	return Tally{Plain: int64(written), Packed: int64(read)}
}
