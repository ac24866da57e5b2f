package franz

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
)

// NewClient is [kgo.NewClient] with kpress's codecs. It keeps what opts say of
// compression: the codec and level of kgo.ProducerBatchCompression (snappy by
// default), kgo.MaxDecompressBatchBytes and kgo.WithPools. A compressor or
// decompressor of the caller's own stays in place.
//
// With no level set, kpress gives up a little ratio for speed: see [codec.WithLevel].
// To choose providers or share codecs between clients, use [Opts].
func NewClient(opts ...kgo.Opt) (*kgo.Client, error) { return adopt(kgo.NewClient, opts) }

// NewGroupTransactSession is like [NewClient] for [kgo.NewGroupTransactSession].
func NewGroupTransactSession(opts ...kgo.Opt) (*kgo.GroupTransactSession, error) {
	return adopt(kgo.NewGroupTransactSession, opts)
}

// Codecs returns the codecs of a client from [NewClient], for their statistics.
// It returns nil for any other client.
func Codecs(client *kgo.Client) *codec.Set {
	for _, option := range []any{kgo.WithCompressor, kgo.WithDecompressor} {
		if a, ok := client.OptValue(option).(*adopter); ok {
			return a.set
		}
	}
	return nil
}

func adopt[T interface{ Close() }](create func(...kgo.Opt) (T, error), opts []kgo.Opt) (none T, err error) {
	a := &adopter{limiter: newFetchLimiter(), Decompressor: kgo.DefaultDecompressor()}
	ours := []kgo.Opt{kgo.WithCompressor(a), kgo.WithDecompressor(a), kgo.WithHooks(a, a.limiter)}
	client, err := create(append(ours, opts...)...)
	if err != nil {
		return none, err
	}
	if a.err != nil {
		client.Close()
		return none, fmt.Errorf("franz: %w", a.err)
	}
	return client, nil
}

// An adopter is a client's compressor and decompressor. Only a client can tell
// what options say, so it makes its codecs in OnNewClient, which runs before the
// client does anything.
type adopter struct {
	kgo.Decompressor
	limiter *fetchLimiter
	set     *codec.Set
	// withoutZstd is the preferred codec for brokers older than Kafka 2.1.
	preferred, withoutZstd compressor
	err                    error
}

func (a *adopter) OnNewClient(client *kgo.Client) {
	preferences, _ := client.OptValue(kgo.ProducerBatchCompression).([]kgo.CompressionCodec)
	limit, _ := client.OptValue(kgo.MaxDecompressBatchBytes).(int)
	pools, _ := client.OptValue(kgo.WithPools).([]kgo.Pool)

	var types []codec.Type
	opts := []codec.Option{codec.WithMaxDecompressedSize(limit)}
	for _, preference := range preferences {
		t, level := translate(preference)
		if !slices.Contains(types, t) {
			types, opts = append(types, t), append(opts, codec.For(t, level))
		}
	}
	types = append(types, codec.None)
	if a.set, a.err = codec.NewSet(types[0], opts...); a.err != nil {
		return
	}
	a.preferred, a.withoutZstd = compressor{a.set.Producer()}, compressor{a.set.Producer()}
	if types[0] == codec.Zstd {
		a.withoutZstd = compressor{a.set.Codec(types[1])}
	}
	a.Decompressor = limitedDecompressor{Decompressor(a.set, pools...), a.limiter}
}

func (a *adopter) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if slices.Contains(flags, kgo.CompressDisableZstd) {
		return a.withoutZstd.Compress(dst, src)
	}
	return a.preferred.Compress(dst, src)
}

// translate returns c's codec, and its level in Kafka's numbers. The option is
// nil for the default, and for a level that franz-go would ignore.
func translate(c kgo.CompressionCodec) (codec.Type, codec.Option) {
	// c's fields are private, but it can be compared.
	t := map[kgo.CompressionCodec]codec.Type{
		kgo.GzipCompression().WithLevel(0): codec.Gzip, kgo.SnappyCompression(): codec.Snappy,
		kgo.Lz4Compression(): codec.LZ4, kgo.ZstdCompression(): codec.Zstd,
	}[c.WithLevel(0)]
	// kpress's own encoder is faster than zstd's SpeedFastest, and compresses as well.
	if t == codec.Zstd && c == c.WithLevel(1) {
		return t, codec.WithoutLearning()
	}
	for theirs, kafkas := range levels[t] {
		if c == c.WithLevel(theirs) {
			return t, codec.WithLevel(kafkas)
		}
	}
	return t, nil
}

// levels maps the levels of franz-go's libraries to Kafka's.
var levels = map[codec.Type]map[int]int{
	codec.Gzip: {1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8, 9: 9},
	// Level1 to Level9, then the C library's numbers. Kafka's 9 is the fast compressor.
	codec.LZ4: {
		1 << 9: 1, 1 << 10: 2, 1 << 11: 3, 1 << 12: 4, 1 << 13: 5, 1 << 14: 6, 1 << 15: 7, 1 << 16: 8, 1 << 17: 10,
		2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8, 9: 10, 10: 10, 11: 11, 12: 12,
	},
	// The levels at which kpress runs SpeedDefault to SpeedUltraCompression itself.
	codec.Zstd: {2: 3, 3: 5, 4: 11, 5: 19},
}
