// Package codec compresses and decompresses Kafka record batches with the best
// provider on the host, and writes only bytes that every Kafka client reads.
//
// Pure Go is always built in. The build tags isal, libdeflate, czstd and qat
// each add a native provider, with no import or change of code. A provider is
// used only if it passes a self-test on this host, and only for the jobs at which
// it beats pure Go. Any batch that it declines or fails on goes to the next one,
// with pure Go last.
//
// The environment variable KPRESS_PROVIDERS, a comma-separated list, limits the
// providers of a whole process as [WithAllowedProviders] does for one Codec.
package codec

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/kpress-go/kpress/accel"
)

// A Type is a compression codec, numbered as in a Kafka batch's attributes.
type Type = accel.Type

// Kafka's codecs.
const (
	None   = accel.None
	Gzip   = accel.Gzip
	Snappy = accel.Snappy
	LZ4    = accel.LZ4
	Zstd   = accel.Zstd
)

var (
	// ErrCorrupt reports input that is not valid for its codec.
	ErrCorrupt = accel.ErrCorrupt
	// ErrTooLarge reports a batch that decompresses past the Codec's limit, or
	// input of more than [accel.MaxBatchSize] bytes.
	ErrTooLarge = accel.ErrTooLarge
	// ErrUnavailable reports a required provider that cannot be used.
	ErrUnavailable = errors.New("kpress: provider unavailable")
)

// ParseType returns the Type with the given compression.type name, in any case.
func ParseType(name string) (Type, error) {
	var t Type
	err := t.UnmarshalText([]byte(name))
	return t, err
}

// A Direction is compression or decompression. Each has its own providers.
type Direction int8

// The directions.
const (
	Compression Direction = iota
	Decompression
)

// String returns "compress" or "decompress".
func (d Direction) String() string {
	if d == Compression {
		return "compress"
	}
	return "decompress"
}

// A Codec compresses and decompresses batches of one Type. It is safe for
// concurrent use and needs no closing. A batch's output depends on that batch
// alone: nothing of one shows in another.
type Codec struct {
	typ        Type
	level      int  // accel.NoLevel if none is set
	exact      bool // WithoutLearning was given
	limit      int
	compress   chain
	decompress chain
	rejected   atomic.Uint64
}

// New returns a Codec for t. The first use of a provider in a process probes
// it, which takes some milliseconds.
func New(t Type, opts ...Option) (*Codec, error) {
	return newCodec(t, t, opts)
}

func newCodec(t, primary Type, opts []Option) (*Codec, error) {
	s, err := newSettings(t, primary, opts)
	if err != nil {
		return nil, err
	}
	candidates, err := s.candidates()
	if err != nil {
		return nil, err
	}
	c := &Codec{typ: t, level: s.level, exact: s.noLearning, limit: s.limit}
	if c.compress, err = s.newChain(Compression, candidates); err != nil {
		return nil, err
	}
	if c.decompress, err = s.newChain(Decompression, candidates); err != nil {
		return nil, err
	}
	return c, nil
}

// Type returns the codec that c reads and writes.
func (c *Codec) Type() Type { return c.typ }

// MaxDecompressedSize returns the most bytes that Decompress will append.
func (c *Codec) MaxDecompressedSize() int { return c.limit }

// Provider returns the name of the provider that is asked first in direction
// d. It may take only some sizes; [Codec.Stats] tells which ones did the work.
func (c *Codec) Provider(d Direction) string {
	if d == Compression {
		return c.compress[0].name
	}
	return c.decompress[0].name
}

// Compress appends src, compressed, to dst and returns the result. On error it
// returns dst as it was. It may use all of dst's spare capacity, and does not
// allocate if that is at least len(src) + len(src)/4 + 1024.
func (c *Codec) Compress(dst, src []byte) ([]byte, error) {
	return c.compress.run(dst, src, accel.MaxBatchSize)
}

// Decompress appends the content of src to dst and returns the result. On
// error, which wraps [ErrCorrupt] or [ErrTooLarge], it returns dst as it was.
// It may use all of dst's spare capacity, and does not allocate if the content
// fits there.
func (c *Codec) Decompress(dst, src []byte) ([]byte, error) {
	if len(src) == 0 && c.typ != None {
		c.rejected.Add(1)
		return dst, fmt.Errorf("%w: %s: no data", ErrCorrupt, c.typ)
	}
	out, err := c.decompress.run(dst, src, c.limit)
	if err != nil {
		c.rejected.Add(1)
	}
	return out, err
}

// withoutOverlap returns dst without its spare capacity if src lies there, so that a
// call such as Compress(b[:0], b) cannot overwrite what it has yet to read.
func withoutOverlap(dst, src []byte) []byte {
	spare := uintptr(unsafe.Pointer(unsafe.SliceData(dst))) + uintptr(len(dst))
	start := uintptr(unsafe.Pointer(unsafe.SliceData(src)))
	if start < spare+uintptr(cap(dst)-len(dst)) && spare < start+uintptr(len(src)) {
		return slices.Clip(dst)
	}
	return dst
}
