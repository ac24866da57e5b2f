package codec_test

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
)

var allTypes = []codec.Type{codec.Gzip, codec.Snappy, codec.LZ4, codec.Zstd}

func mustNew(tb testing.TB, typ codec.Type, opts ...codec.Option) *codec.Codec {
	tb.Helper()
	c, err := codec.New(typ, opts...)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func mustCompress(tb testing.TB, c *codec.Codec, src []byte) []byte {
	tb.Helper()
	packed, err := c.Compress(nil, src)
	if err != nil {
		tb.Fatal(err)
	}
	return packed
}

func checkRoundTrip(tb testing.TB, c *codec.Codec, src []byte) {
	tb.Helper()
	packed, err := c.Compress(nil, src)
	var got []byte
	if err == nil {
		got, err = c.Decompress(nil, packed)
	}
	if err != nil || !bytes.Equal(got, src) {
		tb.Errorf("%d bytes came back as %d, error %v", len(src), len(got), err)
	}
}

// A choice is an available provider of a codec.
type choice struct {
	typ  codec.Type
	name string
}

func choices(types ...codec.Type) []choice {
	var all []choice
	for _, p := range codec.Providers() {
		if p.Available && (len(types) == 0 || slices.Contains(types, p.Type)) {
			all = append(all, choice{p.Type, p.Name})
		}
	}
	return all
}

func (c choice) String() string { return c.typ.String() + "/" + c.name }

func (c choice) codec(tb testing.TB, opts ...codec.Option) *codec.Codec {
	tb.Helper()
	return mustNew(tb, c.typ, append(opts, codec.RequireProvider(c.name))...)
}

func forEachChoice(t *testing.T, test func(*testing.T, choice), types ...codec.Type) {
	for _, c := range choices(types...) {
		t.Run(c.String(), func(t *testing.T) { test(t, c) })
	}
}

// A fake is a snappy provider that works like the portable one until it is
// given a fault.
type fake struct {
	accel.Provider
	real  *codec.Codec
	fault atomic.Pointer[func(dst []byte) ([]byte, error)]
	calls atomic.Int64
}

func newFake(tb testing.TB, name string, priority int) *fake {
	f := &fake{real: mustNew(tb, codec.Snappy)}
	f.Provider = accel.Provider{
		Name: name, Type: codec.Snappy, CompressPriority: priority, DecompressPriority: priority,
		NewCompressor:   func(int) (accel.Compressor, error) { return f, nil },
		NewDecompressor: func() (accel.Decompressor, error) { return f, nil },
	}
	return f
}

func (f *fake) option() codec.Option { return codec.WithExtraProvider(f.Provider) }

func (f *fake) setFault(fault func(dst []byte) ([]byte, error)) { f.fault.Store(&fault) }

func (f *fake) failWith(err error) {
	f.setFault(func(dst []byte) ([]byte, error) { return append(dst, "half a batch"...), err })
}

func (f *fake) do(work func(dst, src []byte) ([]byte, error), dst, src []byte) ([]byte, error) {
	f.calls.Add(1)
	if fault := f.fault.Load(); fault != nil {
		return (*fault)(dst)
	}
	return work(dst, src)
}

func (f *fake) Compress(dst, src []byte) ([]byte, error) { return f.do(f.real.Compress, dst, src) }

func (f *fake) Decompress(dst, src []byte, _ int) ([]byte, error) {
	return f.do(f.real.Decompress, dst, src)
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) count(s string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Count(l.text.String(), s)
}

func (l *logBuffer) option() codec.Option {
	return codec.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}
