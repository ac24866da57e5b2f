//go:build !(qat && cgo && linux && amd64)

package qat

import (
	"runtime"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/backend"
)

func init() {
	for _, p := range identities() {
		p = backend.Placeholder(p, runtime.GOOS == "linux" && runtime.GOARCH == "amd64")
		if p.Type != accel.Gzip {
			p.NewDecompressor = nil
		}
		accel.Register(p)
	}
}
