//go:build !(czstd && cgo)

package czstd

import (
	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/native"
)

func init() { accel.Register(native.Placeholder(identity(), true)) }
