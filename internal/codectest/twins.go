package codectest

import (
	"bytes"
	"fmt"
	"testing"
	"unsafe"
)

// A Kernel reads src, may change state, and writes to the start of dst. It
// returns the length of its output and whatever else it reports, such as how
// far it read. What it leaves in dst past that length is ignored.
//
// S must hold no pointers. Use struct{} for an S or R that is not needed.
type Kernel[S any, R comparable] func(state *S, dst, src []byte) (n int, result R)

// Twins runs an assembly routine and its twin in plain Go, with source,
// destination and state against guard pages. It is not for concurrent use.
type Twins[S any, R comparable] struct {
	assembly, plain Kernel[S, R]
	src, dst        Guarded
	states          map[Edge]*S
}

// NewTwins returns Twins for sources and destinations of up to maxSize bytes.
func NewTwins[S any, R comparable](tb testing.TB, maxSize int, assembly, plain Kernel[S, R]) *Twins[S, R] {
	tb.Helper()
	return &Twins[S, R]{
		assembly: assembly, plain: plain,
		src: NewGuarded(tb, maxSize), dst: NewGuarded(tb, maxSize),
		states: map[Edge]*S{Start: GuardedValue[S](tb, Start), End: GuardedValue[S](tb, End)},
	}
}

// Run gives both twins src, room bytes to write to, and a copy of *state (zero
// if state is nil). It returns an error unless they stay within those, leave src
// alone, and agree on output, result and final state. Otherwise it returns the
// output and result, and stores the final state in *state.
func (tw *Twins[S, R]) Run(state *S, room int, src []byte) (out []byte, result R, err error) {
	if state == nil {
		state = new(S)
	}
	want, out := *state, make([]byte, room)
	n, result := tw.plain(&want, out, bytes.Clone(src))
	out = out[:n]

	for i, edge := range Edges {
		// Each run finds other stale bytes in dst, so none can show in the output.
		in, dst, got := tw.src.Copy(edge, src), tw.dst.At(edge, room), tw.states[edge]
		fill(dst, byte(0x55<<i))
		*got = *state
		var gotResult R
		err = CatchFault(func() { n, gotResult = tw.assembly(got, dst, in) })
		switch {
		case err != nil:
		case n != len(out) || gotResult != result:
			err = fmt.Errorf("assembly gave %d bytes and %+v, Go %d bytes and %+v", n, gotResult, len(out), result)
		case !bytes.Equal(dst[:n], out):
			err = fmt.Errorf("the outputs differ at byte %d of %d", firstDifference(dst, out), n)
		case !bytes.Equal(bytesOf(got), bytesOf(&want)):
			err = fmt.Errorf("the states differ at byte %d", firstDifference(bytesOf(got), bytesOf(&want)))
		case !bytes.Equal(in, src):
			err = fmt.Errorf("assembly changed byte %d of the source", firstDifference(in, src))
		}
		if err != nil {
			return nil, result, fmt.Errorf("%d bytes with room for %d, at the %s of guarded memory: %w", len(src), room, edge, err)
		}
	}
	*state = want
	return out, result, nil
}

func fill(b []byte, c byte) {
	if len(b) == 0 {
		return
	}
	b[0] = c
	for n := 1; n < len(b); n *= 2 {
		copy(b[n:], b[:n])
	}
}

func bytesOf[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func firstDifference(a, b []byte) int {
	i := 0
	for i < min(len(a), len(b)) && a[i] == b[i] {
		i++
	}
	return i
}
