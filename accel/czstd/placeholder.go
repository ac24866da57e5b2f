//go:build !(czstd && cgo)

package czstd

import (
	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/backend"
)

func init() { accel.Register(backend.Placeholder(identity(), true)) }
