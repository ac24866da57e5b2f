package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// The errors here quote nothing of the value: in a malformed one, any part may
// be the password.
var (
	errJAASSyntax = errors.New(`use the form org.apache.kafka.common.security.scram.ScramLoginModule required username="..." password="...";`)
	errJAASQuotes = errors.New(`it has curly quotes, as word processors and web pages write them; retype them as straight ones (")`)
)

const (
	jaasGap     = `(?:\s|/\*(?s:.*?)\*/|//.*)` // space or a comment
	curlyQuotes = "“”„‘’‚«»"
)

var (
	jaasStart  = regexp.MustCompile(`^` + jaasGap + `*`)
	jaasModule = regexp.MustCompile(`^([\w.$]+)` + jaasGap + `+(?i:required|requisite|sufficient|optional)`)
	jaasOption = regexp.MustCompile(`^([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"'][^\s;]*))`)
	jaasEscape = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// A jaas is the login module of sasl.jaas.config, with its options.
type jaas struct {
	module  string
	options map[string]string
}

// className drops the package from a Java class's name, since shaded jars change it.
func className(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

func parseJAAS(value string) (jaas, error) {
	malformed := errJAASSyntax
	if strings.ContainsAny(value, curlyQuotes) {
		malformed = errJAASQuotes
	}
	skipGap := func(s string) string { return s[len(jaasStart.FindString(s)):] }

	value = skipGap(value)
	m := jaasModule.FindStringSubmatch(value)
	if m == nil {
		return jaas{}, malformed
	}
	j := jaas{module: m[1], options: map[string]string{}}
	for value = skipGap(value[len(m[0]):]); value != "" && value[0] != ';'; value = skipGap(value[len(m[0]):]) {
		if m = jaasOption.FindStringSubmatch(value); m == nil || strings.IndexAny(m[4], curlyQuotes) == 0 {
			return jaas{}, malformed
		}
		j.options[m[1]] = jaasEscape.ReplaceAllStringFunc(m[2]+m[3], unescapeJAAS) + m[4]
	}
	// A '#' comment is not Java's, but its meaning is plain.
	if rest := skipGap(strings.TrimPrefix(value, ";")); rest != "" && rest[0] != '#' {
		return jaas{}, errJAASSyntax
	}
	return j, nil
}

// unescapeJAAS reads an escape as Java's StreamTokenizer does.
func unescapeJAAS(escape string) string {
	if n, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
		return string(rune(n))
	}
	if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return escape[1:]
}

// jaasWord matches the start of a line that is part of a JAAS value.
var jaasWord = regexp.MustCompile(`^(username|password|tokenauth|serviceName|client(Id|Secret)|scope|extension_\w+|aws[A-Z]\w+|required;?|[\w.$]+LoginModule|;)$`)

// skipBrokenJAAS rejects a sasl.jaas.config that goes on in the following
// entries for want of backslashes, and returns how many those are.
func (r *report) skipBrokenJAAS(e entry, following []entry) (skipped int) {
	for last := e; skipped < len(following) && !strings.HasSuffix(last.value, ";"); skipped++ {
		if last = following[skipped]; !jaasWord.MatchString(last.key) {
			break
		}
	}
	switch {
	case skipped == 0:
	case following[0].afterEscapedSpace:
		r.reject(e.label(), "its value goes on in the next line, but %s", spaceAfterBackslash)
	default:
		r.reject(e.label(), "its value goes on in the next line; put it on one line, or end each line but the last with a backslash")
	}
	return skipped
}
