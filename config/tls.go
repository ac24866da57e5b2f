package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

func storeType(value string) (any, error) {
	if !strings.EqualFold(value, "PEM") {
		return nil, errors.New(convertStore)
	}
	return "PEM", nil
}

// hostnameCheck reports whether to check a broker's name against its certificate.
func hostnameCheck(value string) (any, error) {
	v, err := oneOf("https", "none", "")(value)
	if err != nil {
		return nil, errors.New("choose https, or none or nothing to turn the check off")
	}
	return v == "https", nil
}

// tlsVersions keeps the versions that are still safe, as a current JDK does.
func tlsVersions(value string) (any, error) {
	invalid := errors.New("list TLSv1.2, TLSv1.3 or both")
	var versions []uint16
	for _, name := range splitList(strings.ToLower(value)) {
		switch name {
		case "tlsv1.2":
			versions = append(versions, tls.VersionTLS12)
		case "tlsv1.3":
			versions = append(versions, tls.VersionTLS13)
		case "tlsv1", "tlsv1.1":
		default:
			return nil, invalid
		}
	}
	if versions == nil {
		return nil, invalid
	}
	return versions, nil
}

func (c *Config) loadTLS(l *loader) *tls.Config {
	t := &tls.Config{MinVersion: tls.VersionTLS12}
	if versions, ok := lookup[[]uint16](c, "ssl.enabled.protocols"); ok {
		t.MinVersion, t.MaxVersion = slices.Min(versions), slices.Max(versions)
	}
	if get[string](c, "ssl.protocol") == "TLSv1.2" {
		if t.MaxVersion = tls.VersionTLS12; t.MinVersion > t.MaxVersion {
			l.fail("ssl.protocol", "ssl.enabled.protocols rules TLSv1.2 out")
		}
	}

	if roots, name := l.pem("ssl.truststore.certificates", "ssl.truststore.location"); roots != nil {
		t.RootCAs = x509.NewCertPool()
		if !t.RootCAs.AppendCertsFromPEM(roots) {
			l.fail(name, "it holds no valid certificate")
		}
	}
	t.Certificates = l.clientCertificate()

	if verify, ok := lookup[bool](c, "enable.ssl.certificate.verification"); ok && !verify {
		l.warn("%s is false: anyone can pose as a broker", l.entries["enable.ssl.certificate.verification"].label())
		t.InsecureSkipVerify = true
	} else if check, ok := lookup[bool](c, hostnameCheckKey); ok && !check {
		l.warn("%s turns off the check of brokers' host names", l.entries[hostnameCheckKey].label())
		// crypto/tls cannot drop the name check alone, so the chain is checked here.
		t.InsecureSkipVerify = true
		t.VerifyConnection = verifyChain(t.RootCAs)
	}
	return t
}

func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		opts := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			opts.Intermediates.AddCert(cert)
		}
		if _, err := state.PeerCertificates[0].Verify(opts); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}

func (l *loader) clientCertificate() []tls.Certificate {
	failures := len(l.errs)
	key, keyName := l.pem("ssl.keystore.key", "ssl.key.location", "ssl.keystore.location")
	if len(l.errs) > failures {
		return nil
	}
	chain, chainName := l.pem("ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.keystore.location")
	switch {
	case len(l.errs) > failures, key == nil && chain == nil:
	case key == nil:
		l.fail(chainName, "it needs its key, in ssl.key.location or ssl.keystore.key")
	case chain == nil:
		l.fail(keyName, "it needs its certificate, in ssl.certificate.location or ssl.keystore.certificate.chain")
	default:
		cert, err := tls.X509KeyPair(chain, key)
		if err == nil {
			return []tls.Certificate{cert}
		}
		l.fail(keyName, "%w", err)
	}
	return nil
}

// pem returns the PEM blocks of whichever key is set, and its name. The first
// key holds the text itself and the others hold paths.
func (l *loader) pem(names ...string) (blocks []byte, name string) {
	set := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !l.has(name) })
	if len(set) == 0 {
		return nil, ""
	}
	if name = set[0]; len(set) > 1 {
		l.fail(name, "it cannot be used with %s; keep one", l.entries[set[1]].label())
		return nil, name
	}
	content := l.entries[name].value
	if name != names[0] {
		data, err := readFile(content)
		if err != nil {
			l.fail(name, "%w", err)
			return nil, name
		}
		content = decodeText(data)
	}
	blocks, err := tidyPEM(content)
	if err != nil {
		l.fail(name, "%w", err)
	}
	return blocks, name
}

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END [A-Z0-9 ]+-----`)

// tidyPEM restores the line ends that PEM loses in a .properties value, or
// keeps as the two characters \n in a variable.
func tidyPEM(content string) ([]byte, error) {
	var blocks []byte
	for _, m := range pemBlock.FindAllStringSubmatch(content, -1) {
		kind, body := m[1], strings.ReplaceAll(m[2], `\n`, "")
		if kind == "ENCRYPTED PRIVATE KEY" || strings.Contains(body, "Proc-Type:") {
			return nil, errors.New(decryptKey)
		}
		blocks = fmt.Appendf(blocks, "-----BEGIN %s-----\n%s\n-----END %[1]s-----\n", kind, strings.Join(strings.Fields(body), ""))
	}
	if blocks == nil {
		return nil, errors.New("it holds no PEM block: " + convertStore)
	}
	return blocks, nil
}
