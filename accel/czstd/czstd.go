// Package czstd provides zstd through libzstd, which github.com/DataDog/zstd
// compiles into the program. It needs cgo and the build tag czstd, and nothing
// at run time. Package codec imports it.
//
// It goes first for most set levels, where it is up to four times as fast as pure
// Go. With no level, and to decompress, pure Go is faster on CPUs with AVX2, and
// keeps those jobs unless czstd is asked for by name.
package czstd

import "github.com/kpress-go/kpress/accel"

func identity() accel.Provider {
	return accel.Provider{
		Name:               "czstd",
		Type:               accel.Zstd,
		CompressPriority:   accel.PriorityLibrary,
		DecompressPriority: accel.PriorityLibrary,
	}
}
