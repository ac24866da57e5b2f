// Package format holds what the wire formats in its folders have in common.
package format

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// MaxBatchSize is accel.MaxBatchSize, which is documented there.
const MaxBatchSize = 1536 << 20

// ErrCorrupt reports input that is not valid for its format.
var ErrCorrupt = errors.New("kpress: corrupt batch")

// A Name is the name of a format, for its errors.
type Name string

// Corrupt returns an ErrCorrupt that names the format and the cause.
func (n Name) Corrupt(cause string) error { return fmt.Errorf("%w: %s: %s", ErrCorrupt, n, cause) }

// The formats.
const (
	Gzip   Name = "gzip"
	Snappy Name = "snappy"
	LZ4    Name = "lz4"
	Zstd   Name = "zstd"
)

// StartsWith reports whether src starts with magic, or is cut off within it.
func StartsWith(src []byte, magic string) bool {
	n := min(len(src), len(magic))
	return n > 0 && string(src[:n]) == magic[:n]
}

// SkipSkippable returns what follows the skippable frames that start src, which
// lz4 and zstd define alike. It returns false if one is cut off.
func SkipSkippable(src []byte) (rest []byte, ok bool) {
	const magic, headerLen = 0x184d2a50, 8 // the magic number's low four bits are free
	for len(src) >= 4 && binary.LittleEndian.Uint32(src)&^0xf == magic {
		if len(src) < headerLen {
			return nil, false
		}
		end := headerLen + uint64(binary.LittleEndian.Uint32(src[4:]))
		if end > uint64(len(src)) {
			return nil, false
		}
		src = src[end:]
	}
	return src, true
}
