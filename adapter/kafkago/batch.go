package kafkago

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/kernel/inside"
)

var errClosed = errors.New("kafkago: use of a closed reader or writer")

// A batch holds the bytes on either side of the codec.
type batch struct {
	in  bytes.Buffer
	out []byte
}

var batches = sync.Pool{New: func() any { return new(batch) }}

// release pools b, unless that would pin the memory of an unusual batch.
func (b *batch) release() {
	if b != nil && b.in.Cap()+cap(b.out) <= 8<<20 {
		b.in.Reset()
		batches.Put(b)
	}
}

// A batchReader drains its source and checks the whole batch in its first Read.
type batchReader struct {
	codec  *codec.Codec
	src    io.Reader
	batch  *batch // nil before the first Read and once closed
	unread bytes.Reader
	err    error
}

func (r *batchReader) Read(p []byte) (int, error) {
	if r.batch == nil && r.err == nil {
		r.batch = batches.Get().(*batch)
		r.err = r.load()
	}
	if r.err != nil {
		return 0, r.err
	}
	return r.unread.Read(p)
}

func (r *batchReader) load() (err error) {
	b, limit := r.batch, int64(r.codec.MaxDecompressedSize())
	most := limit + limit/4 + 64<<10 // no codec adds a quarter
	switch n, err := b.in.ReadFrom(io.LimitReader(r.src, most+1)); {
	case err != nil:
		return fmt.Errorf("kafkago: reading a batch: %w", err)
	case n > most:
		return fmt.Errorf("%w: more than %d compressed bytes", codec.ErrTooLarge, most)
	}
	b.out, err = r.codec.Decompress(b.out[:0], b.in.Bytes())
	r.unread.Reset(b.out)
	return err
}

func (r *batchReader) Close() error {
	r.batch.release()
	*r = batchReader{err: errClosed}
	return nil
}

// A batchWriter collects a batch, which Close compresses and writes.
type batchWriter struct {
	compress inside.Coder
	dst      io.Writer
	batch    *batch // nil once closed
	err      error
}

func (w *batchWriter) Write(p []byte) (int, error) {
	if w.batch == nil {
		return 0, errClosed
	}
	if len(p) > accel.MaxBatchSize-w.batch.in.Len() {
		w.err = fmt.Errorf("%w: more than %d bytes written", codec.ErrTooLarge, accel.MaxBatchSize)
	}
	if w.err != nil {
		return 0, w.err
	}
	return w.batch.in.Write(p)
}

func (w *batchWriter) Close() error {
	b := w.batch
	w.batch = nil
	defer b.release()
	if b == nil || w.err != nil {
		return w.err
	}
	if b.out, w.err = w.compress(b.out[:0], b.in.Bytes()); w.err == nil {
		_, w.err = w.dst.Write(b.out)
	}
	return w.err
}
