package codectest

import (
	"fmt"
	"runtime/debug"
	"testing"
	"unsafe"
)

// An Edge is one end of guarded memory. A slice can touch only one guard page
// at a time, so a test tries both.
type Edge string

// The edges.
const (
	Start Edge = "start"
	End   Edge = "end"
)

// Edges lists both edges.
var Edges = [...]Edge{Start, End}

// Guarded is memory between two pages that fault when touched. It catches the
// stray reads and writes of assembly and C libraries, which sanitizers do not
// see. Where [HasGuardPages] is false it is ordinary memory.
type Guarded []byte

// NewGuarded returns at least size bytes, which last until tb ends.
func NewGuarded(tb testing.TB, size int) Guarded {
	tb.Helper()
	return mapGuarded(tb, max(size, 1))
}

// At returns n bytes, with no spare capacity, that lie against edge.
func (g Guarded) At(edge Edge, n int) []byte {
	if edge == Start {
		return g[:n:n]
	}
	return g[len(g)-n:]
}

// Copy returns a copy of b that lies against edge.
func (g Guarded) Copy(edge Edge, b []byte) []byte { return append(g.At(edge, len(b))[:0], b...) }

// GuardedValue returns a zero T, such as a hash table, that lies against a
// guard page. T must hold no pointers: the collector does not look there.
func GuardedValue[T any](tb testing.TB, edge Edge) *T {
	tb.Helper()
	size := max(int(unsafe.Sizeof(*new(T))), 1)
	return (*T)(unsafe.Pointer(&NewGuarded(tb, size).At(edge, size)[0]))
}

// CatchFault runs f, and returns an error if it panics or if Go or assembly in
// it touches a guard page. A fault in C still ends the process.
func CatchFault(f func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v\n%s", r, debug.Stack())
		}
	}()
	f()
	return nil
}
