package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/kpress-go/kpress/accel"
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

// NewWriter returns a writer that collects one batch in memory. Close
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

// NewReader returns a reader of the one batch that r holds. Its first Read
// drains r and checks the whole batch, so it yields no byte of a bad one.
// Close frees its buffers for reuse, and does not close r.
func (c *Codec) NewReader(r io.Reader) io.ReadCloser { return &reader{codec: c, r: r} }

type reader struct {
	codec   *Codec
	r       io.Reader
	buffers *batchBuffers // nil before the first Read and once closed
	unread  []byte
	err     error // to return once unread is empty
}

func (r *reader) Read(p []byte) (int, error) {
	if r.err == nil {
		r.buffers = batchBufferPool.Get().(*batchBuffers)
		if r.unread, r.err = r.load(); r.err == nil {
			r.err = io.EOF
		}
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *reader) load() ([]byte, error) {
	// No codec grows its input by a quarter.
	most := int64(r.codec.limit) + int64(r.codec.limit)/4 + 64<<10
	b := r.buffers
	n, err := b.in.ReadFrom(io.LimitReader(r.r, most+1))
	if err != nil {
		return nil, fmt.Errorf("kpress: reading a batch: %w", err)
	}
	if n > most {
		return nil, fmt.Errorf("%w: more than %d compressed bytes", ErrTooLarge, most)
	}
	b.out, err = r.codec.Decompress(b.out[:0], b.in.Bytes())
	return b.out, err
}

func (r *reader) Close() error {
	r.buffers.release()
	*r = reader{err: errClosed}
	return nil
}
