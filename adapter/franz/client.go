package franz

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/kafka/clientopts"
)

// NewClient is [kgo.NewClient] with kpress's codecs, and no other change. It keeps
// what opts say of compression: the codec and level of kgo.ProducerBatchCompression
// (snappy by default), kgo.MaxDecompressBatchBytes and kgo.WithPools. A compressor
// or decompressor of the caller's own stays in place. So does franz-go's compressor
// under kgo.StreamingCompression, which works with no other; a line in
// [slog.Default] then says so.
//
// The client's Opts method returns none of kpress's options: pass its result to
// NewClient for another client. To choose providers or share codecs, use [Opts].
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

// An adopter is one client's compressor and decompressor.
type adopter struct {
	kgo.Decompressor
	set *codec.Set
	// withoutZstd is the preferred codec for brokers older than Kafka 2.1.
	preferred, withoutZstd compressor
}

func adopt[T any](create func(...kgo.Opt) (T, error), opts []kgo.Opt) (none T, err error) {
	a := new(adopter)
	// Ours go first, so that the caller's own replace them.
	ours := []kgo.Opt{kgo.WithDecompressor(a), kgo.WithCompressor(a)}
	values, err := clientopts.Read(slices.Concat(ours, opts))
	if err != nil {
		return create(opts...) // for its own error
	}
	preferences := clientopts.Get[[]kgo.CompressionCodec](values, kgo.ProducerBatchCompression)
	if clientopts.Get[*adopter](values, kgo.WithCompressor) != a {
		preferences = nil
	}
	types, levels := translate(preferences)
	limit := codec.WithMaxDecompressedSize(clientopts.Get[int](values, kgo.MaxDecompressBatchBytes))
	if a.set, err = codec.NewSet(types[0], append(levels, limit)...); err != nil {
		return none, fmt.Errorf("franz: %w", err)
	}
	a.Decompressor = Decompressor(a.set, clientopts.Get[[]kgo.Pool](values, kgo.WithPools)...)
	a.preferred, a.withoutZstd = compressor{a.set.Producer()}, compressor{a.set.Producer()}
	if types[0] == codec.Zstd {
		a.withoutZstd = compressor{a.set.Codec(types[1])}
	}
	if types[0] != codec.None && clientopts.Get[bool](values, kgo.StreamingCompression) {
		slog.Info("franz: kgo.StreamingCompression needs franz-go's own compressor, so kpress only decompresses for this client")
		ours = ours[:1]
	}
	// With no compressor at all, the client sizes each request's buffer in one step.
	if types[0] == codec.None && clientopts.Get[*adopter](values, kgo.WithDecompressor) == a {
		ours = ours[:1]
	}
	return create(slices.Concat([]kgo.Opt{kgo.WithHooks(eraser(1 + len(ours)))}, ours, opts)...)
}

func (a *adopter) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if slices.Contains(flags, kgo.CompressDisableZstd) {
		return a.withoutZstd.Compress(dst, src)
	}
	return a.preferred.Compress(dst, src)
}

// An eraser blanks that many of a client's first options, once they have been
// applied. Otherwise a client made from its Opts would get the same codecs,
// whatever else it was told.
type eraser int

func (n eraser) OnNewClient(client *kgo.Client) {
	for i := range n {
		client.Opts()[i] = kgo.WithHooks()
	}
}
