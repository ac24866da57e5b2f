package portable

import (
	"bytes"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/gzipframe"
)

type gzipCompressor struct{ level int }

type deflater struct {
	w   *flate.Writer
	out bytes.Buffer
}

var deflaters [flate.BestCompression + 1]sync.Pool

func newGzipCompressor(level int) (accel.Compressor, error) {
	if level == accel.NoLevel {
		level = 1
	}
	return gzipCompressor{level}, nil
}

func (c gzipCompressor) Compress(dst, src []byte) ([]byte, error) {
	d, ok := deflaters[c.level].Get().(*deflater)
	if !ok {
		w, err := flate.NewWriter(nil, c.level)
		if err != nil {
			return dst, err
		}
		d = &deflater{w: w}
	}
	d.out = *bytes.NewBuffer(gzipframe.AppendHeader(dst))
	d.w.Reset(&d.out)
	if _, err := d.w.Write(src); err != nil {
		return dst, err
	}
	if err := d.w.Close(); err != nil {
		return dst, err
	}
	dst, d.out = d.out.Bytes(), bytes.Buffer{}
	deflaters[c.level].Put(d)
	return gzipframe.AppendTrailer(dst, crc32.ChecksumIEEE(src), len(src)), nil
}
