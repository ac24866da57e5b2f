package portable

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/checksum"
	"github.com/kpress-go/kpress/internal/format/deflate"
	"github.com/kpress-go/kpress/internal/format/gzip"
)

func newGzipCompressor(level int) (accel.Compressor, error) {
	if level == accel.NoLevel {
		return learningGzip{deflate.NewEncoder()}, nil
	}
	return leveledGzip{flateLevels[level]}, nil
}

// learningGzip compresses with tables learned from its earlier batches.
type learningGzip struct{ encoder *deflate.Encoder }

func (c learningGzip) Compress(dst, src []byte) ([]byte, error) {
	return c.encoder.AppendGzip(dst, src), nil
}

// flateLevels gives, for each of Kafka's levels, the lowest of package flate's
// that keeps up with zlib's ratio on text and on binary records of any size.
var flateLevels = [...]int{1: 4, 2: 5, 3: 5, 4: 7, 5: 8, 6: 9, 7: 9, 8: 9, 9: 9}

// Flate's lower levels do not look for matches in the shortest batches.
const (
	shortBatch      = 256
	shortBatchLevel = 8
)

// leveledGzip compresses each batch alone, at one of package flate's levels.
type leveledGzip struct{ level int }

type deflater struct {
	w   *flate.Writer
	out bytes.Buffer
}

var deflaters [flate.BestCompression + 1]sync.Pool

func (c leveledGzip) Compress(dst, src []byte) ([]byte, error) {
	if len(src) < shortBatch {
		c.level = max(c.level, shortBatchLevel)
	}
	d, ok := deflaters[c.level].Get().(*deflater)
	if !ok {
		w, err := flate.NewWriter(nil, c.level)
		if err != nil {
			return dst, err
		}
		d = &deflater{w: w}
	}
	d.out = *bytes.NewBuffer(gzip.AppendHeader(dst))
	d.w.Reset(&d.out)
	if _, err := d.w.Write(src); err != nil {
		return dst, err
	}
	if err := d.w.Close(); err != nil {
		return dst, err
	}
	dst, d.out = d.out.Bytes(), bytes.Buffer{}
	deflaters[c.level].Put(d)
	return gzip.AppendTrailer(dst, checksum.IEEE(src), len(src)), nil
}
