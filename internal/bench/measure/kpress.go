package measure

import "github.com/kpress-go/kpress/codec"

// Kpress returns a contender whose Codecs are each a *codec.Codec.
func Kpress(name string, t codec.Type, opts ...codec.Option) Contender {
	return Contender{Name: name, New: func() (Codec, error) { return codec.New(t, opts...) }}
}
