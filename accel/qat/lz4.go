//go:build qat && cgo && linux && amd64

package qat

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	// lz4Header is what Kafka's Java client writes: independent blocks of up to
	// 64 KiB, and no checksums.
	lz4Header = "\x04\x22\x4d\x18\x60\x40\x82"
	// QATzip makes a frame of each chunk. It has a header with a content size, and
	// a checksum after its end mark.
	chunkHeaderLen, chunkChecksumLen = 15, 4

	lz4MinMatch = 4
	// Decoders may refuse a block whose last match starts or ends nearer to its end.
	lastMatchStart, lastMatchEnd = 12, 5
)

var errWrongBlock = errors.New("qat: the device's output is not independent lz4 blocks of the input")

type lz4Compressor struct{ *client }

// Compress moves the device's blocks into one frame. QATzip's own frames will
// not do: Java refuses their flags, and reads only one.
func (c lz4Compressor) Compress(dst, src []byte) ([]byte, error) {
	start := len(dst)
	err := c.compress(src, func(part []byte, r result) (err error) {
		if len(dst) == start {
			dst = append(dst, lz4Header...)
		}
		dst, err = appendBlocks(dst, part, r.out)
		return err
	}, func() error {
		dst = binary.LittleEndian.AppendUint32(dst, 0)
		return nil
	})
	return dst, err
}

// appendBlocks appends the blocks in frames, QATzip's output for src, if each
// decodes by itself to its share of src.
func appendBlocks(dst, src, frames []byte) ([]byte, error) {
	for chunk := range slices.Chunk(src, chunkSize) {
		if len(frames) < chunkHeaderLen {
			return dst, errWrongBlock
		}
		frames = frames[chunkHeaderLen:]
		for len(chunk) > 0 {
			var n int
			if dst, frames, n = appendBlock(dst, chunk, frames); n == 0 {
				return dst, errWrongBlock
			}
			chunk = chunk[n:]
		}
		if len(frames) < 4+chunkChecksumLen || binary.LittleEndian.Uint32(frames) != 0 {
			return dst, errWrongBlock
		}
		frames = frames[4+chunkChecksumLen:]
	}
	if len(frames) > 0 {
		return dst, errWrongBlock
	}
	return dst, nil
}

// appendBlock moves the first of blocks to dst. It returns how many bytes of src
// that block holds, or 0 if it is not a valid block of a prefix of src.
func appendBlock(dst, src, blocks []byte) (out, rest []byte, n int) {
	block, rest, stored, ok := cutBlock(blocks)
	if !ok || stored && len(block) > len(src) {
		return dst, nil, 0
	}
	if n = len(block); !stored {
		// Check the copy, which the device cannot change afterwards.
		out = append(binary.LittleEndian.AppendUint32(dst, uint32(len(block))), block...)
		if n = decodedLen(out[len(dst)+4:], src); len(block) < n {
			return out, rest, n
		}
		dst = out[:len(dst)]
	}
	// A block that grew may exceed the frame's block size, so store its content.
	return append(binary.LittleEndian.AppendUint32(dst, uint32(n)|storedBlock), src[:n]...), rest, n
}

// decodedLen returns n if every lz4 decoder turns block into src[:n], or else 0.
func decodedLen(block, src []byte) int {
	var at, matchStart, matchEnd int
	for {
		block, at = skipShortTokens(block, src, at)
		t, rest, ok := cutToken(block)
		if !ok || !bytes.HasPrefix(src[at:], t.literals) {
			return 0
		}
		at += len(t.literals)
		if t.last {
			if t.length != 0 || matchEnd > 0 && (at-matchStart < lastMatchStart || at-matchEnd < lastMatchEnd) {
				return 0
			}
			return at
		}
		matchStart, matchEnd = at, at+t.length+lz4MinMatch
		if t.offset == 0 || t.offset > at || matchEnd > len(src) || !bytes.Equal(src[at:matchEnd], src[at-t.offset:matchEnd-t.offset]) {
			return 0
		}
		at, block = matchEnd, rest
	}
}

// skipShortTokens is decodedLen's fast path. From src[at] on, it passes the
// tokens that are right and have few literals. It leaves over 40 bytes of block,
// so a match that it passes is never too near the end.
func skipShortTokens(block, src []byte, at int) ([]byte, int) {
	for len(block) >= shortTokenRoom {
		b := (*[shortTokenRoom]byte)(block)
		literals, offset, length, n := shortToken(b)
		start := at + literals
		length += lz4MinMatch
		if n == 0 || offset == 0 || offset > start || length+32 > len(src)-start {
			break
		}
		diff := differ16((*[16]byte)(b[1:]), (*[16]byte)(src[at:]), literals)
		if length <= 32 {
			match, earlier := (*[32]byte)(src[start:]), (*[32]byte)(src[start-offset:])
			diff |= differ16((*[16]byte)(match[:]), (*[16]byte)(earlier[:]), min(length, 16)) |
				differ16((*[16]byte)(match[16:]), (*[16]byte)(earlier[16:]), max(length-16, 0))
		} else if !bytes.Equal(src[start:start+length], src[start-offset:start-offset+length]) {
			break
		}
		if diff != 0 {
			break
		}
		block, at = block[n:], start+length
	}
	return block, at
}

// prefixMasks[n] keeps the first n bytes of two words.
var prefixMasks = func() (masks [17][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// differ16 returns 0 if the first n bytes of a and b are equal.
func differ16(a, b *[16]byte, n int) uint64 {
	le, mask := binary.LittleEndian, &prefixMasks[n]
	return (le.Uint64(a[:])^le.Uint64(b[:]))&mask[0] | (le.Uint64(a[8:])^le.Uint64(b[8:]))&mask[1]
}
