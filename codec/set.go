package codec

// A Set holds a Codec of each Type. A Kafka client needs one: it produces with
// a single codec, but consumes whichever others chose.
type Set struct {
	produce Type
	codecs  [Zstd + 1]*Codec
}

// NewSet returns a Set that produces with the given codec. [WithLevel],
// [WithProvider] and [RequireProvider] apply to that codec, and the other
// options to all. [For] aims any option at another codec.
func NewSet(produce Type, opts ...Option) (*Set, error) {
	if _, err := ParseType(produce.String()); err != nil {
		return nil, err
	}
	s := &Set{produce: produce}
	for t := range s.codecs {
		var err error
		if s.codecs[t], err = newCodec(Type(t), produce, opts); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Producer returns the Codec to produce with.
func (s *Set) Producer() *Codec { return s.codecs[s.produce] }

// Codec returns the Codec for t, or nil if t is not one of Kafka's codecs.
func (s *Set) Codec(t Type) *Codec {
	if t < None || t > Zstd {
		return nil
	}
	return s.codecs[t]
}
