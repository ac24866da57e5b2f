package config

import (
	"cmp"
	"crypto/tls"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// loadSecurity reads the TLS files and the credentials, and returns a function
// that gives their options.
func (c *Config) loadSecurity(l *loader) func() []kgo.Opt {
	protocol := cmp.Or(get[string](c, "security.protocol"), "PLAINTEXT")
	useTLS, useSASL := strings.HasSuffix(protocol, "SSL"), strings.HasPrefix(protocol, "SASL")

	// Java ignores these, and connects with less protection than the file suggests.
	for _, name := range slices.Sorted(maps.Keys(l.entries)) {
		switch {
		case !useTLS && strings.Contains(name, "ssl.") && l.entries[name].value != "":
			l.fail(name, "security.protocol is %s, which would ignore it; choose SSL or SASL_SSL", protocol)
		case !useSASL && strings.HasPrefix(name, "sasl."):
			l.fail(name, "security.protocol is %s, which would ignore it; choose SASL_SSL or SASL_PLAINTEXT", protocol)
		}
	}
	if servers := l.entries["bootstrap.servers"].value; !useTLS && strings.Contains(strings.ToUpper(servers), "SSL://") {
		l.fail("bootstrap.servers", "an address asks for TLS, but security.protocol is %s; choose SSL or SASL_SSL", protocol)
	}

	var (
		tlsConfig *tls.Config
		mechanism sasl.Mechanism
	)
	if useTLS {
		tlsConfig = c.loadTLS(l)
	}
	if useSASL {
		mechanism = c.loadSASL(l)
	}
	return func() []kgo.Opt {
		var opts []kgo.Opt
		if useTLS {
			opts = append(opts, kgo.DialTLSConfig(tlsConfig.Clone()))
		}
		if useSASL {
			opts = append(opts, kgo.SASL(mechanism))
		}
		return opts
	}
}

// A login is who to authenticate as.
type login struct {
	module         string // "PLAIN" or "SCRAM" from JAAS, else empty
	user, password string
	token          bool // a delegation token
}

func (c *Config) loadSASL(l *loader) sasl.Mechanism {
	var who login
	if l.has("sasl.jaas.config") {
		var err error
		if who, err = parseJAAS(l.entries["sasl.jaas.config"].value); err != nil {
			l.fail("sasl.jaas.config", "%w", err)
			return nil
		}
	}
	// These win, so that the password can come from the environment.
	who.user = cmp.Or(l.entries["sasl.username"].value, who.user)
	who.password = cmp.Or(l.entries["sasl.password"].value, who.password)
	if who.user == "" || who.password == "" {
		l.fail("security.protocol", "SASL needs a user name and a password, in sasl.jaas.config or in sasl.username and sasl.password")
		return nil
	}

	name := get[string](c, "sasl.mechanism")
	if name != "" && !strings.HasPrefix(name, who.module) {
		l.fail("sasl.mechanism", "%s does not go with the %s login module of sasl.jaas.config", name, who.module)
		return nil
	}
	scramAuth := scram.Auth{User: who.user, Pass: who.password, IsToken: who.token}
	switch name {
	case "PLAIN":
		return plain.Auth{User: who.user, Pass: who.password}.AsMechanism()
	case "SCRAM-SHA-256":
		return scramAuth.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return scramAuth.AsSha512Mechanism()
	default:
		l.fail("sasl.mechanism", "SASL needs it; choose one of PLAIN, SCRAM-SHA-256, SCRAM-SHA-512")
		return nil
	}
}
