// Package serde turns keys and values into bytes and back.
//
// [Bytes], [String], [Int32], [Int64], [Float64] and [UUID] write what Java's
// serdes of the same types write. Nothing in kpress assumes a serde: each key
// and value gets the one that you name.
//
// # Null
//
// Kafka tells a null key or value from an empty one: a null value is a
// tombstone, and a null key is not hashed. Null is a nil slice here. Types that
// have no nil, such as string and int64, refuse it with [ErrNull] rather than
// read it as a zero value; wrap them in [Nullable] where null may occur.
package serde

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// Errors that the serdes of this package wrap.
var (
	// ErrNull reports null data for a type that cannot hold it.
	ErrNull = errors.New("serde: data is null")
	// ErrInvalid reports data that does not encode the type, or a value that
	// has no encoding.
	ErrInvalid = errors.New("serde: invalid data")
)

// A Serde serializes and deserializes values of type T. It must be safe for
// concurrent use. The topic is for formats that keep a schema for each topic.
type Serde[T any] interface {
	// Serialize returns v's bytes: nil for null, non-nil for anything else.
	// The result may share memory with v.
	Serialize(topic string, v T) ([]byte, error)
	// Deserialize returns the value in data, which is nil for null. The result
	// may share memory with data.
	Deserialize(topic string, data []byte) (T, error)
}

// New returns a Serde made of two functions, for a format that is the same in
// every topic. They follow the rules of [Serde]'s methods.
func New[T any](serialize func(T) ([]byte, error), deserialize func([]byte) (T, error)) Serde[T] {
	return funcs[T]{serialize, deserialize}
}

type funcs[T any] struct {
	serialize   func(T) ([]byte, error)
	deserialize func([]byte) (T, error)
}

func (f funcs[T]) Serialize(_ string, v T) ([]byte, error)      { return f.serialize(v) }
func (f funcs[T]) Deserialize(_ string, data []byte) (T, error) { return f.deserialize(data) }

// Nullable returns a Serde that maps a nil pointer to null and back, and leaves
// all else to s.
func Nullable[T any](s Serde[T]) Serde[*T] { return nullable[T]{s} }

type nullable[T any] struct{ inner Serde[T] }

func (n nullable[T]) Serialize(topic string, v *T) ([]byte, error) {
	if v == nil {
		return nil, nil
	}
	return n.inner.Serialize(topic, *v)
}

func (n nullable[T]) Deserialize(topic string, data []byte) (*T, error) {
	if data == nil {
		return nil, nil
	}
	v, err := n.inner.Deserialize(topic, data)
	if err != nil {
		return nil, err
	}
	return &v, nil
}

// JSON returns a Serde that uses encoding/json. If T is a pointer, map, slice
// or interface, its nil is Kafka's null and not the text "null".
func JSON[T any]() Serde[T] {
	switch reflect.TypeFor[T]().Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice, reflect.Interface:
		return jsonSerde[T]{hasNil: true}
	default:
		return jsonSerde[T]{}
	}
}

type jsonSerde[T any] struct{ hasNil bool }

func (s jsonSerde[T]) Serialize(_ string, v T) ([]byte, error) {
	if s.hasNil && reflect.ValueOf(&v).Elem().IsNil() {
		return nil, nil
	}
	// By address, so that a MarshalJSON with a pointer receiver is found, as
	// its UnmarshalJSON will be.
	data, err := json.Marshal(&v)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return data, nil
}

func (s jsonSerde[T]) Deserialize(_ string, data []byte) (T, error) {
	var v, zero T
	if data == nil {
		if s.hasNil {
			return zero, nil
		}
		return zero, nullError[T]()
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return zero, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return v, nil
}

func nullError[T any]() error {
	return fmt.Errorf("%w, which a %v cannot hold; use serde.Nullable", ErrNull, reflect.TypeFor[T]())
}
