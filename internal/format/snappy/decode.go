package snappy

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
)

// DecodeBlock decodes a bare block to dst, whose length must be the one that
// the block declares. It may write to dst's spare capacity.
//
// Package s2 decodes what the assembly does not: every block on other CPUs, and
// its own extension of snappy, which Go's Kafka clients accept.
func DecodeBlock(dst, block []byte) ([]byte, error) {
	if n, width := binary.Uvarint(block); width > 0 && n == uint64(len(dst)) && decodeElements(dst, block[width:]) {
		return dst, nil
	}
	return s2.Decode(dst, block)
}
