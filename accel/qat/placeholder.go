//go:build !(qat && cgo && linux && amd64)

package qat

import (
	"runtime"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/backend"
)

func init() {
	accel.Register(backend.Placeholder(identity(), runtime.GOOS == "linux" && runtime.GOARCH == "amd64"))
}
