// Package native is what the C backends share: the loader of their libraries,
// and the placeholder that stands for a backend that was not built in.
package native

import (
	"fmt"
	"runtime"

	"github.com/kpress-go/kpress/accel"
)

// Placeholder returns p, a backend's name, type and priorities, as a provider
// that is never available and says how to build the backend in. supported
// tells whether the backend exists for this system at all.
func Placeholder(p accel.Provider, supported bool) accel.Provider {
	reason := func() error {
		switch {
		case !supported:
			return fmt.Errorf("not supported on %s/%s", runtime.GOOS, runtime.GOARCH)
		case !cgoEnabled:
			return fmt.Errorf("not built in; build with CGO_ENABLED=1 and -tags %s", p.Name)
		default:
			return fmt.Errorf("not built in; build with -tags %s", p.Name)
		}
	}
	p.Probe = func() (string, error) { return "", &NotBuiltError{reason()} }
	p.NewCompressor = func(int) (accel.Compressor, error) { return nil, reason() }
	p.NewDecompressor = func() (accel.Decompressor, error) { return nil, reason() }
	return p
}

// A NotBuiltError is the error from a placeholder's Probe.
type NotBuiltError struct{ error }
