package codec_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

func chainNames(stats []codec.ProviderStats) string {
	var names []string
	for _, s := range stats {
		names = append(names, s.Name)
	}
	return strings.Join(names, " ")
}

func TestSelection(t *testing.T) {
	fast, mixed, tied, optIn := newFake(t, "fast", 20), newFake(t, "mixed", 10), newFake(t, "tied", 0), newFake(t, "opt-in", -5)
	mixed.DecompressPriority = 30
	tied.NewCompressor = nil
	absent := newFake(t, "absent", 99)
	absent.Probe = func() (string, error) { return "", errors.New("no device; plug one in") }
	offered := []codec.Option{fast.option(), mixed.option(), tied.option(), optIn.option(), absent.option()}

	for _, tt := range []struct {
		name, env            string
		opt                  codec.Option
		compress, decompress string
		logged               string
	}{
		{"by priority", "", nil, "fast mixed go", "mixed fast tied go", ""},
		{"preferred", "", codec.WithProvider(" Opt-In "), "opt-in fast mixed go", "opt-in mixed fast tied go", ""},
		{"required in one direction", "", codec.RequireProvider("tied"), "fast mixed go", "tied mixed fast go", ""},
		{"portable ends the chain", "", codec.WithProvider("go"), "go", "go", ""},
		{"preferred but unavailable", "", codec.WithProvider("absent"), "fast mixed go", "mixed fast tied go", "plug one in"},
		{"preferred but unknown", "", codec.WithProvider("qta"), "fast mixed go", "mixed fast tied go", "no such provider"},
		{"allowed", "", codec.WithAllowedProviders("mixed", "elsewhere"), "mixed go", "mixed go", ""},
		{"none allowed", "", codec.WithAllowedProviders(), "go", "go", ""},
		{"environment", "FAST, tied", nil, "fast go", "fast tied go", ""},
		{"environment and option", "fast,tied", codec.WithAllowedProviders("tied", "mixed"), "go", "tied go", ""},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Setenv("KPRESS_PROVIDERS", tt.env)
			var log logBuffer
			c := mustNew(t, codec.Snappy, append(offered, log.option(), tt.opt)...)
			stats := c.Stats()
			if got := chainNames(stats.Compress); got != tt.compress || c.Provider(codec.Compression) != stats.Compress[0].Name {
				t.Errorf("compression: %q, want %q", got, tt.compress)
			}
			if got := chainNames(stats.Decompress); got != tt.decompress || c.Provider(codec.Decompression) != stats.Decompress[0].Name {
				t.Errorf("decompression: %q, want %q", got, tt.decompress)
			}
			if (log.count("\n") > 0) != (tt.logged != "") || (tt.logged != "" && log.count(tt.logged) != 1) {
				t.Errorf("logged %q, want %q", log.text.String(), tt.logged)
			}
		})
	}
}

func TestNewExplainsBadOptions(t *testing.T) {
	absent := newFake(t, "absent", 1)
	absent.Probe = func() (string, error) { return "", errors.New("no device") }
	liar := newFake(t, "liar", 1)
	liar.setFault(func(dst []byte) ([]byte, error) { return append(dst, 1, 0, 'x'), nil })
	idle := newFake(t, "idle", 1)
	idle.failWith(accel.ErrDeclined)
	panicky := newFake(t, "panicky", 1)
	panicky.Probe = func() (string, error) { panic("oh no") }
	require := func(f *fake) []codec.Option { return []codec.Option{f.option(), codec.RequireProvider(f.Name)} }
	only := func(opt codec.Option) []codec.Option { return []codec.Option{opt} }

	for _, tt := range []struct {
		typ         codec.Type
		opts        []codec.Option
		want        string
		unavailable bool
	}{
		{codec.Gzip, only(codec.WithLevel(0)), "1 to 9, or -1", false},
		{codec.Gzip, only(codec.WithLevel(10)), "1 to 9", false},
		{codec.Gzip, only(codec.WithLevel(accel.NoLevel)), "1 to 9", false},
		{codec.LZ4, only(codec.WithLevel(18)), "1 to 17", false},
		{codec.LZ4, only(codec.WithLevel(-1)), "1 to 17", false},
		{codec.Zstd, only(codec.WithLevel(23)), "-131072 to 22", false},
		{codec.Zstd, only(codec.WithLevel(-131073)), "-131072 to 22", false},
		{codec.Snappy, only(codec.WithLevel(1)), "snappy has no levels", false},
		{codec.None, only(codec.WithLevel(1)), "none has no levels", false},
		{codec.Type(5), nil, "none, gzip, snappy, lz4, zstd", false},
		{codec.Type(-1), nil, "none, gzip, snappy, lz4, zstd", false},
		{codec.Gzip, only(codec.WithMaxDecompressedSize(0)), "must be positive", false},
		{codec.Snappy, only(newFake(t, "go", 1).option()), "reserved", false},
		{codec.Snappy, only(newFake(t, "Bad Name", 1).option()), "a-z", false},
		{codec.Snappy, only(codec.RequireProvider("isal")), "no such provider; available: go, golang-snappy", true},
		{codec.Snappy, only(codec.RequireProvider("")), "no such provider", true},
		{codec.Snappy, require(absent), "no device; available: go, golang-snappy", true},
		{codec.Snappy, require(liar), "failed its self-test", true},
		{codec.Snappy, require(idle), "declined every sample", true},
		{codec.Snappy, require(panicky), "oh no", true},
		{codec.Snappy, []codec.Option{codec.RequireProvider("golang-snappy"), codec.WithAllowedProviders("go")}, "not among the allowed", true},
	} {
		_, err := codec.New(tt.typ, tt.opts...)
		if err == nil || !strings.Contains(err.Error(), tt.want) || errors.Is(err, codec.ErrUnavailable) != tt.unavailable {
			t.Errorf("%s: got %v, want an error with %q", tt.typ, err, tt.want)
		}
	}
}

func TestProbeRunsOnceAndOnlyIfNeeded(t *testing.T) {
	probes := 0
	f := newFake(t, "counted", 1)
	f.Probe = func() (string, error) { probes++; return "", nil }
	offer := f.option()
	mustNew(t, codec.Snappy, offer, codec.WithAllowedProviders("go"))
	mustNew(t, codec.Snappy, offer, codec.WithProvider("go"))
	mustNew(t, codec.LZ4, offer)
	if probes != 0 {
		t.Fatalf("%d probes of a provider that could not be chosen", probes)
	}
	mustNew(t, codec.Snappy, offer)
	mustNew(t, codec.Snappy, offer)
	if probes != 1 {
		t.Fatalf("%d probes, want 1", probes)
	}
}

func TestDeclinedLevelGoesToTheNextProvider(t *testing.T) {
	portable := mustNew(t, codec.LZ4)
	picky := codec.WithExtraProvider(accel.Provider{
		Name: "picky", Type: codec.LZ4, CompressPriority: 1,
		NewCompressor: func(level int) (accel.Compressor, error) {
			if level != 3 {
				return nil, accel.ErrDeclined
			}
			return portable, nil
		},
	})
	for level, want := range map[int]string{3: "picky", 4: "go"} {
		c := mustNew(t, codec.LZ4, picky, codec.RequireProvider("picky"), codec.WithLevel(level), new(logBuffer).option())
		if got := c.Provider(codec.Compression); got != want {
			t.Errorf("level %d went to %s, want %s", level, got, want)
		}
	}
}

func TestLevelsOnlyProviderNeedsALevelOrItsName(t *testing.T) {
	portable := mustNew(t, codec.LZ4)
	thorough := codec.WithExtraProvider(accel.Provider{
		Name: "thorough", Type: codec.LZ4, CompressPriority: 1, LevelsOnly: true,
		NewCompressor: func(int) (accel.Compressor, error) { return portable, nil },
	})
	for i, opt := range []codec.Option{nil, codec.WithLevel(3), codec.WithProvider("thorough")} {
		if got := mustNew(t, codec.LZ4, thorough, opt).Provider(codec.Compression); (got == "thorough") != (i > 0) {
			t.Errorf("option %d chose %s", i, got)
		}
	}
}

func TestSmallBatchesPassByAProviderUnlessItIsNamed(t *testing.T) {
	f := newFake(t, "bulk", 1)
	f.MinDecompressSize = 100
	for want, opt := range map[uint64]codec.Option{1: nil, 2: codec.WithProvider("bulk")} {
		c := mustNew(t, codec.Snappy, f.option(), opt)
		checkRoundTrip(t, c, codectest.Random(1, 90))
		checkRoundTrip(t, c, codectest.Random(1, 100))
		if s := c.Stats(); s.Decompress[0].Batches != want || s.Decompress[0].Fallbacks != 0 || s.Compress[0].Batches != 2 {
			t.Errorf("%+v, want %d batches decompressed by bulk", s, want)
		}
	}
}

func TestProvidersExplainsTheUnavailable(t *testing.T) {
	t.Setenv("KPRESS_PROVIDERS", "go")
	portable := 0
	for _, p := range codec.Providers() {
		if p.Name == "go" && p.Available && p.Compresses && p.Decompresses && p.Reason == "" {
			portable++
		} else if p.Available || !strings.Contains(p.Reason, "KPRESS_PROVIDERS") {
			t.Errorf("%+v: want it left out by the environment", p)
		}
	}
	if portable != len(allTypes) {
		t.Errorf("%d portable providers, want one for each codec", portable)
	}
}

func TestSetScopesOptions(t *testing.T) {
	set, err := codec.NewSet(codec.LZ4,
		codec.WithLevel(17), // invalid for gzip and snappy
		codec.For(codec.Snappy, codec.RequireProvider("golang-snappy")),
		codec.RequireProvider("go"),
		codec.WithMaxDecompressedSize(100),
		codec.For(codec.Zstd, codec.WithMaxDecompressedSize(7)),
	)
	if err != nil {
		t.Fatal(err)
	}
	if set.Producer() != set.Codec(codec.LZ4) || set.Codec(5) != nil || set.Codec(-1) != nil {
		t.Error("wrong Codec for a type")
	}
	if got := set.Codec(codec.Snappy).Provider(codec.Compression); got != "golang-snappy" {
		t.Errorf("snappy uses %s", got)
	}
	if g, z := set.Codec(codec.Gzip).MaxDecompressedSize(), set.Codec(codec.Zstd).MaxDecompressedSize(); g != 100 || z != 7 {
		t.Errorf("limits %d and %d, want 100 and 7", g, z)
	}
	if _, err := codec.NewSet(9); err == nil {
		t.Error("an unknown codec to produce with was accepted")
	}
}

func TestParseType(t *testing.T) {
	for id, name := range []string{"none", "GZIP", " snappy\r\n", "Lz4", "zstd"} {
		if got, err := codec.ParseType(name); int(got) != id || err != nil {
			t.Errorf("ParseType(%q) = %v, %v", name, got, err)
		}
	}
	for _, name := range []string{"", "brotli", "1"} {
		if _, err := codec.ParseType(name); err == nil || !strings.Contains(err.Error(), "gzip, snappy") {
			t.Errorf("ParseType(%q): got %v, want the choices", name, err)
		}
	}
}
