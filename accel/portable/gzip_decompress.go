package portable

import (
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/buffer"
	"github.com/kpress-go/kpress/internal/gzipframe"
)

type gzipDecompressor struct{}

func (gzipDecompressor) Decompress(dst, src []byte, limit int) ([]byte, error) {
	f := inflaters.Get().(*inflater)
	dst, err := gzipframe.Decode(dst, src, limit, f)
	f.in.Reset(nil)
	inflaters.Put(f)
	return dst, err
}

type inflater struct {
	in    bytes.Reader
	flate flateReader
}

type flateReader interface {
	flate.Resetter
	io.WriterTo
}

var inflaters = sync.Pool{New: func() any {
	f := new(inflater)
	f.flate = flate.NewReader(&f.in).(flateReader)
	return f
}}

func (f *inflater) Inflate(out *buffer.Output, body []byte) ([]byte, error) {
	f.in.Reset(body)
	if err := f.flate.Reset(&f.in, nil); err != nil {
		return nil, err
	}
	start := len(out.Bytes())
	switch _, err := f.flate.WriteTo(out); {
	case errors.Is(err, accel.ErrTooLarge):
		return nil, err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, gzipframe.ErrTruncated
	case err != nil:
		return nil, gzipframe.Corrupt(err.Error())
	}
	content := out.Bytes()[start:]
	return gzipframe.SkipTrailer(body[len(body)-f.in.Len():], crc32.ChecksumIEEE(content), len(content))
}
