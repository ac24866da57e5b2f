package portable

import (
	golang "github.com/golang/snappy"
	"github.com/klauspost/compress/s2"

	"github.com/kpress-go/kpress/internal/format/snappy"
)

var (
	s2Snappy     = &snappy.Codec{MaxEncodedLen: s2.MaxEncodedLen, Encode: s2.EncodeSnappy, Decode: s2.Decode}
	golangSnappy = &snappy.Codec{MaxEncodedLen: golang.MaxEncodedLen, Encode: golang.Encode, Decode: golang.Decode}
)
