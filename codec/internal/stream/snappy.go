package stream

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

const (
	xerialMagic     = "\x82SNAPPY\x00"
	xerialHeaderLen = 16
)

var errSnappyBlock = errors.New("invalid block")

// snappyBlocks reads one bare block, or several in snappy-java's framing.
type snappyBlocks struct {
	in     *bufio.Reader
	framed bool
	block  snappyBlock
	// A framed block is read through these, so that it ends where it says.
	limited  io.LimitedReader
	buffered bufio.Reader
}

func (s *snappyBlocks) next(first bool) (io.Reader, error) {
	if s.limited.N > 0 {
		return nil, errTruncated
	}
	for h := peek(s.in, xerialHeaderLen); len(h) == xerialHeaderLen && bytes.HasPrefix(h, []byte(xerialMagic)); h = peek(s.in, xerialHeaderLen) {
		_, _ = s.in.Discard(xerialHeaderLen) // it has been buffered
		s.framed = true
	}
	in := s.in
	switch length := peek(in, 4); {
	case !s.framed && first:
	case !s.framed || len(length) < 4: // Java ignores up to three stray bytes
		return nil, io.EOF
	default:
		s.limited = io.LimitedReader{R: in, N: int64(binary.BigEndian.Uint32(length))}
		_, _ = in.Discard(4)
		s.buffered.Reset(&s.limited)
		in = &s.buffered
	}
	size, err := binary.ReadUvarint(in)
	if err != nil || size > math.MaxInt32 {
		return nil, errSnappyBlock
	}
	s.block = snappyBlock{in: in, size: int(size), content: s.block.content[:0]}
	return &s.block, nil
}

// A snappyBlock keeps all the content that it has decoded, since a copy may
// reach back to the start. The libraries decode only whole blocks.
type snappyBlock struct {
	in      *bufio.Reader
	size    int // as declared
	content []byte
	read    int // of content
	literal int // bytes of the current literal that are still in the input
}

func (b *snappyBlock) Read(p []byte) (int, error) {
	for b.read == len(b.content) {
		if len(b.content) == b.size {
			if len(peek(b.in, 1)) > 0 {
				return 0, errSnappyBlock
			}
			return 0, io.EOF
		}
		const longestTag = 5
		src := peek(b.in, max(longestTag, b.in.Buffered()))
		used, err := b.decode(src)
		if err != nil {
			return 0, err
		}
		if used == 0 {
			return 0, errTruncated
		}
		_, _ = b.in.Discard(used) // it has been buffered
	}
	n := copy(p, b.content[b.read:])
	b.read += n
	return n, nil
}

// decode adds to the content what it can of src, and returns how much it used.
func (b *snappyBlock) decode(src []byte) (used int, err error) {
	for {
		n := min(b.literal, len(src)-used)
		copy(b.extend(n), src[used:])
		b.literal -= n
		used += n

		tagLen, length, offset := snappyElement(src[used:])
		if tagLen == 0 {
			return used, nil
		}
		used += tagLen
		end := len(b.content)
		switch {
		case length > int64(b.size-end), offset == 0, offset > int64(end):
			return used, errSnappyBlock
		case offset < 0:
			b.literal = int(length)
		default:
			// Each round doubles what there is to copy from, if the two overlap.
			for to := b.extend(int(length)); len(to) > 0; {
				to = to[copy(to, b.content[end-int(offset):len(b.content)-len(to)]):]
			}
		}
	}
}

// extend lengthens the content by n bytes, and returns them.
func (b *snappyBlock) extend(n int) []byte {
	end := len(b.content)
	if n > cap(b.content)-end {
		// Doubling copies less than append's growth would, and stops at the declared size.
		b.content = append(make([]byte, 0, end+min(max(n, end), b.size-end)), b.content...)
	}
	b.content = b.content[:end+n]
	return b.content[end:]
}

// snappyElement parses the tag that starts src. The offset is -1 for a literal,
// and tagLen is 0 if src ends too soon.
func snappyElement(src []byte) (tagLen int, length, offset int64) {
	if len(src) == 0 {
		return 0, 0, 0
	}
	const literal, shortCopy, longestInTag = 0, 1, 60
	kind, upper := src[0]&3, int64(src[0]>>2)
	extra := [...]int{max(int(upper)+1-longestInTag, 0), 1, 2, 4}[kind]
	if len(src) <= extra {
		return 0, 0, 0
	}
	var number int64
	for i := extra; i > 0; i-- {
		number = number<<8 | int64(src[i])
	}
	switch {
	case kind == literal && extra == 0:
		return 1, upper + 1, -1
	case kind == literal:
		return 1 + extra, number + 1, -1
	case kind == shortCopy:
		return 2, upper&7 + 4, upper>>3<<8 | number
	}
	return 1 + extra, upper + 1, number
}
