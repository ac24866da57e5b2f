// Package checksum computes gzip's CRC-32.
//
// At the speeds of this module the checksum is a tenth of the work. Package
// hash/crc32 multiplies 128 bits at a time unless it has AVX-512; many CPUs
// without that can multiply 256.
package checksum

import "hash/crc32"

// foldSize is the step of fold, and the size of what it leaves.
const foldSize = 128

// IEEE returns the same as [crc32.ChecksumIEEE].
func IEEE(data []byte) uint32 {
	if !canFold || len(data) < 16*foldSize {
		return crc32.ChecksumIEEE(data)
	}
	whole := len(data) &^ (foldSize - 1)
	return crc32.Update(foldedCRC(data[:whole]), crc32.IEEETable, data[whole:])
}
