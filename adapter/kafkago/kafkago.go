// Package kafkago puts kpress behind github.com/segmentio/kafka-go, without
// importing it.
//
// kafka-go takes its codecs from one table, compress.Codecs. Fill it when the
// program starts:
//
//	err := kafkago.Install(compress.Codecs[:], set)
//
// Every Writer, Reader, Conn and Client then uses kpress. A Writer's
// Compression field still chooses which codec it writes. With no level set, zstd runs
// at level 3, to write no more than kafka-go's own.
//
// A Reader that meets a corrupt batch, or one past the limit of
// [codec.WithMaxDecompressedSize], tells only its ErrorLogger and tries again.
package kafkago

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/kernel/inside"
)

// A Codec has the methods of kafka-go's compress.Codec.
type Codec interface {
	Code() int8
	Name() string
	NewReader(r io.Reader) io.ReadCloser
	NewWriter(w io.Writer) io.WriteCloser
}

// kafka-go's window is wider than franz-go's, so on large batches kpress's default would write more.
const wideZstdLevel = 3

// New returns c as an entry for kafka-go's table, for a program that replaces
// only some of them. See [Install] for when to do that safely.
func New(c *codec.Codec) Codec {
	if c.Type() == codec.Zstd {
		return entry{c, inside.CompressAt(c, wideZstdLevel)}
	}
	return entry{c, c.Compress}
}

type entry struct {
	*codec.Codec
	compress inside.Coder
}

func (e entry) Code() int8   { return int8(e.Type()) }
func (e entry) Name() string { return e.Type().String() }

// NewReader takes a batch of any size whole, where the codec's own reader would
// stream a large one. kafka-go needs r drained, and may stop at the last record
// and so miss an error that follows it.
func (e entry) NewReader(r io.Reader) io.ReadCloser { return &batchReader{codec: e.Codec, src: r} }

// NewWriter takes a batch whole, where the codec's own writer would stream a
// large one, and add a checksum to what Kafka already guards.
func (e entry) NewWriter(w io.Writer) io.WriteCloser {
	return &batchWriter{compress: e.compress, dst: w, batch: batches.Get().(*batch)}
}

// Install replaces gzip, snappy, lz4 and zstd in table, which should be
// kafka-go's compress.Codecs[:], with set's codecs. On error it changes nothing.
//
// The table serves the whole process and has no lock, so call Install before
// any goroutine uses kafka-go.
func Install[E Codec](table []E, set *codec.Set) error {
	if set == nil {
		return errors.New("kafkago: the codec set is nil")
	}
	if len(table) <= int(codec.Zstd) {
		return fmt.Errorf("kafkago: a table of %d codecs is too short; pass compress.Codecs[:]", len(table))
	}
	for t := codec.Gzip; t <= codec.Zstd; t++ {
		e, ok := New(set.Codec(t)).(E)
		if !ok {
			return fmt.Errorf("kafkago: a table of %v cannot hold a kpress codec; pass compress.Codecs[:]", reflect.TypeFor[E]())
		}
		table[t] = e
	}
	return nil
}
