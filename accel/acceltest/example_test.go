package acceltest_test

import (
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/acceltest"
)

func ExampleRun() {
	// The body of a test function, here for every snappy provider that is registered.
	_ = func(t *testing.T) {
		for _, p := range accel.Registered(accel.Snappy) {
			t.Run(p.Name, func(t *testing.T) { acceltest.Run(t, p) })
		}
	}
}
