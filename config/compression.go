package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/codec"
)

var compressedTypes = []codec.Type{codec.Gzip, codec.Snappy, codec.LZ4, codec.Zstd}

// gzipDefaultLevel is how Kafka spells "no level" for gzip.
const gzipDefaultLevel = -1

func level(t codec.Type) parser {
	lowest, highest, _ := t.Levels()
	return func(value string) (any, error) {
		n, err := integer(lowest, highest)(value)
		switch {
		case err == nil || t != codec.Gzip:
			return n, err
		case value == "-1":
			return gzipDefaultLevel, nil
		default:
			return nil, fmt.Errorf("%w, or -1 for the default", err)
		}
	}
}

// provider takes the name of a provider of one of the types, whether or not
// this host can run it: one file should serve unlike hosts.
func provider(types ...codec.Type) parser {
	return func(value string) (any, error) {
		var names []string
		for _, t := range types {
			for _, p := range accel.Registered(t) {
				names = append(names, p.Name)
			}
		}
		slices.Sort(names)
		return oneOf(slices.Compact(names)...)(value)
	}
}

func providerList(value string) (any, error) {
	names := splitList(strings.ToLower(value))
	for _, name := range names {
		if _, err := provider(compressedTypes...)(name); err != nil {
			return nil, fmt.Errorf("for each of the list, %w", err)
		}
	}
	return names, nil
}

// Compression returns compression.type, which is none unless it is set.
func (c *Config) Compression() codec.Type {
	t, err := codec.ParseType(get[string](c.For(Producer), "compression.type"))
	if err != nil { // unset
		return codec.None
	}
	return t
}

// CodecOptions returns the levels, providers and limits of the compression.*
// keys, each aimed at its own codec.
func (c *Config) CodecOptions() []codec.Option {
	var opts []codec.Option
	if n, ok := lookup[int](c.For(Consumer), "compression.max.decompressed.bytes"); ok {
		opts = append(opts, codec.WithMaxDecompressedSize(n))
	}
	if verify, ok := lookup[bool](c.For(Consumer), "compression.lz4.verify.checksum"); ok && !verify {
		opts = append(opts, codec.WithoutLZ4ContentChecksum())
	}
	c = c.For(Producer)
	if learn, ok := lookup[bool](c, "compression.learning"); ok && !learn {
		opts = append(opts, codec.WithoutLearning())
	}
	choose := codec.WithProvider
	if get[bool](c, "compression.service.required") {
		choose = codec.RequireProvider
	}
	for _, t := range compressedTypes {
		if n, ok := c.CompressionLevel(t); ok {
			opts = append(opts, codec.For(t, codec.WithLevel(n)))
		}
		if name, ok := lookup[string](c, codecKey(t, "service")); ok {
			opts = append(opts, codec.For(t, choose(name)))
		}
	}
	if names, ok := lookup[[]string](c, "compression.allowed.providers"); ok {
		opts = append(opts, codec.WithAllowedProviders(slices.Clone(names)...))
	}
	return opts
}

// CompressionLevel returns the level that is set for t, in Kafka's numbers:
// that of t's own key, or else what librdkafka's compression.level means for t.
func (c *Config) CompressionLevel(t codec.Type) (level int, ok bool) {
	c = c.For(Producer)
	if level, ok = lookup[int](c, codecKey(t, "level")); ok {
		return level, true
	}
	level, ok = lookup[int](c, "compression.level")
	// Kafka gives the number 9 to lz4's fast compressor, where librdkafka gives
	// it the levels below 3.
	const lz4Fast, lz4FirstSlow = 9, 3
	switch {
	case !ok || level < 0:
		return 0, false
	case t == codec.Gzip:
		return min(max(level, 1), 9), true
	case t == codec.LZ4 && level < lz4FirstSlow:
		return lz4Fast, true
	case t == codec.LZ4 && level == lz4Fast:
		return lz4Fast + 1, true
	case t == codec.LZ4 || t == codec.Zstd:
		return level, true
	}
	return 0, false
}

// Codecs returns a new codec.Set that produces with [Config.Compression], made
// with [Config.CodecOptions] and then opts.
func (c *Config) Codecs(opts ...codec.Option) (*codec.Set, error) {
	return codec.NewSet(c.Compression(), append(c.CodecOptions(), opts...)...)
}

func codecKey(t codec.Type, setting string) string {
	return "compression." + t.String() + "." + setting
}

func (c *Config) checkCompression(l *loader) {
	if level, ok := lookup[int](c, "compression.level"); ok && level == 0 && c.Compression() == codec.Gzip && !l.has("compression.gzip.level") {
		l.warn("%s is read as 1: kpress has no gzip level that does not compress", l.entries["compression.level"].label())
	}
	allowed, limited := lookup[[]string](c, "compression.allowed.providers")
	for _, t := range compressedTypes {
		name, ok := lookup[string](c, codecKey(t, "service"))
		if ok && limited && name != accel.Portable && !slices.Contains(allowed, name) {
			l.fail(codecKey(t, "service"), "%s is not in compression.allowed.providers", name)
		}
	}
}
