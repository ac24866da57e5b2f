package codectest

import (
	"bytes"
	"strings"
	"testing"
	"unsafe"
)

func TestKindsDependOnTheSeedAlone(t *testing.T) {
	for _, kind := range Kinds() {
		data := kind.Bytes(1, 5000)
		if len(data) != 5000 || !bytes.Equal(data, kind.Bytes(1, 5000)) || bytes.Equal(data, kind.Bytes(2, 5000)) {
			t.Errorf("%s: %d bytes, which do not follow the seed", kind.Name, len(data))
		}
	}
}

type kernel = Kernel[[4]int, int]

func copyKernel(calls *[4]int, dst, src []byte) (int, int) {
	calls[0]++
	return copy(dst, src), 7
}

// flawed returns copyKernel followed by flaw.
func flawed(flaw func(state *[4]int, dst, src []byte)) kernel {
	return func(state *[4]int, dst, src []byte) (int, int) {
		defer flaw(state, dst, src)
		return copyKernel(state, dst, src)
	}
}

//go:nocheckptr
func poke(b []byte, i int) { *(*byte)(unsafe.Add(unsafe.Pointer(&b[0]), i)) = 0 }

func TestTwinsCatchEachFlaw(t *testing.T) {
	type flaw struct {
		kernel kernel
		want   string
	}
	flaws := []flaw{
		{flawed(func(_ *[4]int, dst, _ []byte) { dst[3]++ }), "outputs differ at byte 3"},
		{flawed(func(state *[4]int, _, _ []byte) { state[3]++ }), "states differ"},
		{flawed(func(_ *[4]int, _, src []byte) { src[1]++ }), "changed byte 1"},
		{func(_ *[4]int, dst, src []byte) (int, int) { return copy(dst, src), 8 }, "5 bytes and 8"},
	}
	if HasGuardPages {
		flaws = append(flaws,
			flaw{flawed(func(_ *[4]int, dst, _ []byte) { poke(dst, len(dst)) }), "at the end of guarded memory: runtime error"},
			flaw{flawed(func(_ *[4]int, _, src []byte) { poke(src, -1) }), "at the start of guarded memory: runtime error"})
	}
	for _, f := range flaws {
		if _, _, err := NewTwins(t, 16, f.kernel, copyKernel).Run(nil, 5, []byte("batch")); err == nil || !strings.Contains(err.Error(), f.want) {
			t.Errorf("got %v, want %q", err, f.want)
		}
	}

	state := [4]int{2}
	out, result, err := NewTwins(t, 16, copyKernel, copyKernel).Run(&state, 9, []byte("batch"))
	if err != nil || string(out) != "batch" || result != 7 || state[0] != 3 {
		t.Errorf("equal twins gave %q, %d, state %v, error %v", out, result, state, err)
	}
}
