//go:build isal && cgo && linux && (amd64 || arm64)

package isal

import (
	"errors"
	"fmt"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/deflate"
	"github.com/kpress-go/kpress/internal/gzipframe"
	"github.com/kpress-go/kpress/internal/oneshot"
)

func init() { accel.Register(provider()) }

func provider() accel.Provider {
	p := identity()
	p.Probe = func() (string, error) { return probe(accel.HostCPU()) }
	p.NewCompressor = newCompressor
	p.NewDecompressor = func() (accel.Decompressor, error) { return decompressor{}, nil }
	return p
}

func probe(cpu accel.CPU) (string, error) {
	if cpu.Vector == "" {
		return "", errors.New("this CPU has no SSE4.2 or NEON, without which ISA-L is no faster than Go")
	}
	if err := load(); err != nil {
		return "", err
	}
	return soname + ", " + cpu.Vector, nil
}

// From ownTablesSize up, building tables costs little and they fit better.
const ownTablesSize = 128 << 10

type compressor struct {
	learner *deflate.Learner[tables] // nil if a level is set
}

func newCompressor(level int) (accel.Compressor, error) {
	switch level {
	case accel.NoLevel:
		return compressor{deflate.NewLearner(newTables)}, nil
	case 1:
		return compressor{}, nil
	default:
		return nil, fmt.Errorf("%w: ISA-L does not reach the ratio of gzip level %d", accel.ErrDeclined, level)
	}
}

func (c compressor) Compress(dst, src []byte) ([]byte, error) {
	d, err := deflaters.Get()
	if err != nil {
		return dst, err
	}
	defer deflaters.Put(d)
	t := c.choose(d, src)
	return oneshot.Deflate(dst, src, func(room []byte) (int, error) { return d.deflate(room, src, t) })
}

// choose returns learned tables for src, or nil if it needs its own.
func (c compressor) choose(d *deflater, src []byte) *tables {
	if c.learner == nil || len(src) >= ownTablesSize {
		return nil
	}
	t, study := c.learner.Choose(src)
	if study {
		var h deflate.Histogram
		part := src[max(len(src)-deflate.StudySize, 0)/2:]
		part = part[:min(len(part), deflate.StudySize)]
		d.count(&h, part)
		c.learner.Study(part, &h)
	}
	return t
}

type decompressor struct{}

func (decompressor) Decompress(dst, src []byte, limit int) ([]byte, error) {
	f, err := inflaters.Get()
	if err != nil {
		return dst, err
	}
	defer inflaters.Put(f)
	return gzipframe.Decode(dst, src, limit, f)
}
