// Package sarama puts kpress behind a fork or a vendored copy of
// github.com/IBM/sarama, without importing it.
//
// sarama has no hook for codecs, but every batch goes through its private
// functions compress and decompress. A few lines in each can call this package
// instead; docs/adopting.md has them. Both functions here are safe for
// concurrent use, and serve the whole process.
package sarama

import (
	"bytes"
	"sync"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
)

// ErrTooLarge reports a batch that decompresses past the limit.
var ErrTooLarge = codec.ErrTooLarge

// defaultLevel is sarama's CompressionLevelDefault.
const defaultLevel = -1000

// withoutLearning stands for no level, with output that depends on the batch alone.
const withoutLearning = defaultLevel - 1

// Compress returns data, compressed, in a new slice. id is a sarama
// CompressionCodec, and level means what Producer.CompressionLevel does.
func Compress(id int8, level int, data []byte) ([]byte, error) {
	t := codec.Type(id)
	c, err := codecFor(settings{t, kafkaLevel(t, level), accel.MaxBatchSize})
	if err != nil {
		return nil, err
	}
	// sarama keeps the result until it is acknowledged, so it gets no spare room.
	scratch := scratches.Get().(*[]byte)
	out, err := c.Compress((*scratch)[:0], data)
	if err != nil {
		return nil, err
	}
	result := bytes.Clone(out)
	if *scratch = out; cap(out) <= largestScratch {
		scratches.Put(scratch)
	}
	return result, nil
}

// Decompress returns data's content in a new slice. limit is sarama's
// MaxDecompressedBatchSize: more content is [ErrTooLarge], and 0 leaves only
// kpress's own limit of 1.5 GiB.
func Decompress(id int8, data []byte, limit int) ([]byte, error) {
	if limit <= 0 {
		limit = accel.MaxBatchSize
	}
	c, err := codecFor(settings{codec.Type(id), defaultLevel, limit})
	if err != nil {
		return nil, err
	}
	return c.Decompress(nil, data)
}

const largestScratch = 4 << 20

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// kafkaLevel returns the level, in Kafka's numbers, of what sarama would write.
func kafkaLevel(t codec.Type, level int) int {
	switch {
	case level == defaultLevel, t == codec.Gzip && level == -1:
		return defaultLevel
	case t == codec.Gzip:
		return max(level, 1) // kpress has nothing below; codec.New refuses more than 9
	case t != codec.Zstd:
		return defaultLevel // sarama ignores a level for snappy and lz4
	}
	// sarama's zstd has five settings, and kpress runs the same ones at these
	// levels. In place of the fastest, its own is faster and compresses as well.
	switch {
	case level < 3:
		return withoutLearning
	case level < 6:
		return 3
	case level < 10:
		return 5
	case level < 18:
		return 11
	default:
		return 19
	}
}

type settings struct {
	typ          codec.Type
	level, limit int
}

// codecs holds a *codec.Codec for each of the few settings that a process uses.
var codecs sync.Map

func codecFor(s settings) (*codec.Codec, error) {
	if c, ok := codecs.Load(s); ok {
		return c.(*codec.Codec), nil
	}
	opts := []codec.Option{codec.WithMaxDecompressedSize(s.limit)}
	switch s.level {
	case defaultLevel:
	case withoutLearning:
		opts = append(opts, codec.WithoutLearning())
	default:
		opts = append(opts, codec.WithLevel(s.level))
	}
	made, err := codec.New(s.typ, opts...)
	if err != nil {
		return nil, err
	}
	c, _ := codecs.LoadOrStore(s, made)
	return c.(*codec.Codec), nil
}
