//go:build !(libdeflate && cgo && linux)

package libdeflate

import (
	"runtime"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/native"
)

func init() {
	supported := runtime.GOOS == "linux"
	accel.Register(native.Placeholder(identity(), supported))
}
