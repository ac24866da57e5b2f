package codec

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/kpress-go/kpress/accel"
)

var errBadResult = errors.New("provider returned a result of impossible length")

// A chain is the providers of one direction in the order in which they are
// asked. The last is the portable one.
type chain []*link

// A link is one provider's place in a chain. It has a compressor or a
// decompressor.
type link struct {
	name         string
	compressor   accel.Compressor
	decompressor accel.Decompressor
	minSize      int // of the input that it is offered
	health       health
	counters     counters
}

func newLink(p accel.Provider, d Direction, level int, logger *slog.Logger) (l *link, err error) {
	defer recoverAsError(&err)
	l = &link{name: p.Name, health: health{logger: logger}}
	if d == Compression {
		l.compressor, err = p.NewCompressor(level)
	} else {
		l.decompressor, err = p.NewDecompressor()
	}
	return l, err
}

// run passes src down the chain until a provider takes it.
func (c chain) run(dst, src []byte, limit int) ([]byte, error) {
	if len(src) > accel.MaxBatchSize {
		return dst, fmt.Errorf("%w: %d bytes of input, and the most is %d", ErrTooLarge, len(src), accel.MaxBatchSize)
	}
	out, err := c.try(apart(dst, src), src, limit)
	if err != nil {
		return dst, err
	}
	return out, nil
}

func (c chain) try(dst, src []byte, limit int) ([]byte, error) {
	for len(src) < c[0].minSize {
		c = c[1:]
	}
	l, rest := c[0], c[1:]
	if len(rest) == 0 {
		return l.call(dst, src, limit)
	}
	if !l.health.ready() {
		l.counters.fallbacks.Add(1)
		return rest.try(dst, src, limit)
	}
	out, failure := l.call(dst, src, limit)
	if failure == nil {
		l.health.succeeded()
		return out, nil
	}
	l.counters.fallbacks.Add(1)
	if errors.Is(failure, ErrTooLarge) {
		// Only the last word is worth decoding up to the limit again.
		rest = rest[len(rest)-1:]
	}
	out, err := rest.try(dst, src, limit)
	// A provider is at fault only if another one shows that the input was good.
	if err == nil && !errors.Is(failure, accel.ErrDeclined) {
		l.counters.failures.Add(1)
		l.health.failed(failure)
	} else {
		l.health.inconclusive()
	}
	return out, err
}

func (l *link) call(dst, src []byte, limit int) (out []byte, err error) {
	defer recoverAsError(&err)
	if l.compressor != nil {
		out, err = l.compressor.Compress(dst, src)
	} else {
		out, err = l.decompressor.Decompress(dst, src, limit)
	}
	if err != nil {
		return nil, err
	}
	n := len(out) - len(dst)
	if n < 0 || (l.compressor == nil && n > limit) || (l.compressor != nil && n == 0 && len(src) > 0) {
		return nil, errBadResult
	}
	l.counters.addBatch(len(src), n)
	return out, nil
}
