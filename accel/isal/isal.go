// Package isal provides gzip through Intel's ISA-L, on Linux for amd64 and
// arm64. It needs cgo, the build tag isal and ISA-L's headers to build, and opens
// libisal.so.2 at run time. Package codec imports it.
//
// With no level set it compresses with Huffman tables learned from a Codec's
// recent batches. Of the levels it takes only 1: ISA-L falls short of the rest.
package isal

import "github.com/kpress-go/kpress/accel"

func identity() accel.Provider {
	return accel.Provider{
		Name:               "isal",
		Type:               accel.Gzip,
		CompressPriority:   accel.PrioritySIMD,
		DecompressPriority: accel.PriorityLibrary - 1, // libdeflate is faster
		MinDecompressSize:  3 << 10,                   // and below this, so is Go
	}
}
