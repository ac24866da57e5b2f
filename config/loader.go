package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A loader gathers entries and what is wrong with them. Unlike a Config, it
// holds secrets.
type loader struct {
	entries  map[string]entry // by their keys' main names
	warnings []string
	errs     []error
}

// maxMessages keeps the wrong file from flooding a log.
const maxMessages = 50

func (l *loader) warn(format string, args ...any) {
	if len(l.warnings) < maxMessages {
		l.warnings = append(l.warnings, fmt.Sprintf(format, args...))
	}
}

func (l *loader) reject(label, format string, args ...any) {
	if len(l.errs) < maxMessages {
		l.errs = append(l.errs, fmt.Errorf("%w %s: %w", ErrInvalid, label, fmt.Errorf(format, args...)))
	}
}

// fail reports a fault of the named key, whether or not it is set.
func (l *loader) fail(name, format string, args ...any) {
	if e, ok := l.entries[name]; ok {
		name = e.label()
	}
	l.reject(name, format, args...)
}

func (l *loader) has(name string) bool {
	_, ok := l.entries[name]
	return ok
}

// merge lays one source over the earlier ones. As in Java, a key's last value
// wins, and space around a value is dropped.
func (l *loader) merge(source []entry) {
	seen := map[string]entry{}
	var unknown []entry
	for _, e := range source {
		e.value = strings.TrimSpace(e.value)
		k, ok := keyByName(e.key)
		if !ok {
			unknown = append(unknown, e)
			continue
		}
		if other, ok := seen[k.name]; ok && other.key != e.key && other.value != "" {
			if e.value == "" {
				continue
			}
			if other.value != e.value {
				l.reject(e.label(), "it means the same as %s but has another value; keep one", other.label())
			}
		}
		seen[k.name] = e
		if e.value == "" && k.name != hostnameCheckKey {
			delete(l.entries, k.name)
		} else {
			l.entries[k.name] = e
		}
	}
	for _, e := range unknown {
		l.unknown(e)
	}
}

var (
	// securityKey matches keys about a Kafka client's security, with or without
	// one of Kafka Streams' client prefixes.
	securityKey = regexp.MustCompile(`^(?i)((admin|producer|((main|restore|global)\.)?consumer)\.)?(ssl|tls|sasl|security|enable[._-](ssl|sasl)|config\.providers)([._-]|$)`)
	// plausibleKey matches what is safe to quote. A stray line may be part of
	// a password or of a private key.
	plausibleKey = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,30}(\.[A-Za-z0-9_-]{1,30}){1,9}$`)
	// runsOnFromPassword matches a line whose separator was mistyped.
	runsOnFromPassword = regexp.MustCompile(`(?i)password.`)
)

// typo is the most edits at which a key is taken for a slip of the hand.
const typo = 2

// unknown reports an entry that matches no key.
func (l *loader) unknown(e entry) {
	if hint, ok := unsupported[e.key]; ok {
		if e.value != "" {
			l.reject(e.label(), "%s", hint)
		}
		return
	}
	if slices.Contains(javaOnly, e.key) {
		l.warn("%s has no effect in kpress", e.label())
		return
	}
	near, distance := nearest(e.key)
	slip := distance <= typo
	label, suggestion := e.label(), near
	quotable := slip || e.value != "" && plausibleKey.MatchString(e.key) && !runsOnFromPassword.MatchString(e.key)
	if strings.HasPrefix(e.origin, envPrefix) {
		suggestion = envPrefix + strings.ToUpper(strings.ReplaceAll(near, ".", "_"))
	} else if !quotable && e.origin != "" {
		label = "at " + e.origin
	}
	if e.value != "" && (securityKey.MatchString(e.key) || slip && securityKey.MatchString(near)) {
		l.reject(label, "kpress cannot honour this security setting; the nearest that it knows is %s", suggestion)
		return
	}
	l.warn("unknown key %s is ignored; the nearest known one is %s", label, suggestion)
}

// nearest returns the known name that takes the fewest edits to reach.
func nearest(name string) (best string, distance int) {
	const longest = 64 // no known name is as long, and the cost grows with it
	name = strings.ToLower(name[:min(len(name), longest)])
	distance = 2 * longest
	for _, k := range keys {
		for _, known := range k.names() {
			if max(len(known)-len(name), len(name)-len(known)) >= distance {
				continue
			}
			if d := levenshtein.ComputeDistance(name, known); d < distance {
				best, distance = known, d
			}
		}
	}
	return best, distance
}

// parseValues checks each entry by itself.
func (l *loader) parseValues() *Config {
	c := &Config{values: map[string]any{}}
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		e := l.entries[name]
		k, _ := keyByName(name)
		if k.parse == nil {
			c.printed = append(c.printed, name+"="+hidden)
			continue
		}
		if swallowed.MatchString(e.value) {
			l.fail(name, "its value holds a security setting or a private key; a backslash at the end of a line joins the next to it")
			continue
		}
		shown := e.value
		if mayHoldSecret.MatchString(shown) {
			shown = hidden
		}
		v, err := k.parse(e.value)
		if err != nil {
			l.fail(name, "%s is not valid; %w", quote(shown), err)
			continue
		}
		c.values[name] = v
		c.printed = append(c.printed, name+"="+shown)
	}
	return c
}

const hidden = "[hidden]"

var (
	// swallowed matches a value that has taken in a line about security, or is
	// a private key in place of its path.
	swallowed = regexp.MustCompile(`(sasl\.password|sasl\.jaas\.config|security\.protocol)[\s=:]|PRIVATE KEY-`)
	// mayHoldSecret matches a value that is better not shown, such as a URL with a user.
	mayHoldSecret = regexp.MustCompile(`(?i)password|secret|@`)
)

func quote(value string) string {
	const longest = 100
	if len(value) > longest {
		value = value[:longest] + "..."
	}
	return strconv.Quote(value)
}
