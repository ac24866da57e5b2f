package codec

// Each native backend registers only a placeholder unless its build tag is set.
import (
	_ "github.com/kpress-go/kpress/accel/czstd"
	_ "github.com/kpress-go/kpress/accel/isal"
	_ "github.com/kpress-go/kpress/accel/libdeflate"
	_ "github.com/kpress-go/kpress/accel/portable"
	_ "github.com/kpress-go/kpress/accel/qat"
)
