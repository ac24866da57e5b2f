package portable

import (
	"encoding/binary"

	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/internal/buffer"
)

const (
	lz4MaxExpansion = 255
	lz4Window       = 64 << 10
)

type lz4Decompressor struct{}

// Decompress reads every frame of src. Like Kafka's broker, it ignores a tail
// that is not lz4.
func (lz4Decompressor) Decompress(dst, src []byte, limit int) ([]byte, error) {
	out := buffer.New(dst, limit)
	src, err := skipLZ4Skippable(src)
	for first := true; err == nil && (first || startsLZ4Frame(src)); first = false {
		if src, err = decodeLZ4Frame(&out, src); err == nil {
			src, err = skipLZ4Skippable(src)
		}
	}
	return out.Finish(err)
}

func decodeLZ4Frame(out *buffer.Output, src []byte) (rest []byte, err error) {
	h, src, err := cutLZ4Header(src)
	if err != nil {
		return nil, err
	}
	start := len(out.Bytes())
	for {
		if len(src) < 4 {
			return nil, errLZ4Truncated
		}
		header := binary.LittleEndian.Uint32(src)
		src = src[4:]
		if header == 0 {
			break
		}
		if header == lz4Stored && len(src) == 0 && h.flags&lz4ContentSum == 0 {
			break // Java takes an empty stored block for the end mark
		}
		size := int(header &^ lz4Stored)
		if size > h.blockSize {
			return nil, corruptLZ4("oversized block")
		}
		if size > len(src) {
			return nil, errLZ4Truncated
		}
		block := src[:size]
		src = src[size:]
		if h.flags&lz4BlockSums != 0 {
			if src, err = cutLZ4Sum(src, block, "block"); err != nil {
				return nil, err
			}
		}
		switch {
		case header&lz4Stored != 0:
			_, err = out.Write(block)
		case h.flags&lz4Independent != 0:
			err = decodeLZ4Block(out, block, h.blockSize, 0)
		default:
			err = decodeLZ4Block(out, block, h.blockSize, min(len(out.Bytes())-start, lz4Window))
		}
		if err != nil {
			return nil, err
		}
	}
	content := out.Bytes()[start:]
	if h.flags&lz4ContentSize != 0 && h.contentSize != uint64(len(content)) {
		return nil, corruptLZ4("wrong declared size")
	}
	if h.flags&lz4ContentSum != 0 {
		return cutLZ4Sum(src, content, "content")
	}
	return src, nil
}

// decodeLZ4Block adds block's content to out. It may refer to out's last
// history bytes.
func decodeLZ4Block(out *buffer.Output, block []byte, blockSize, history int) error {
	most := min(blockSize, len(block)*lz4MaxExpansion)
	// A block does not declare its size, so first try the room that there is.
	for {
		room, past := out.Room(), out.Bytes()
		room = room[:min(len(room), most)]
		if len(room) > 0 {
			if n, err := lz4.UncompressBlockWithDict(block, room, past[len(past)-history:]); err == nil {
				return out.Advance(n)
			}
		}
		if len(room) == most || len(room) > out.Remaining() {
			break
		}
		out.Grow(most)
	}
	// The library has one error for a bad block and for a full buffer.
	if n := lz4ContentLen(block); n > out.Remaining() && n <= blockSize {
		return out.TooLarge()
	}
	return corruptLZ4("invalid block")
}

// lz4ContentLen adds up the lengths of block's literals and matches.
func lz4ContentLen(block []byte) int {
	total, i := 0, 0
	length := func(nibble byte) int {
		n := int(nibble)
		for more := nibble == 15; more && i < len(block); i++ {
			n += int(block[i])
			more = block[i] == 255
		}
		return n
	}
	for i < len(block) {
		token := block[i]
		i++
		literals := length(token >> 4)
		if literals > len(block)-i {
			break
		}
		total += literals
		if i += literals + 2; i <= len(block) { // past the match's offset
			total += length(token&15) + lz4MinMatch
		}
	}
	return total
}
