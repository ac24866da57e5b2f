// Package libdeflate provides gzip through libdeflate, on Linux. It needs cgo,
// the build tag libdeflate and libdeflate's header to build, and opens
// libdeflate.so.0 at run time. Package codec imports it.
//
// It decompresses, and compresses at any level that is set. With no level set it
// compresses only when asked for by name, at level 1.
package libdeflate

import "github.com/kpress-go/kpress/accel"

func identity() accel.Provider {
	return accel.Provider{
		Name:               "libdeflate",
		Type:               accel.Gzip,
		CompressPriority:   accel.PriorityLibrary,
		DecompressPriority: accel.PriorityLibrary,
		LevelsOnly:         true,    // with none set, learned tables are three times as fast
		MinDecompressSize:  1 << 10, // below this, Go is faster
	}
}
