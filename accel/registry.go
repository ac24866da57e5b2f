package accel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

var registry struct {
	sync.Mutex
	providers []Provider
}

// Register offers p to every Codec made afterwards. It does not probe p. It
// panics if p is not valid or its name is taken for its codec.
//
// To offer a provider to one Codec only, as in a test, use codec.WithExtraProvider.
func Register(p Provider) {
	if err := p.Validate(); err != nil {
		panic(err)
	}
	registry.Lock()
	defer registry.Unlock()
	if slices.ContainsFunc(registry.providers, func(q Provider) bool { return q.Type == p.Type && q.Name == p.Name }) {
		panic(fmt.Errorf("kpress: %s provider %q is registered twice", p.Type, p.Name))
	}
	if p.Probe != nil {
		p.Probe = sync.OnceValues(p.Probe)
	}
	registry.providers = append(registry.providers, p)
}

// Registered returns the registered providers of t, in the order of
// registration. Their Probe functions remember their first result.
func Registered(t Type) []Provider {
	registry.Lock()
	defer registry.Unlock()
	return slices.DeleteFunc(slices.Clone(registry.providers), func(p Provider) bool { return p.Type != t })
}

// Validate reports what is wrong with p's fields, if anything.
func (p Provider) Validate() error {
	var problem error
	switch {
	case p.Name == "" || strings.Trim(p.Name, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "":
		problem = errors.New("a name consists of a-z, 0-9, '-' and '_'")
	case p.Type < Gzip || p.Type > Zstd:
		problem = fmt.Errorf("%s is not gzip, snappy, lz4 or zstd", p.Type)
	case p.NewCompressor == nil && p.NewDecompressor == nil:
		problem = errors.New("it neither compresses nor decompresses")
	default:
		return nil
	}
	return fmt.Errorf("kpress: invalid provider %q: %w", p.Name, problem)
}
