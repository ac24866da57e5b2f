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
