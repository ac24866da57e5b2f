//go:build !purego && !noasm && gc

package deflate

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/kpress-go/kpress/internal/codectest"
)

// eachKernel runs f with the assembly, if this CPU has it, and without.
func eachKernel(f func(name string)) {
	if useAssembly {
		f("assembly")
		useAssembly = false
		defer func() { useAssembly = true }()
	}
	f("generic")
}

func TestTokenWritersAgree(t *testing.T) {
	if !useAssembly {
		t.Skip("this CPU runs only the generic writer")
	}
	random := rand.New(rand.NewPCG(1, 2))
	m := new(matcher)
	for seed := range uint64(200) {
		batch := codectest.Mixed(seed, 1+random.IntN(5000))
		tokens, tab := m.tokenize(batch, 0, len(batch), 0, maxHashBits), newTable(skewedCode(random))
		var out [2][]byte
		for i, write := range []func(*bitWriter, *table, []token){writeTokens, writeTokensGeneric} {
			w := newBitWriter(new(outBuffer)[:])
			w.Write(0, uint(seed%8))
			write(&w, tab, tokens)
			w.write(Codeword{1, 1})
			out[i] = w.Buf[:w.Pos+1]
		}
		if !bytes.Equal(out[0], out[1]) {
			t.Fatalf("seed %d: the writers differ", seed)
		}
	}
}
