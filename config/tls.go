package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kpress-go/kpress/config/internal/certstore"
)

// storeType only checks the name: a store's own bytes tell its format.
var storeType = oneOf("PEM", "JKS", "PKCS12")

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

	t.RootCAs = l.roots("ssl.truststore.certificates", "ssl.truststore.location", l.entries["ssl.truststore.password"].value)
	t.Certificates = l.clientCertificates()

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

// roots returns the certificates that a key holds as text or that another names
// by path. It returns nil, for the system's, if neither is set.
func (l *loader) roots(textKey, pathKey, password string) *x509.CertPool {
	name := l.oneSet(textKey, pathKey)
	if name == "" {
		return nil
	}
	pool, err := readRoots(l.entries[name].value, name == pathKey, password)
	if err != nil {
		l.fail(name, "%w", err)
	}
	return pool
}

func readRoots(value string, isPath bool, password string) (*x509.CertPool, error) {
	if !isPath {
		return certstore.Roots([]byte(value), "")
	}
	info, err := os.Stat(value)
	switch {
	case err != nil && value == "probe": // librdkafka's word for the system's roots
		return nil, nil
	case err == nil && info.IsDir():
		return folderRoots(value)
	}
	data, err := readStore(value)
	if err != nil {
		return nil, err
	}
	return certstore.Roots(data, password)
}

// folderRoots reads the certificates in a folder's PEM files, and passes over
// whatever else it holds.
func folderRoots(folder string) (*x509.CertPool, error) {
	files, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	pool, found := x509.NewCertPool(), false
	for _, file := range files {
		path := filepath.Join(folder, file.Name())
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if data, err := readFile(path); err == nil && pool.AppendCertsFromPEM([]byte(decodeText(data))) {
			found = true
		}
	}
	if !found {
		return nil, fmt.Errorf("no file in %s holds a PEM certificate", folder)
	}
	return pool, nil
}

// readStore returns a binary store as it is, and PEM as UTF-8.
func readStore(path string) ([]byte, error) {
	data, err := readFile(path)
	if text := decodeText(data); strings.Contains(text, "-----BEGIN ") {
		return []byte(text), err
	}
	return data, err
}

func (l *loader) clientCertificates() []tls.Certificate {
	const store = "ssl.keystore.location"
	failures := l.failures
	keyName := l.oneSet("ssl.keystore.key", "ssl.key.location", store)
	chainName := l.oneSet("ssl.keystore.certificate.chain", "ssl.certificate.location", store)
	switch {
	case l.failures > failures:
	case keyName == "" && chainName == "":
		if l.has("ssl.keystore.password") {
			l.fail("ssl.keystore.password", "it needs its store, in ssl.keystore.location")
		}
	case keyName == "":
		l.fail(chainName, "it needs its key, in ssl.key.location or ssl.keystore.key")
	case chainName == "":
		l.fail(keyName, "it needs its certificate, in ssl.certificate.location or ssl.keystore.certificate.chain")
	default:
		content := l.content(keyName)
		if chainName != keyName {
			content = slices.Concat(content, []byte("\n"), l.content(chainName))
		}
		if l.failures > failures {
			return nil
		}
		certs, err := certstore.Identities(content, l.entries["ssl.keystore.password"].value, l.entries["ssl.key.password"].value)
		if err != nil {
			l.fail(keyName, "%w", err)
		}
		return certs
	}
	return nil
}

// content returns the named key's value, or the file that it is the location of.
func (l *loader) content(name string) []byte {
	value := l.entries[name].value
	if !strings.HasSuffix(name, ".location") {
		return []byte(value)
	}
	data, err := readStore(value)
	if err != nil {
		l.fail(name, "%w", err)
	}
	return data
}

// oneSet returns whichever of the names is set, or "". More than one is an error.
func (l *loader) oneSet(names ...string) string {
	set := slices.DeleteFunc(names, func(name string) bool { return !l.has(name) })
	if len(set) > 1 {
		l.fail(set[0], "it cannot be used with %s; keep one", l.entries[set[1]].label())
	}
	if len(set) != 1 {
		return ""
	}
	return set[0]
}
