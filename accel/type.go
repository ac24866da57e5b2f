package accel

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Type is a compression codec, numbered as in a Kafka batch's attributes.
type Type int8

// Kafka's codecs.
const (
	None Type = iota
	Gzip
	Snappy
	LZ4
	Zstd
)

var typeNames = [...]string{"none", "gzip", "snappy", "lz4", "zstd"}

// String returns t's name in Kafka's compression.type setting.
func (t Type) String() string {
	if t < None || t > Zstd {
		return "Type(" + strconv.Itoa(int(t)) + ")"
	}
	return typeNames[t]
}

// MarshalText returns t's name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText sets t from its name, ignoring case and surrounding space.
func (t *Type) UnmarshalText(text []byte) error {
	i := slices.Index(typeNames[:], strings.ToLower(strings.TrimSpace(string(text))))
	if i < 0 {
		return fmt.Errorf("kpress: unknown codec %q; choose one of %s", text, strings.Join(typeNames[:], ", "))
	}
	*t = Type(i)
	return nil
}

// Levels returns the range of t's levels in Kafka. ok is false if t has none.
func (t Type) Levels() (lowest, highest int, ok bool) {
	switch t {
	case Gzip:
		return 1, 9, true
	case LZ4:
		return 1, 17, true
	case Zstd:
		return -131072, 22, true
	default:
		return 0, 0, false
	}
}
