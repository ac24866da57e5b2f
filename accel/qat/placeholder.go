//go:build !(qat && cgo && linux && amd64)

package qat

import (
	"runtime"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/native"
)

func init() {
	accel.Register(native.Placeholder(identity(), runtime.GOOS == "linux" && runtime.GOARCH == "amd64"))
}
