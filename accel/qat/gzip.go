//go:build qat && cgo && linux && amd64

package qat

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/kpress-go/kpress/accel"
	gzipframe "github.com/kpress-go/kpress/internal/format/gzip"
)

// A batch that is under way waits this little for an instance, rather than
// waste the chunks that are done.
const (
	busyRetries = 10
	busyPause   = 50 * time.Microsecond
)

// plainHeader starts a member that has no optional fields.
var plainHeader = []byte{0x1f, 0x8b, 8, 0}

var errWrongChunk = errors.New("qat: the device's checksum is not that of the input")

// Compress writes one member, whatever the size of src. QATzip's own gzip has
// one for each chunk, and librdkafka would read only the first.
//
// Chunks go one at a time. If QATzip has several on the device when one fails,
// it forgets the others, and can take their late answers for the next call's.
func (d *device) Compress(dst, src []byte) (_ []byte, err error) {
	if len(src) < max(minBatch, minChunk) {
		return nil, accel.ErrDeclined
	}
	s, err := d.acquire()
	if err != nil {
		return nil, err
	}
	defer func() { d.release(s, err) }()

	start := len(dst)
	dst = gzipframe.AppendHeader(dst)
	var crc uint32
	for done := 0; done < len(src); {
		chunk := nextChunk(src[done:])
		j := job{direction: deflate, in: copy(s.in[:], chunk), last: done+len(chunk) == len(src), crc: crc}
		r, err := d.do(s, j)
		for try := 0; errors.Is(err, errBusy) && done > 0 && try < busyRetries; try++ {
			time.Sleep(busyPause)
			r, err = d.do(s, j)
		}
		if err != nil {
			return nil, err
		}
		// The device verifies its output against its input. This shows that the
		// input was this chunk, and the answer not a late one to another job.
		if crc = crc32.Update(crc, crc32.IEEETable, chunk); crc != r.crc {
			return nil, errWrongChunk
		}
		dst = append(dst, r.out...)
		done += len(chunk)
	}
	dst = gzipframe.AppendTrailer(dst, crc, len(src))
	if err := d.review(dst[start:]); err != nil {
		return nil, err
	}
	return dst, nil
}

// review reads member back in software if the device has failed lately. It may
// have recovered badly, or still be writing for a job that QATzip gave up on.
func (d *device) review(member []byte) error {
	if d.probation.Load() <= 0 {
		return nil
	}
	r, err := gzip.NewReader(bytes.NewReader(member))
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	if err != nil {
		return fmt.Errorf("qat: the device's output does not read back: %w", err)
	}
	d.probation.Add(-1)
	return nil
}

// nextChunk returns a prefix of src that leaves nothing, or at least minChunk.
func nextChunk(src []byte) []byte {
	if len(src) <= maxChunk {
		return src
	}
	return src[:min(maxChunk, len(src)-minChunk)]
}

// Decompress takes a single member that fits one job.
func (d *device) Decompress(dst, src []byte, limit int) (_ []byte, err error) {
	size := gzipframe.SizeHint(src)
	if size < minBatch || size > min(maxChunk, limit) || len(src) > maxDeflated || !bytes.HasPrefix(src, plainHeader) {
		return nil, accel.ErrDeclined
	}
	// QATzip takes these bytes for the start of another member, wherever they are.
	if bytes.Contains(src[1:], plainHeader) {
		return nil, accel.ErrDeclined
	}
	s, err := d.acquire()
	if err != nil {
		return nil, err
	}
	defer func() { d.release(s, err) }()

	r, err := d.do(s, job{direction: inflate, in: copy(s.in[:], src)})
	if err != nil {
		return nil, err
	}
	// QATzip checks only the checksum that the device reports. Check the bytes.
	out := append(dst, r.out...)
	trailer := src[len(src)-gzipframe.TrailerLen:]
	if _, err := gzipframe.SkipTrailer(trailer, crc32.ChecksumIEEE(out[len(dst):]), len(r.out)); err != nil {
		return nil, err
	}
	return out, nil
}
