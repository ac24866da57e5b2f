//go:build qat && cgo && linux && amd64

package qat_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kpress-go/kpress/accel/qat"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/native"
)

func info(t testing.TB) codec.ProviderInfo {
	t.Helper()
	for _, p := range codec.Providers() {
		if p.Name == "qat" {
			return p
		}
	}
	t.Fatal("qat is not registered")
	return codec.ProviderInfo{}
}

// wantUnavailable checks the reason, and that gzip works all the same.
func wantUnavailable(t *testing.T, reason string) {
	t.Helper()
	if p := info(t); p.Available || !strings.Contains(p.Reason, reason) {
		t.Fatalf("available: %t, reason %q; want one with %q", p.Available, p.Reason, reason)
	}
	if _, err := codec.New(codec.Gzip, codec.RequireProvider("qat")); !errors.Is(err, codec.ErrUnavailable) {
		t.Errorf("requiring qat: %v", err)
	}
	c, err := codec.New(codec.Gzip)
	must(t, err)
	must(t, roundTrip(c, sample(16<<10)))
}

func TestAvailable(t *testing.T) {
	onDevice(t, func() {
		if p := info(t); !p.Available {
			t.Fatalf("no usable QAT device: %s", p.Reason)
		}
		c, err := codec.New(codec.Gzip)
		must(t, err)
		for _, d := range []codec.Direction{codec.Compression, codec.Decompression} {
			if first := c.Provider(d); first != "qat" {
				t.Errorf("%v goes first to %s", d, first)
			}
		}
	})
}

func TestNothingLoadedOrPrintedWithoutDevice(t *testing.T) {
	if !isChild() {
		if stderr := rerun(t); stderr != "" {
			t.Errorf("standard error: %s", stderr)
		}
		return
	}
	qat.SeeNoDevice()
	wantUnavailable(t, "no QAT device")
	maps, err := os.ReadFile("/proc/self/maps")
	must(t, err)
	if bytes.Contains(maps, []byte("/libqat")) {
		t.Error("QATzip was loaded")
	}
}

func TestLibraryMissing(t *testing.T) {
	if !isChild() {
		rerun(t, native.PathVariable+"="+t.TempDir())
		return
	}
	qat.SeeDevice()
	wantUnavailable(t, "install QATzip")
}

// With no device under it, QATzip would work in software and report success.
func TestSoftwareIsNotTakenForDevice(t *testing.T) {
	if groups, _ := filepath.Glob("/dev/vfio/*[0-9]"); len(groups) > 0 {
		t.Skip("this host may have a device")
	}
	if !isChild() {
		simulatorLibrary(t) // shows that QATzip is here
		rerun(t)
		return
	}
	qat.SeeDevice()
	wantUnavailable(t, "qatlib did not start")
}

func TestFaultAtStart(t *testing.T) {
	for name, c := range map[string]struct {
		fault  int64
		reason string
	}{
		"no start":      {noStart, "qatlib did not start"},
		"no instances":  {noInstances, "no compression instance"},
		"no memory":     {noMemory, "raise memlock"},
		"failed job":    {failedJob, "failed its first job"},
		"wrong deflate": {wrongDeflate, "self-test: compressing"},
		"wrong inflate": {wrongInflate, "self-test: decompressing"},
		"hung":          {hung, "did not start within"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(sim *panel) {
				if sim.fault.Store(c.fault); c.fault == hung {
					*qat.StartTimeout = 10 * time.Millisecond
				}
				wantUnavailable(t, c.reason)
			})
		})
	}
}
