package codec

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/kpress-go/kpress/accel"
)

var (
	errBadResult  = errors.New("provider returned a result of impossible length")
	errOutOfScope = fmt.Errorf("%w: it does this job only when asked for by name", accel.ErrDeclined)
	errNoExact    = fmt.Errorf("%w: it has no compressor for WithoutLearning", accel.ErrDeclined)
)

// A chain is the providers of one direction in the order in which they are
// asked. The last is the portable one.
type chain []*link

// A link is one provider's place in a chain. It has a compressor or a
// decompressor.
type link struct {
	name         string
	compressor   accel.Compressor
	decompressor accel.Decompressor
	scope        accel.Scope
	breaker      breaker
	counters     *counters
}

// newLink starts p for direction d. It returns errOutOfScope if p leaves the
// whole job to others.
func (s *settings) newLink(p accel.Provider, d Direction, logger *slog.Logger) (l *link, err error) {
	defer recoverAsError(&err)
	job := s.job(d)
	l = &link{name: p.Name, breaker: breaker{logger: logger}, counters: new(counters)}
	if p.Name != s.first {
		l.scope = p.ScopeOf(job)
	}
	switch {
	case l.scope.OnlyByName:
		err = errOutOfScope
	case job.Decompress && s.skipLZ4Checksum && s.typ == LZ4 && p.NewUncheckedDecompressor != nil:
		l.decompressor, err = p.NewUncheckedDecompressor()
	case job.Decompress:
		l.decompressor, err = p.NewDecompressor()
	case !job.NoLearning:
		l.compressor, err = p.NewCompressor(job.Level)
	case p.NewNonLearningCompressor == nil:
		err = errNoExact
	default:
		l.compressor, err = p.NewNonLearningCompressor()
	}
	return l, err
}

// run passes src down the chain until a provider takes it.
func (c chain) run(dst, src []byte, limit int) ([]byte, error) {
	if len(src) > accel.MaxBatchSize {
		return dst, fmt.Errorf("%w: %d bytes of input, and the most is %d", ErrTooLarge, len(src), accel.MaxBatchSize)
	}
	out, err := c.try(withoutOverlap(dst, src), src, limit)
	if err != nil {
		return dst, err
	}
	return out, nil
}

func (c chain) try(dst, src []byte, limit int) ([]byte, error) {
	for len(c) > 1 && !c[0].takes(src) {
		c = c[1:]
	}
	l, rest := c[0], c[1:]
	if len(rest) == 0 {
		return l.call(dst, src, limit)
	}
	if !l.breaker.allows() {
		l.counters.fallbacks.Add(1)
		return rest.try(dst, src, limit)
	}
	out, failure := l.call(dst, src, limit)
	if failure == nil {
		l.breaker.succeeded()
		return out, nil
	}
	l.counters.fallbacks.Add(1)
	if errors.Is(failure, ErrTooLarge) {
		// Skip to the portable decoder: each attempt may inflate up to the limit.
		rest = rest[len(rest)-1:]
	}
	out, err := rest.try(dst, src, limit)
	// A provider is at fault only if another one shows that the input was good.
	if err == nil && !errors.Is(failure, accel.ErrDeclined) {
		l.counters.failures.Add(1)
		l.breaker.failed(failure)
	} else {
		l.breaker.inconclusive()
	}
	return out, err
}

// takes reports whether src is within the provider's scope.
func (l *link) takes(src []byte) bool {
	defer func() {
		if r := recover(); r != nil {
			l.counters.failures.Add(1)
			l.counters.fallbacks.Add(1)
			l.breaker.failed(fmt.Errorf("provider's filter panicked: %v", r))
		}
	}()
	return l.scope.Includes(src)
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
