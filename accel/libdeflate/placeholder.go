//go:build !(libdeflate && cgo && linux)

package libdeflate

import (
	"runtime"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/backend"
)

func init() {
	supported := runtime.GOOS == "linux"
	accel.Register(backend.Placeholder(identity(), supported))
}
