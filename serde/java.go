package serde

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/google/uuid"
)

// Bytes returns a Serde that passes bytes through without copying. A nil slice
// is null.
func Bytes() Serde[[]byte] {
	same := func(b []byte) ([]byte, error) { return b, nil }
	return New(same, same)
}

// String returns a Serde for UTF-8 text. The empty string is empty, not null.
// Bytes that are not UTF-8 pass through unchanged.
func String() Serde[string] {
	return New(
		func(s string) ([]byte, error) { return []byte(s), nil },
		func(data []byte) (string, error) {
			if data == nil {
				return "", nullError[string]()
			}
			return string(data), nil
		})
}

// Int32 returns a Serde for four big-endian bytes, as Java's Integer.
func Int32() Serde[int32] {
	return fixed(4,
		func(b []byte, v int32) { binary.BigEndian.PutUint32(b, uint32(v)) },
		func(b []byte) int32 { return int32(binary.BigEndian.Uint32(b)) })
}

// Int64 returns a Serde for eight big-endian bytes, as Java's Long.
func Int64() Serde[int64] {
	return fixed(8,
		func(b []byte, v int64) { binary.BigEndian.PutUint64(b, uint64(v)) },
		func(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) })
}

// javaNaN is the one NaN that Double.doubleToLongBits gives.
const javaNaN = 0x7ff8000000000000

// Float64 returns a Serde for eight big-endian bytes of IEEE 754, as Java's
// Double. Every NaN is written as Java's.
func Float64() Serde[float64] {
	return fixed(8,
		func(b []byte, v float64) {
			bits := math.Float64bits(v)
			if math.IsNaN(v) {
				bits = javaNaN
			}
			binary.BigEndian.PutUint64(b, bits)
		},
		func(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) })
}

// fixed returns a Serde for a type that always takes size bytes.
func fixed[T any](size int, put func([]byte, T), get func([]byte) T) Serde[T] {
	return New(
		func(v T) ([]byte, error) {
			b := make([]byte, size)
			put(b, v)
			return b, nil
		},
		func(data []byte) (T, error) {
			var zero T
			switch {
			case data == nil:
				return zero, nullError[T]()
			case len(data) != size:
				return zero, fmt.Errorf("%w: %T takes %d bytes, not %d", ErrInvalid, zero, size, len(data))
			}
			return get(data), nil
		})
}

// UUID returns a Serde for a UUID's 36 characters of text, as Java's UUID.
func UUID() Serde[uuid.UUID] {
	const size = 36
	return New(
		uuid.UUID.MarshalText,
		func(data []byte) (uuid.UUID, error) {
			switch {
			case data == nil:
				return uuid.Nil, nullError[uuid.UUID]()
			case len(data) != size:
				return uuid.Nil, fmt.Errorf("%w: a UUID takes %d characters, not %d", ErrInvalid, size, len(data))
			}
			id, err := uuid.ParseBytes(data)
			if err != nil {
				return uuid.Nil, fmt.Errorf("%w: %w", ErrInvalid, err)
			}
			return id, nil
		})
}
