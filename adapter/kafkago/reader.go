package kafkago

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/kpress-go/kpress/codec"
)

var errClosed = errors.New("kafkago: use of a closed reader")

// A batch holds the bytes on either side of the codec.
type batch struct {
	compressed bytes.Buffer
	content    []byte
}

var batches = sync.Pool{New: func() any { return new(batch) }}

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
	switch n, err := b.compressed.ReadFrom(io.LimitReader(r.src, most+1)); {
	case err != nil:
		return fmt.Errorf("kafkago: reading a batch: %w", err)
	case n > most:
		return fmt.Errorf("%w: more than %d compressed bytes", codec.ErrTooLarge, most)
	}
	b.content, err = r.codec.Decompress(b.content[:0], b.compressed.Bytes())
	r.unread.Reset(b.content)
	return err
}

func (r *batchReader) Close() error {
	// An unusually large batch would pin its memory in the pool.
	if b := r.batch; b != nil && b.compressed.Cap()+cap(b.content) <= 8<<20 {
		b.compressed.Reset()
		batches.Put(b)
	}
	*r = batchReader{err: errClosed}
	return nil
}
