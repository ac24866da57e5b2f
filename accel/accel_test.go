package accel

import (
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/cpuid/v2"
)

func TestDescribeCPU(t *testing.T) {
	westmere := []cpuid.FeatureID{cpuid.SSE42, cpuid.CLMUL}
	haswell := append(westmere, cpuid.AVX, cpuid.AVX2)
	for _, tt := range []struct {
		arch     string
		features []cpuid.FeatureID
		want     CPU
	}{
		{"amd64", nil, CPU{Name: "Core 2"}},
		{"amd64", westmere[:1], CPU{"Nehalem", "SSE4.2", false}},
		{"amd64", westmere, CPU{"Westmere", "SSE4.2", true}},
		{"amd64", haswell[:3], CPU{"Sandy Bridge", "AVX", true}},
		{"amd64", haswell, CPU{"Haswell", "AVX2", true}},
		{"amd64", append(haswell, cpuid.AVX512F, cpuid.AVX512CD), CPU{"Knights Landing", "AVX2", true}},
		{"amd64", append(haswell, cpuid.AVX512F, cpuid.AVX512CD, cpuid.AVX512VL, cpuid.AVX512BW, cpuid.AVX512DQ), CPU{"Skylake", "AVX-512", true}},
		{"386", haswell, CPU{Name: "Haswell"}},
		{"arm64", []cpuid.FeatureID{cpuid.ASIMD, cpuid.CRC32}, CPU{"Graviton", "NEON", true}},
	} {
		got := describeCPU(tt.arch, tt.want.Name, func(ids ...cpuid.FeatureID) bool {
			return !slices.ContainsFunc(ids, func(id cpuid.FeatureID) bool { return !slices.Contains(tt.features, id) })
		})
		if got != tt.want {
			t.Errorf("%s: got %+v, want %+v", tt.arch, got, tt.want)
		}
	}
}

func TestRegister(t *testing.T) {
	before := registry.providers
	t.Cleanup(func() { registry.providers = before })
	registry.providers = nil

	probes := 0
	p := Provider{
		Name: "card", Type: Gzip,
		Probe:           func() (string, error) { probes++; return "", nil },
		NewDecompressor: func() (Decompressor, error) { return nil, ErrDeclined },
	}
	Register(p)
	for _, q := range slices.Concat(Registered(Gzip), Registered(Gzip), Registered(Zstd)) {
		if _, err := q.Probe(); err != nil || q.Type != Gzip {
			t.Errorf("%+v: %v", q, err)
		}
	}
	if probes != 1 {
		t.Errorf("%d probes, want 1", probes)
	}

	for want, change := range map[string]func(*Provider){
		"twice":    func(*Provider) {},
		"a-z":      func(p *Provider) { p.Name = "a,b" },
		"not gzip": func(p *Provider) { p.Type = None },
		"neither":  func(p *Provider) { p.NewDecompressor = nil },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if err, ok := recover().(error); !ok || !strings.Contains(err.Error(), want) {
					t.Errorf("panic %v", err)
				}
			}()
			q := p
			change(&q)
			Register(q)
		})
	}
}
