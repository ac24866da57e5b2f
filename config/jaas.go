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
	errJAASModule = errors.New("kpress cannot honour this login module; it knows Kafka's PlainLoginModule and ScramLoginModule")
	errJAASOption = errors.New("kpress cannot honour one of its options; it knows username, password and, for SCRAM, tokenauth")
)

var (
	jaasModule = regexp.MustCompile(`^([\w.$]+)\s+(?i:required|requisite|sufficient|optional)`)
	jaasOption = regexp.MustCompile(`^\s*([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"'][^\s;]*))`)
	jaasEnd    = regexp.MustCompile(`^\s*;?$`)
	jaasEscape = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// parseJAAS reads one login module with its options.
func parseJAAS(value string) (login, error) {
	var who login
	m := jaasModule.FindStringSubmatch(value)
	if m == nil {
		return login{}, errJAASSyntax
	}
	switch m[1][strings.LastIndexByte(m[1], '.')+1:] { // shaded jars change the package
	case "PlainLoginModule":
		who.module = "PLAIN"
	case "ScramLoginModule":
		who.module = "SCRAM"
	default:
		return login{}, errJAASModule
	}
	for value = value[len(m[0]):]; !jaasEnd.MatchString(value); value = value[len(m[0]):] {
		if m = jaasOption.FindStringSubmatch(value); m == nil {
			return login{}, errJAASSyntax
		}
		switch option := jaasEscape.ReplaceAllStringFunc(m[2]+m[3], unescapeJAAS) + m[4]; {
		case m[1] == "username":
			who.user = option
		case m[1] == "password":
			who.password = option
		case m[1] == "tokenauth" && who.module == "SCRAM":
			who.token = strings.EqualFold(option, "true")
		case m[1] == "serviceName": // for Kerberos, but often copied along
		default:
			return login{}, errJAASOption
		}
	}
	return who, nil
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
