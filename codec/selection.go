package codec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kpress-go/kpress/accel"
)

// candidates returns all providers of s's codec, usable or not, once it has
// checked the one that the user named.
func (s *settings) candidates() ([]*candidate, error) {
	all := registered(s.typ)
	for _, extra := range s.extra {
		if err := extra.Validate(); err != nil {
			return nil, err
		}
		if extra.Name == accel.Portable {
			return nil, fmt.Errorf("kpress: the provider name %q is reserved", extra.Name)
		}
		if extra.Type == s.typ {
			all = append(slices.DeleteFunc(all, named(extra.Name)), extra)
		}
	}
	if s.first == "" && !s.required {
		return all, nil
	}

	reason := errors.New("no such provider")
	if i := slices.IndexFunc(all, named(s.first)); i >= 0 {
		if _, reason = all[i].check(s.allowed); reason == nil {
			return all, nil
		}
	}
	var choices []string
	for _, c := range byPriority(all, Compression) {
		if _, err := c.check(s.allowed); err == nil {
			choices = append(choices, c.Name)
		}
	}
	available := strings.Join(choices, ", ")
	if s.required {
		return nil, fmt.Errorf("%w: %s provider %q: %w; available: %s", ErrUnavailable, s.typ, s.first, reason, available)
	}
	s.logger.Warn("kpress: the preferred provider is unavailable; using the next best",
		"codec", s.typ, "provider", s.first, "reason", reason, "available", available)
	return all, nil
}

func named(name string) func(*candidate) bool {
	return func(c *candidate) bool { return c.Name == name }
}

// newChain orders the usable candidates for d by priority, the named one first,
// and ends with the portable one.
func (s *settings) newChain(d Direction, candidates []*candidate) (chain, error) {
	order := byPriority(candidates, d)
	if i := slices.IndexFunc(order, named(s.first)); i > 0 {
		first := order[i]
		order = slices.Insert(slices.Delete(order, i, i+1), 0, first)
	}
	var links chain
	for _, c := range order {
		if !c.offers(d) {
			continue
		}
		if _, err := c.check(s.allowed); err != nil {
			continue
		}
		logger := s.logger.With("codec", s.typ, "provider", c.Name, "direction", d.String())
		l, err := s.newLink(c.Provider, d, logger)
		switch {
		case err == nil:
			links = append(links, l)
		case errors.Is(err, accel.ErrDeclined):
			if c.Name == s.first {
				logger.Info("kpress: the chosen provider does not take this level or setting; using the next best", "reason", err)
			}
		case c.Name == accel.Portable, c.Name == s.first && s.required:
			return nil, fmt.Errorf("%w: %s provider %q: %w", ErrUnavailable, s.typ, c.Name, err)
		default:
			logger.Warn("kpress: a provider failed to start; using the next best", "error", err)
		}
		if c.Name == accel.Portable {
			break
		}
	}
	return links, nil
}
