// Package gzip reads and writes gzip's framing (RFC 1952) around the
// deflate streams of any provider, by the rules of Kafka's clients.
package gzip

import "encoding/binary"

// Sizes of what AppendHeader and AppendTrailer add.
const (
	HeaderLen  = 10
	TrailerLen = 8
)

const magic = "\x1f\x8b"

// AppendHeader appends the header that Kafka's Java client writes. A batch
// must be a single member: librdkafka silently drops any that follow.
func AppendHeader(dst []byte) []byte {
	return append(dst, magic+"\x08\x00\x00\x00\x00\x00\x00\xff"...)
}

// AppendTrailer appends the trailer for size bytes whose IEEE CRC-32 is crc.
func AppendTrailer(dst []byte, crc uint32, size int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(size)<<32|uint64(crc))
}
