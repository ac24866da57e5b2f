package streams

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/serde"
)

// serdes are the resolved serdes of one topic.
type serdes[K, V any] struct {
	topic string
	key   serde.Serde[K]
	value serde.Serde[V]
}

// resolve fills in the default serdes, and tells b of those that are missing.
func resolve[K, V any](b *builder, node, topic string, key serde.Serde[K], value serde.Serde[V]) *serdes[K, V] {
	return &serdes[K, V]{
		topic: topic,
		key:   resolveSide(b, node, "key", key, b.settings.defaultKeySerde),
		value: resolveSide(b, node, "value", value, b.settings.defaultValueSerde),
	}
}

func resolveSide[T any](b *builder, node, side string, explicit serde.Serde[T], fallback any) serde.Serde[T] {
	if explicit != nil {
		return explicit
	}
	switch s := fallback.(type) {
	case nil:
		b.errorf("%s has no %s serde: pass one, or set default.%[2]s.serde", node, side)
	case anyJSON:
		return serde.JSON[T]()
	case serde.Serde[T]:
		return s
	default:
		method, _ := reflect.TypeOf(s).MethodByName("Deserialize")
		b.errorf("%s needs a %s serde for %v, but default.%[2]s.serde is for %[4]v", node, side, reflect.TypeFor[T](), method.Type.Out(0))
	}
	return nil
}

// anyJSON stands for serde.JSON of whichever type is needed.
type anyJSON struct{}

// serdeNamed returns the serde that a setting names, by our name or by Java's class.
func serdeNamed(setting, name string) (any, error) {
	known := map[string]any{
		"bytes": serde.Bytes(), "string": serde.String(), "int32": serde.Int32(), "int64": serde.Int64(),
		"float64": serde.Float64(), "uuid": serde.UUID(), "json": anyJSON{},
	}
	short := strings.ToLower(name)
	if class, ok := strings.CutPrefix(name, "org.apache.kafka.common.serialization.Serdes$"); ok {
		short = map[string]string{
			"ByteArraySerde": "bytes", "BytesSerde": "bytes", "StringSerde": "string", "IntegerSerde": "int32",
			"LongSerde": "int64", "DoubleSerde": "float64", "UUIDSerde": "uuid",
		}[class]
	}
	if s, ok := known[short]; ok {
		return s, nil
	}
	return nil, fmt.Errorf("%s is %q, want one of %s", setting, name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
}

func wrap(doing, topic string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s of %s: %w", doing, topic, err)
}

func (s *serdes[K, V]) encodeKey(key K) ([]byte, error) {
	data, err := s.key.Serialize(s.topic, key)
	return data, wrap("serializing a key", s.topic, err)
}

func (s *serdes[K, V]) encodeValue(value V) ([]byte, error) {
	data, err := s.value.Serialize(s.topic, value)
	return data, wrap("serializing a value", s.topic, err)
}

func (s *serdes[K, V]) decodeKey(data []byte) (K, error) {
	key, err := s.key.Deserialize(s.topic, data)
	return key, wrap("deserializing a key", s.topic, err)
}

func (s *serdes[K, V]) decodeValue(data []byte) (V, error) {
	value, err := s.value.Deserialize(s.topic, data)
	return value, wrap("deserializing a value", s.topic, err)
}

func (s *serdes[K, V]) encode(key K, value V) (k, v []byte, err error) {
	if k, err = s.encodeKey(key); err == nil {
		v, err = s.encodeValue(value)
	}
	return k, v, err
}

func (s *serdes[K, V]) decode(raw *kgo.Record) (r Record[K, V], err error) {
	r.Timestamp, r.Headers = raw.Timestamp, raw.Headers
	if r.Key, err = s.decodeKey(raw.Key); err == nil {
		r.Value, err = s.decodeValue(raw.Value)
	}
	return r, err
}

func (s *serdes[K, V]) decodeAt(key, value []byte, ms int64) (Record[K, V], error) {
	return s.decode(&kgo.Record{Key: key, Value: value, Timestamp: utc(ms)})
}
