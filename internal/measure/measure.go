// Package measure times codecs side by side.
//
// The contenders take short turns on the same batches, on one thread and by
// that thread's CPU clock, so whatever else the machine does weighs on all of
// them alike.
package measure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
)

// turnSize is the input of one turn: long enough to warm a codec's tables and
// dwarf the reading of the clock, and short next to changes in the load.
const turnSize = 512 << 10

// A Codec writes its result into dst, which is empty and has room.
type Codec interface {
	Compress(dst, src []byte) ([]byte, error)
	Decompress(dst, src []byte) ([]byte, error)
}

// A Contender makes a Codec, once for each file.
type Contender func() (Codec, error)

// A Tally sums the timed calls of one contender in one direction.
type Tally struct {
	Plain, Packed int64         // bytes, uncompressed and compressed
	CPU           time.Duration // Elapsed, where the system has no thread clock
	Elapsed       time.Duration
}

// Speed returns the uncompressed megabytes (10⁶) for each second of CPU time.
func (t Tally) Speed() float64 { return float64(t.Plain) / 1e6 / max(t.CPU, 1).Seconds() }

// Ratio returns the uncompressed size over the compressed size.
func (t Tally) Ratio() float64 { return float64(t.Plain) / float64(max(t.Packed, 1)) }

// A Result is one contender's totals.
type Result struct{ Compress, Decompress Tally }

// A Race measures contenders on the same files. It is for one goroutine.
type Race struct {
	// Results holds each contender's totals over the rounds so far.
	Results []Result

	files   []file
	scratch []byte
	turns   int
}

type file struct {
	plain, packed [][]byte
	reference     Codec
	codecs        []Codec
}

// NewRace prepares a race on files, each a list of batches. Every contender
// decompresses what reference wrote, and reference must read what it writes.
func NewRace(ctx context.Context, files [][][]byte, reference Contender, contenders ...Contender) (*Race, error) {
	r := &Race{Results: make([]Result, len(contenders)), scratch: Scratch(files)}
	for _, batches := range files {
		f := file{plain: batches, codecs: make([]Codec, len(contenders))}
		var err error
		if f.reference, err = reference(); err != nil {
			return nil, err
		}
		if f.packed, err = Pack(ctx, f.reference, batches); err != nil {
			return nil, err
		}
		for i, contender := range contenders {
			if f.codecs[i], err = contender(); err != nil {
				return nil, err
			}
		}
		r.files = append(r.files, f)
	}
	return r, nil
}

// Scratch returns an empty buffer with room for any codec's work on any batch.
func Scratch(files [][][]byte) []byte {
	longest := 0
	for _, batches := range files {
		for _, batch := range batches {
			longest = max(longest, len(batch))
		}
	}
	return make([]byte, 0, longest+longest/2+4096)
}

// Pack returns each batch compressed by c.
func Pack(ctx context.Context, c Codec, batches [][]byte) ([][]byte, error) {
	scratch := Scratch([][][]byte{batches})
	packed := make([][]byte, len(batches))
	for i, batch := range batches {
		out, err := c.Compress(scratch, batch)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		packed[i] = bytes.Clone(out)
	}
	return packed, nil
}

// Verify checks every byte that each contender writes and reads. Call it
// before the first Round, where it also warms the codecs up.
func (r *Race) Verify(ctx context.Context) error {
	packed := make([]byte, 0, cap(r.scratch))
	for _, f := range r.files {
		for who, c := range f.codecs {
			for i, plain := range f.plain {
				if err := ctx.Err(); err != nil {
					return err
				}
				out, err := c.Compress(packed, plain)
				if err == nil {
					err = r.check(f.reference, out, plain)
				}
				if err != nil {
					return fmt.Errorf("contender %d, compressing batch %d: %w", who, i, err)
				}
				if err := r.check(c, f.packed[i], plain); err != nil {
					return fmt.Errorf("contender %d, decompressing batch %d: %w", who, i, err)
				}
			}
		}
	}
	return nil
}

func (r *Race) check(c Codec, packed, want []byte) error {
	got, err := c.Decompress(r.scratch, packed)
	if err == nil && !bytes.Equal(got, want) {
		return errors.New("the bytes came back changed")
	}
	return err
}

// Round times every contender on every batch, once in each direction.
func (r *Race) Round(ctx context.Context) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, f := range r.files {
		for _, compress := range []bool{true, false} {
			if err := r.pass(ctx, f, compress); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Race) pass(ctx context.Context, f file, compress bool) error {
	for from, to := 0, 0; from < len(f.plain); from = to {
		plain := 0
		for ; to < len(f.plain) && plain < turnSize; to++ {
			plain += len(f.plain[to])
		}
		input := f.packed[from:to]
		if compress {
			input = f.plain[from:to]
		}
		r.turns++
		for i := range f.codecs {
			if err := ctx.Err(); err != nil {
				return err
			}
			who := (i + r.turns) % len(f.codecs)
			call, tally := f.codecs[who].Decompress, &r.Results[who].Decompress
			if compress {
				call, tally = f.codecs[who].Compress, &r.Results[who].Compress
			}
			read, written, err := r.turn(call, input, tally)
			if err != nil {
				return fmt.Errorf("contender %d: %w", who, err)
			}
			if compress {
				read, written = written, read
			}
			tally.Packed += int64(read)
			tally.Plain += int64(written)
		}
	}
	return nil
}

// turn adds to tally the time that call takes on input.
func (r *Race) turn(call func(dst, src []byte) ([]byte, error), input [][]byte, tally *Tally) (read, written int, err error) {
	// A client has just built or received its batch, so each turn starts with
	// the input in the cache, whoever went before.
	for _, src := range input {
		read += copy(r.scratch[:cap(r.scratch)], src)
	}
	start := time.Now()
	cpuStart, hasClock := threadTime()
	for _, src := range input {
		out, err := call(r.scratch, src)
		if err != nil {
			return 0, 0, err
		}
		written += len(out)
	}
	cpuEnd, _ := threadTime()
	elapsed := time.Since(start)
	tally.Elapsed += elapsed
	if hasClock {
		tally.CPU += cpuEnd - cpuStart
	} else {
		tally.CPU += elapsed
	}
	return read, written, nil
}
