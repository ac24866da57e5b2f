// Package stream decompresses a message piece by piece, so that memory follows
// what has been read. It accepts the framings that the formats' whole-batch
// decoders accept.
package stream

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/format"
)

// NewReader returns a reader of src's content. Its error is io.EOF after a good
// message, src's own error, or else one that wraps [format.ErrCorrupt].
func NewReader(t accel.Type, src io.Reader) io.Reader {
	r := &reader{name: format.Name(t.String()), src: source{Reader: src}}
	in := bufio.NewReaderSize(&r.src, 32<<10)
	switch t {
	case accel.Gzip:
		r.frames = &gzipMembers{in: in}
	case accel.Snappy:
		r.frames = &snappyBlocks{in: in}
	case accel.LZ4:
		r.frames = &lz4Frames{in: in}
	case accel.Zstd:
		r.frames = &zstdFrames{in: in}
	default:
		return src
	}
	return r
}

// frames splits a message into the parts that are decoded one after another.
type frames interface {
	// next returns a reader of the next part's content, or io.EOF.
	next(first bool) (io.Reader, error)
}

type reader struct {
	name    format.Name
	src     source
	frames  frames
	current io.Reader // nil between frames
	started bool
}

func (r *reader) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if r.current == nil {
			r.current, err = r.frames.next(!r.started)
			r.started = true
		} else if n, err = r.current.Read(p); errors.Is(err, io.EOF) {
			r.current, err = nil, nil
		}
	}
	switch {
	case err != nil && r.src.err != nil:
		return n, r.src.err
	case err != nil && !errors.Is(err, io.EOF):
		return n, r.name.Corrupt(err.Error())
	}
	return n, err
}

// A source keeps its reader's failure, which a decoder may report as bad data.
type source struct {
	io.Reader
	err error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.Reader.Read(p)
	if err != io.EOF {
		s.err = err
	}
	return n, err
}

var (
	errTruncated = errors.New("truncated")
	errNoMagic   = errors.New("no magic number")
)

// peek returns the next n bytes, or as many as are left.
func peek(in *bufio.Reader, n int) []byte {
	b, _ := in.Peek(n) // the source keeps its failure
	return b
}

// startFrame reports io.EOF unless a frame comes next. Like Kafka's broker, it
// ignores a tail that is not in the format.
func startFrame(in *bufio.Reader, magic string, first bool) error {
	switch {
	case format.StartsWith(peek(in, len(magic)), magic):
		return nil
	case first:
		return errNoMagic
	}
	return io.EOF
}

// skipSkippable passes over the skippable frames that lz4 and zstd define alike.
func skipSkippable(in *bufio.Reader) (skipped bool, err error) {
	const magic, headerLen = 0x184d2a50, 8 // the magic number's low four bits are free
	for ; ; skipped = true {
		header := peek(in, headerLen)
		if len(header) < 4 || binary.LittleEndian.Uint32(header)&^0xf != magic {
			return skipped, nil
		}
		if len(header) < headerLen {
			return skipped, errTruncated
		}
		if _, err := io.CopyN(io.Discard, in, headerLen+int64(binary.LittleEndian.Uint32(header[4:]))); err != nil {
			return skipped, errTruncated
		}
	}
}

// A frameReader passes on the bytes of one frame. The libraries' decoders would
// read past its end, and may take a cut between blocks for the end.
type frameReader struct {
	in   *bufio.Reader
	left int  // of the current block, or at first of the frame's header
	last bool // the current block ends the frame
	// blockLen returns the whole length of the block that starts with header.
	blockLen  func(header []byte) (n int, last bool)
	headerLen int // of a block
}

func (f *frameReader) Read(p []byte) (int, error) {
	if f.left == 0 {
		if f.last {
			return 0, io.EOF
		}
		header := peek(f.in, f.headerLen)
		if len(header) < f.headerLen {
			return 0, errTruncated
		}
		f.left, f.last = f.blockLen(header)
	}
	n, err := f.in.Read(p[:min(len(p), f.left)])
	f.left -= n
	if err != nil {
		return n, errTruncated
	}
	return n, nil
}
