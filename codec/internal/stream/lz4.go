package stream

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/pierrec/lz4/v4"
)

type lz4Frames struct {
	in      *bufio.Reader
	decoder *lz4.Reader
}

func (l *lz4Frames) next(first bool) (io.Reader, error) {
	const (
		magic                              = "\x04\x22\x4d\x18"
		blockSums, contentSize, contentSum = 1 << 4, 1 << 3, 1 << 2
		shortHeaderLen, sumLen             = 7, 4
		longestBlock                       = 4 << 20
	)
	if _, err := skipSkippable(l.in); err != nil {
		return nil, err
	}
	if err := startFrame(l.in, magic, first); err != nil {
		return nil, err
	}
	header := peek(l.in, shortHeaderLen)
	if len(header) < shortHeaderLen {
		return nil, errTruncated
	}
	flags := header[len(magic)]
	ifSet := func(flag byte, n int) int { return n * int(flags&flag/flag) }
	frame := &frameReader{in: l.in, left: shortHeaderLen + ifSet(contentSize, 8), headerLen: 4}
	frame.blockLen = func(header []byte) (int, bool) {
		size := binary.LittleEndian.Uint32(header)
		if size == 0 {
			return len(header) + ifSet(contentSum, sumLen), true
		}
		// The top bit marks a stored block. The decoder refuses an oversized one.
		return len(header) + int(min(size&^(1<<31), longestBlock)) + ifSet(blockSums, sumLen), false
	}
	if l.decoder == nil {
		l.decoder = lz4.NewReader(frame)
	} else {
		l.decoder.Reset(frame)
	}
	return l.decoder, nil
}
