//go:build !purego && !noasm && gc

package lz4

import "github.com/pierrec/lz4/v4"

// The library has assembly for arm64.
func compressBlock(block, room []byte) (int, error) { return lz4.CompressBlock(block, room, nil) }
