//go:build !(isal && cgo && linux && (amd64 || arm64))

package isal

import (
	"runtime"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/backend"
)

func init() {
	supported := runtime.GOOS == "linux" && (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64")
	accel.Register(backend.Placeholder(identity(), supported))
}
