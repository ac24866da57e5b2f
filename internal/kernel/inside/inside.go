// Package inside gives kpress's own providers and adapters what package codec does not
// export. Package codec registers the functions.
package inside

// A Coder compresses or decompresses one batch, and appends the result to dst.
type Coder = func(dst, src []byte) ([]byte, error)

// Rivals returns the providers other than the named one that a Codec with no options
// would use, the portable one last.
var Rivals func(name string, kafkaCodecID int8, decompress bool) ([]Coder, error)

// CompressAt returns the Compress of c, a *codec.Codec, with level in place of the
// portable provider's default. c's options, other providers and counters all still apply.
var CompressAt func(c any, level int) Coder
