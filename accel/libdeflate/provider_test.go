//go:build libdeflate && cgo && linux

package libdeflate

import (
	"os"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/learntest"
)

func TestOutputDependsOnTheBatchAlone(t *testing.T) {
	if err := load(); err != nil {
		if os.Getenv("KPRESS_REQUIRE_NATIVE") == "1" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	for _, level := range []int{accel.NoLevel, 1, 2, 3, 4, 5, 6, 7, 8, 9} {
		c, err := newCompressor(level)
		if err != nil {
			t.Fatal(err)
		}
		learntest.Forgets(t, c)
	}
}

func TestIsFirstOnlyToDecompressWhereGoHasNoAssembly(t *testing.T) {
	for _, job := range []accel.Job{{Level: accel.NoLevel}, {Level: 1}, {Level: 9}, {Decompress: true, Level: accel.NoLevel}} {
		for _, assembly := range []bool{false, true} {
			s := scope(job, assembly)
			small, large := s.Includes(make([]byte, 500)), s.Includes(make([]byte, 5000))
			if small || large != (job.Decompress && !assembly) || s.Reason == "" {
				t.Errorf("%+v, assembly %t: first is %t and %t, because %q", job, assembly, small, large, s.Reason)
			}
		}
	}
}
