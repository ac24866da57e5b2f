//go:build qat && cgo && linux && amd64

package qat

import (
	"errors"
	"strings"
	"testing"
)

func TestFindThreshold(t *testing.T) {
	for name, c := range map[string]struct {
		perJob, perKiB, output float64 // the device's; the other provider's CPU is 2 a KiB
		size                   int
		reason                 string
	}{
		"nearly free":      {1, 0, 1, 8 << 10, "at 8 KiB it takes 6%"},
		"a cost per job":   {38, 0.2, 1, 48 << 10, "at 48 KiB it takes 50%"},
		"a costly job":     {400, 0.2, 1.06, 512 << 10, "at 512 KiB it takes 49%"},
		"too little saved": {1, 1.5, 1, 0, "at 512 KiB it still takes 75%"},
		"a poor ratio":     {1, 0, 1.07, 0, "writes 7% more"},
	} {
		got, err := findThreshold(compressSizes, func(size int) (comparison, error) {
			kib := float64(size >> 10)
			return comparison{(c.perJob + c.perKiB*kib) / (2 * kib), c.output}, nil
		})
		if err != nil || got.size != c.size || !strings.Contains(got.reason, c.reason) {
			t.Errorf("%s: got %+v and error %v, want %d and %q", name, got, err, c.size, c.reason)
		}
	}
	got, err := findThreshold(compressSizes, func(size int) (comparison, error) {
		return comparison{0.1, 1 + float64(size)/(4<<20)}, nil
	})
	if err != nil || got.size != 0 {
		t.Errorf("with a poor ratio on large batches only: %+v, %v", got, err)
	}
	got, err = findThreshold(compressSizes, func(int) (comparison, error) { return comparison{}, errStuck })
	if !errors.Is(err, errStuck) || got.size != 0 {
		t.Errorf("after an error: %+v, %v", got, err)
	}
}

func TestBadSettings(t *testing.T) {
	for variable, values := range map[string][]string{
		minCompressVariable:   {"0", "-1", "127", "524289", "64KiB", "1e5"},
		minDecompressVariable: {"127", "61441"},
		verifyVariable:        {"always"},
		detectVariable:        {"2"},
	} {
		t.Run(variable, func(t *testing.T) {
			for _, value := range values {
				t.Setenv(variable, value)
				if _, err := readSettings(); err == nil || !strings.Contains(err.Error(), variable+` is "`+value) {
					t.Errorf("%s: error %v", value, err)
				}
			}
		})
	}
}
