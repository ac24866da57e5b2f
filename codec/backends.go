package codec

// Each native backend registers only a placeholder unless its build tag is set.
import (
	_ "github.com/kpress-go/kpress/accel/czstd"      // zstd
	_ "github.com/kpress-go/kpress/accel/isal"       // gzip
	_ "github.com/kpress-go/kpress/accel/libdeflate" // gzip
	_ "github.com/kpress-go/kpress/accel/portable"   // every codec, in Go
	_ "github.com/kpress-go/kpress/accel/qat"        // on Intel QuickAssist devices
)
