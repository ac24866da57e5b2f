//go:build qat && cgo && linux && amd64

package qat_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/codectest"
)

const chunk = 64 << 10

var types = []codec.Type{codec.Gzip, codec.LZ4, codec.Zstd}

func eachCodec(t *testing.T, test func(*testing.T, codec.Type)) {
	t.Helper()
	for _, typ := range types {
		t.Run(typ.String(), func(t *testing.T) { test(t, typ) })
	}
}

func sample(n int) []byte { return codectest.Text(1, n) }

// newCodec returns a Codec of qat, by name, and the portable provider.
func newCodec(t testing.TB, typ codec.Type, opts ...codec.Option) *codec.Codec {
	t.Helper()
	c, err := codec.New(typ, append([]codec.Option{
		codec.RequireProvider("qat"), codec.WithAllowedProviders("qat"), codec.WithLogger(slog.New(slog.DiscardHandler)),
	}, opts...)...)
	must(t, err)
	return c
}

func provider(t testing.TB, typ codec.Type) accel.Provider {
	t.Helper()
	all := accel.Registered(typ)
	p := all[slices.IndexFunc(all, func(p accel.Provider) bool { return p.Name == "qat" })]
	_, err := p.Probe()
	must(t, err)
	return p
}

// batchesOf returns how many batches the named provider has completed.
func batchesOf(name string, chain []codec.ProviderStats) uint64 {
	if i := slices.IndexFunc(chain, func(s codec.ProviderStats) bool { return s.Name == name }); i >= 0 {
		return chain[i].Batches
	}
	return 0
}

// taken returns how many of c's batches the device has completed.
func taken(c *codec.Codec) (compressed, decompressed uint64) {
	stats := c.Stats()
	return batchesOf("qat", stats.Compress), batchesOf("qat", stats.Decompress)
}

var zstdReader = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil) })

// checkFrame reads compressed with a library that is not kpress.
func checkFrame(typ codec.Type, compressed, want []byte) (err error) {
	var got []byte
	switch typ {
	case codec.Gzip:
		return checkOneMember(compressed, want)
	case codec.LZ4:
		got, err = io.ReadAll(lz4.NewReader(bytes.NewReader(compressed)))
	default:
		var r *zstd.Decoder
		if r, err = zstdReader(); err == nil {
			got, err = r.DecodeAll(compressed, nil)
		}
	}
	if err != nil || !bytes.Equal(got, want) {
		return errors.Join(err, fmt.Errorf("the %v frame of %d bytes holds other bytes", typ, len(want)))
	}
	return nil
}

func roundTrip(c *codec.Codec, src []byte) error {
	compressed, err := c.Compress(nil, src)
	if err != nil {
		return err
	}
	if err := checkFrame(c.Type(), compressed, src); err != nil {
		return err
	}
	if got, err := c.Decompress(nil, compressed); err != nil || !bytes.Equal(got, src) {
		return errors.Join(err, fmt.Errorf("%d bytes came back changed", len(src)))
	}
	return nil
}
