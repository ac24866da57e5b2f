package acceltest_test

import (
	"os"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/acceltest"
	"github.com/kpress-go/kpress/codec"
)

func TestBuiltInProviders(t *testing.T) {
	for _, info := range codec.Providers() {
		t.Run(info.Type.String()+"/"+info.Name, func(t *testing.T) {
			if !info.Available {
				// QAT needs a device; its package runs this suite over a simulator.
				if info.BuiltIn && info.Name != "qat" && os.Getenv("KPRESS_REQUIRE_NATIVE") == "1" {
					t.Fatal(info.Reason)
				}
				t.Skip(info.Reason)
			}
			t.Parallel()
			for _, p := range accel.Registered(info.Type) {
				if p.Name == info.Name {
					acceltest.Run(t, p)
				}
			}
		})
	}
}
