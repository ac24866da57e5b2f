package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec/internal/stream"
)

var errClosed = errors.New("kpress: use of a closed reader or writer")

// batchBuffers holds a batch on either side of a Codec, for a reader or writer.
type batchBuffers struct {
	in  bytes.Buffer
	out []byte
}

var batchBufferPool = sync.Pool{New: func() any { return new(batchBuffers) }}

// release pools b, unless that would pin the memory of an unusual batch.
func (b *batchBuffers) release() {
	if b != nil && b.in.Cap()+cap(b.out) <= 8<<20 {
		b.in.Reset()
		batchBufferPool.Put(b)
	}
}

// NewWriter returns a writer that collects one message in memory. Close
// compresses it and writes it to w, which it does not close. Close may be
// repeated, and a writer that is never closed leaks nothing.
func (c *Codec) NewWriter(w io.Writer) io.WriteCloser {
	return &writer{codec: c, w: w, buffers: batchBufferPool.Get().(*batchBuffers)}
}

type writer struct {
	codec   *Codec
	w       io.Writer
	buffers *batchBuffers // nil once closed
	err     error
}

func (w *writer) Write(p []byte) (int, error) {
	if w.buffers == nil {
		return 0, errClosed
	}
	if len(p) > accel.MaxBatchSize-w.buffers.in.Len() {
		w.err = fmt.Errorf("%w: more than %d bytes written", ErrTooLarge, accel.MaxBatchSize)
	}
	if w.err != nil {
		return 0, w.err
	}
	return w.buffers.in.Write(p)
}

func (w *writer) Close() error {
	b := w.buffers
	w.buffers = nil
	defer b.release()
	if b == nil || w.err != nil {
		return w.err
	}
	if b.out, w.err = w.codec.Compress(b.out[:0], b.in.Bytes()); w.err == nil {
		_, w.err = w.w.Write(b.out)
	}
	return w.err
}

// wholeSize is the most content that a reader decompresses at once. It covers
// Kafka's default largest batch.
const wholeSize = 1 << 20

// mostCompressed bounds the compressed size of n bytes: no codec adds a quarter.
func mostCompressed(n int) int64 { return int64(n) + int64(n)/4 + 64<<10 }

// NewReader returns a reader of the one message that r holds. Close frees its
// buffers for reuse, and does not close r.
//
// A message of up to 1 MiB of content goes whole to c's providers: the first
// Read drains r, and yields no byte of a bad message. A longer one is
// decompressed as it is read, in pure Go and outside [Codec.Stats], so an error
// may follow some of its content. Memory then follows what has been read: it
// stays within the format's window, except that snappy keeps all of a block.
func (c *Codec) NewReader(r io.Reader) io.ReadCloser {
	return &reader{codec: c, src: boundedReader{r: r, most: mostCompressed(c.limit), of: "input"}}
}

type reader struct {
	codec   *Codec
	src     boundedReader
	buffers *batchBuffers // nil before the first Read and once closed
	whole   bytes.Reader
	content io.Reader // nil before the first Read
	err     error
}

func (r *reader) Read(p []byte) (n int, err error) {
	if r.err != nil {
		return 0, r.err
	}
	if r.content == nil {
		r.content, r.err = r.open()
	}
	if r.err == nil {
		n, r.err = r.content.Read(p)
	}
	if errors.Is(r.err, ErrCorrupt) || errors.Is(r.err, ErrTooLarge) {
		r.codec.rejected.Add(1)
	}
	return n, r.err
}

func (r *reader) open() (io.Reader, error) {
	c, b := r.codec, batchBufferPool.Get().(*batchBuffers)
	r.buffers = b
	limit := min(c.limit, wholeSize)
	n, err := b.in.ReadFrom(io.LimitReader(&r.src, mostCompressed(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("kpress: reading a batch: %w", err)
	}
	if n == 0 && c.typ != None {
		return nil, fmt.Errorf("%w: %s: no data", ErrCorrupt, c.typ)
	}
	if n <= mostCompressed(limit) {
		b.out, err = c.decompress.run(b.out[:0], b.in.Bytes(), limit)
		if limit == c.limit || !errors.Is(err, ErrTooLarge) {
			r.whole.Reset(b.out)
			return &r.whole, err
		}
		// The source has ended, and is not asked again.
		r.src.r = bytes.NewReader(nil)
	}
	content := stream.NewReader(c.typ, io.MultiReader(&b.in, &r.src))
	return &boundedReader{r: content, most: int64(c.limit), of: "content"}, nil
}

func (r *reader) Close() error {
	r.buffers.release()
	*r = reader{err: errClosed}
	return nil
}

// A boundedReader fails with ErrTooLarge if r holds more than most bytes.
type boundedReader struct {
	r          io.Reader
	most, read int64
	of         string // what r holds, for the error
}

func (b *boundedReader) Read(p []byte) (int, error) {
	n, err := b.r.Read(p[:min(int64(len(p)), b.most-b.read+1)])
	if b.read += int64(n); b.read > b.most {
		return max(n-1, 0), fmt.Errorf("%w: more than %d bytes of %s", ErrTooLarge, b.most, b.of)
	}
	return n, err
}
