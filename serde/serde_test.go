package serde_test

import (
	"encoding/hex"
	"errors"
	"math"
	"math/big"
	"math/rand"
	"reflect"
	"testing"
	"testing/quick"

	"github.com/google/uuid"

	"github.com/kpress-go/kpress/serde"
)

// encodes checks that v and the bytes in wantHex turn into each other.
func encodes[T any](t *testing.T, s serde.Serde[T], v T, wantHex string) {
	t.Helper()
	data, err := s.Serialize("t", v)
	if err != nil || data == nil || hex.EncodeToString(data) != wantHex {
		t.Errorf("Serialize(%v) = %#v, %v; want %s", v, data, err, wantHex)
	}
	if got, err := s.Deserialize("t", data); err != nil || !reflect.DeepEqual(got, v) {
		t.Errorf("Deserialize(%x) = %#v, %v; want %#v", data, got, err, v)
	}
}

func refuses[T any](t *testing.T, s serde.Serde[T], data []byte, want error) {
	t.Helper()
	if got, err := s.Deserialize("t", data); !errors.Is(err, want) {
		t.Errorf("Deserialize(%q) = %#v, %v; want %v", data, got, err, want)
	}
}

// mapsNull checks that T's zero value and null turn into each other.
func mapsNull[T any](t *testing.T, s serde.Serde[T]) {
	t.Helper()
	var zero T
	if data, err := s.Serialize("t", zero); data != nil || err != nil {
		t.Errorf("Serialize(%T(nil)) = %q, %v; want null", zero, data, err)
	}
	if got, err := s.Deserialize("t", nil); err != nil || !reflect.DeepEqual(got, zero) {
		t.Errorf("Deserialize(null) = %#v, %v; want nil", got, err)
	}
}

func text(s string) string { return hex.EncodeToString([]byte(s)) }

func TestJavaBytes(t *testing.T) {
	encodes(t, serde.Bytes(), []byte{0, 255}, "00ff")
	encodes(t, serde.String(), "é😀", "c3a9f09f9880")
	encodes(t, serde.Int32(), 258, "00000102")
	encodes(t, serde.Int32(), math.MinInt32, "80000000")
	encodes(t, serde.Int64(), -2, "fffffffffffffffe")
	encodes(t, serde.Float64(), 1.5, "3ff8000000000000")
	encodes(t, serde.Float64(), math.Copysign(0, -1), "8000000000000000")
	const id = "123e4567-e89b-12d3-a456-426614174000"
	encodes(t, serde.UUID(), uuid.MustParse(id), text(id))

	if data, _ := serde.Float64().Serialize("t", math.NaN()); hex.EncodeToString(data) != "7ff8000000000000" {
		t.Errorf("NaN is %x, not Java's", data)
	}
}

func TestEmptyIsNotNull(t *testing.T) {
	encodes(t, serde.Bytes(), []byte{}, "")
	encodes(t, serde.String(), "", "")
	encodes(t, serde.Nullable(serde.String()), new(""), "")
	encodes(t, serde.Nullable(serde.Int32()), new(int32(0)), "00000000")
	encodes(t, serde.JSON[[]int](), []int{}, text("[]"))
}

func TestNull(t *testing.T) {
	mapsNull(t, serde.Bytes())
	mapsNull(t, serde.Nullable(serde.String()))
	mapsNull(t, serde.JSON[*struct{ A int }]())
	mapsNull(t, serde.JSON[map[string]int]())
	mapsNull(t, serde.JSON[[]int]())
	mapsNull(t, serde.JSON[any]())

	refuses(t, serde.String(), nil, serde.ErrNull)
	refuses(t, serde.Int32(), nil, serde.ErrNull)
	refuses(t, serde.Int64(), nil, serde.ErrNull)
	refuses(t, serde.Float64(), nil, serde.ErrNull)
	refuses(t, serde.UUID(), nil, serde.ErrNull)
	refuses(t, serde.JSON[struct{ A int }](), nil, serde.ErrNull)
}

func TestInvalid(t *testing.T) {
	refuses(t, serde.Int32(), []byte{}, serde.ErrInvalid)
	refuses(t, serde.Int32(), make([]byte, 8), serde.ErrInvalid)
	refuses(t, serde.Int64(), make([]byte, 4), serde.ErrInvalid)
	refuses(t, serde.Nullable(serde.Float64()), make([]byte, 9), serde.ErrInvalid)
	refuses(t, serde.UUID(), make([]byte, 16), serde.ErrInvalid)
	refuses(t, serde.UUID(), make([]byte, 36), serde.ErrInvalid)
	refuses(t, serde.JSON[int](), []byte{}, serde.ErrInvalid)
	refuses(t, serde.JSON[int](), []byte("1 2"), serde.ErrInvalid)
	if _, err := serde.JSON[float64]().Serialize("t", math.Inf(1)); !errors.Is(err, serde.ErrInvalid) {
		t.Errorf("serializing infinity as JSON: %v", err)
	}
}

func TestJSONFindsPointerMethods(t *testing.T) {
	encodes(t, serde.JSON[big.Int](), *big.NewInt(42), text("42"))
}

func roundTrips[T any](t *testing.T, s serde.Serde[T]) {
	t.Helper()
	err := quick.Check(func(v T) bool {
		data, err := s.Serialize("t", v)
		if err != nil {
			return false
		}
		got, err := s.Deserialize("t", data)
		return err == nil && reflect.DeepEqual(got, v)
	}, &quick.Config{Rand: rand.New(rand.NewSource(1))})
	if err != nil {
		t.Error(err)
	}
}

func TestRoundTrip(t *testing.T) {
	roundTrips(t, serde.Bytes())
	roundTrips(t, serde.String())
	roundTrips(t, serde.Int32())
	roundTrips(t, serde.Int64())
	roundTrips(t, serde.Float64())
	roundTrips(t, serde.UUID())
	roundTrips(t, serde.Nullable(serde.Int64()))
	roundTrips(t, serde.JSON[map[string]int64]())
}
