// Package qat provides gzip on Intel QuickAssist devices of generation 4 and
// later, through the QATzip library. It needs linux/amd64, cgo and the build
// tag qat, and at run time a device and libqatzip.so.3. Package codec imports it.
//
// It compresses batches of 4 KiB and more when no level is set, and decompresses
// batches that hold 4 to 64 KiB. Other batches go to the next provider, as do
// all of them while the device is busy, failing or stuck.
//
// It has been tested on the real QATzip over a simulated device, but has not yet
// run on hardware.
package qat

import "github.com/kpress-go/kpress/accel"

func identity() accel.Provider {
	return accel.Provider{
		Name:               "qat",
		Type:               accel.Gzip,
		CompressPriority:   accel.PriorityDevice,
		DecompressPriority: accel.PriorityDevice,
	}
}
