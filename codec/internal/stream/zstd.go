package stream

import (
	"bufio"
	"bytes"
	"io"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdMagic        = "\x28\xb5\x2f\xfd"
	zstdLongestBlock = 128 << 10
	// firstWindow is the window that the format asks every decoder to support.
	firstWindow   = 8 << 20
	largestWindow = 1 << 30
)

type zstdFrames struct {
	in      *bufio.Reader
	decoder *zstd.Decoder
}

func (z *zstdFrames) next(first bool) (io.Reader, error) {
	skipped, err := skipSkippable(z.in)
	if err != nil {
		return nil, err
	}
	// Unlike gzip's and lz4's readers, zstd's refuse a tail.
	atEnd := len(peek(z.in, 1)) == 0
	if err := startFrame(z.in, zstdMagic, first && !skipped || !atEnd); err != nil {
		return nil, err
	}
	var h zstd.Header
	start := peek(z.in, zstd.HeaderMaxSize)
	if err := h.Decode(start); err != nil {
		return nil, err
	}
	frame := &frameReader{in: z.in, left: h.HeaderSize, headerLen: 3, blockLen: func(header []byte) (int, bool) {
		const runLength = 1 // the type of block that holds one byte
		fields := int(header[0]) | int(header[1])<<8 | int(header[2])<<16
		last, size := fields&1 != 0, fields>>3
		if fields>>1&3 == runLength {
			size = 1
		}
		if last && h.HasCheckSum {
			size += 4
		}
		return len(header) + size, last
	}}

	// A frame with no window needs all its content.
	declared, afterWindow := h.WindowSize, len(zstdMagic)+2
	if h.SingleSegment {
		declared, afterWindow = h.FrameContentSize, len(zstdMagic)+1
	}
	if declared <= firstWindow {
		err := z.start(frame, true)
		return z.decoder, err
	}
	const singleSegment = 1 << 5
	w := &wideFrame{
		frames: z, blocks: frame, declared: int64(min(declared, largestWindow)),
		header: slices.Concat([]byte(zstdMagic), []byte{start[len(zstdMagic)] &^ singleSegment, 0}, start[afterWindow:h.HeaderSize]),
	}
	if _, err := io.CopyN(io.Discard, frame, int64(h.HeaderSize)); err != nil {
		return nil, err
	}
	return w, w.restart(firstWindow)
}

// start points the decoder at frame. Without lowMemory it takes twice the window,
// which saves moving a wide one after each MiB.
func (z *zstdFrames) start(frame io.Reader, lowMemory bool) (err error) {
	if z.decoder != nil && lowMemory {
		return z.decoder.Reset(frame)
	}
	// With a concurrency of 1 it starts no goroutine, and needs no Close.
	z.decoder, err = zstd.NewReader(frame, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(lowMemory), zstd.WithDecoderMaxWindow(largestWindow))
	return err
}

// A wideFrame reads a frame that declares a wide window. The decoder would
// allocate all of that at once, but no match can reach before the start of the
// content. So it is told of a narrower window, and whenever the content outgrows
// that, starts again with one four times as wide.
type wideFrame struct {
	frames           *zstdFrames
	header           []byte // with a window descriptor
	blocks           io.Reader
	consumed         bytes.Buffer // of blocks, for the next start
	declared, window int64
	position         int64 // in the content
}

func (w *wideFrame) Read(p []byte) (int, error) {
	if w.window < w.declared {
		// The decoder runs up to a block ahead.
		safe := w.window - zstdLongestBlock - w.position
		if safe == 0 {
			return 0, w.restart(4 * w.window)
		}
		p = p[:min(int64(len(p)), safe)]
	}
	n, err := w.frames.decoder.Read(p)
	w.position += int64(n)
	return n, err
}

func (w *wideFrame) restart(window int64) error {
	const smallestWindowLog = 10
	windowLog := bits.Len64(uint64(min(window, w.declared) - 1))
	w.window = 1 << windowLog
	w.header[len(zstdMagic)+1] = byte(windowLog-smallestWindowLog) << 3

	rest, willGrow := w.blocks, w.window < w.declared
	if willGrow {
		rest = io.TeeReader(rest, &w.consumed)
	}
	frame := io.MultiReader(bytes.NewReader(w.header), bytes.NewReader(w.consumed.Bytes()), rest)
	if err := w.frames.start(frame, willGrow); err != nil {
		return err
	}
	if _, err := io.CopyN(io.Discard, w.frames.decoder, w.position); err != nil {
		return errTruncated
	}
	return nil
}
