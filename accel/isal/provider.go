//go:build isal && cgo && linux && (amd64 || arm64)

package isal

import (
	"errors"
	"fmt"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/backend"
	"github.com/kpress-go/kpress/internal/format/deflate"
	"github.com/kpress-go/kpress/internal/learn"
)

func init() { accel.Register(provider()) }

func provider() accel.Provider {
	p := identity()
	p.Probe = func() (string, error) { return probe(accel.HostCPU()) }
	p.NewCompressor = newCompressor
	p.NewDecompressor = func() (accel.Decompressor, error) { return backend.NewDecompressor(&inflaters), nil }
	return p
}

func probe(cpu accel.CPU) (string, error) {
	if cpu.Vector == "" {
		return "", errors.New("this CPU has no SSE4.2 or NEON, without which ISA-L is no faster than Go")
	}
	if err := load(); err != nil {
		return "", err
	}
	if err := proveTables(newTables); err != nil {
		return "", fmt.Errorf("%s misreads the tables given to it (%w); install a standard build of ISA-L", soname, err)
	}
	return soname + ", " + cpu.Vector, nil
}

// From ownTablesSize up, building tables costs little and they fit better.
const ownTablesSize = 128 << 10

func newCompressor(level int) (accel.Compressor, error) {
	switch level {
	case accel.NoLevel:
		return learningCompressor{deflate.NewLearner(newTables), deflate.NewEncoder()}, nil
	case 1:
		return plainCompressor{}, nil
	default:
		return nil, fmt.Errorf("%w: ISA-L does not reach the ratio of gzip level %d", accel.ErrDeclined, level)
	}
}

// plainCompressor builds tables for each batch.
type plainCompressor struct{}

func (plainCompressor) Compress(dst, src []byte) ([]byte, error) { return compress(dst, src, nil, nil) }

type learningCompressor struct {
	learner *learn.Learner[deflate.Histogram, tables]
	// ISA-L searches and codes all of an incompressible batch before it stores it.
	// This encoder gives up ten times sooner.
	noise *deflate.Encoder
}

func (c learningCompressor) Compress(dst, src []byte) ([]byte, error) {
	var (
		t      *tables
		sample bool
	)
	if len(src) < ownTablesSize {
		t, sample = c.learner.Choose(src)
	}
	switch {
	case t == nil && learn.LooksLikeNoise(src):
		return c.noise.AppendGzip(dst, src), nil
	case sample:
		return compress(dst, src, t, c.learner)
	default:
		return compress(dst, src, t, nil)
	}
}

// compress uses t if it is not nil, and gives learner a sample of src likewise.
func compress(dst, src []byte, t *tables, learner *learn.Learner[deflate.Histogram, tables]) ([]byte, error) {
	d, err := deflaters.Get()
	if err != nil {
		return dst, err
	}
	defer deflaters.Put(d)
	if learner != nil {
		var h deflate.Histogram
		size := min(len(src), deflate.SampleSize)
		middle := src[(len(src)-size)/2:][:size]
		d.count(&h, middle)
		learner.Learn(middle, &h)
	}
	return backend.Deflate(dst, src, func(room []byte) (int, error) { return d.deflate(room, src, t) })
}
