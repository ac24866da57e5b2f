package certstore

import (
	"bytes"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"golang.org/x/text/encoding/charmap"
)

// jksPassword returns a byte for each character, as the library expects.
func jksPassword(password string) ([]byte, error) {
	latin1, err := charmap.ISO8859_1.NewEncoder().Bytes([]byte(password))
	if err != nil {
		return nil, errors.New("kpress can read a JKS store only if its passwords are in Latin-1")
	}
	return latin1, nil
}

func openJKS(data []byte, password string) (keystore.KeyStore, error) {
	store := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if password == "" && len(data) > sha1.Size {
		// Only the digest at the end needs the password. Java skips it without
		// one, and the library cannot, so it gets the empty password's digest.
		body := data[:len(data)-sha1.Size]
		digest := sha1.Sum(slices.Concat([]byte("Mighty Aphrodite"), body))
		data = slices.Concat(body, digest[:])
	}
	latin1, err := jksPassword(password)
	if err == nil && store.Load(bytes.NewReader(data), latin1) != nil {
		err = errStorePassword
	}
	return store, err
}

// jksRoots follows Java, which also trusts each key's own certificate.
func jksRoots(data []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJKS(data, password)
	if err != nil {
		return nil, err
	}
	var trusted []keystore.Certificate
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate)
		} else if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			trusted = append(trusted, chain[0])
		}
	}
	return jksCertificates(trusted), nil
}

// jksCertificates passes over certificates that Go cannot parse, as old copies
// of Java's cacerts have some.
func jksCertificates(stored []keystore.Certificate) []*x509.Certificate {
	var certs []*x509.Certificate
	for _, c := range stored {
		if cert, err := x509.ParseCertificate(c.Content); err == nil {
			certs = append(certs, cert)
		}
	}
	return certs
}

func jksIdentities(data []byte, storePassword, keyPassword string) ([]tls.Certificate, error) {
	store, err := openJKS(data, storePassword)
	if err != nil {
		return nil, err
	}
	latin1, err := jksPassword(keyPassword)
	if err != nil {
		return nil, err
	}
	var ids []tls.Certificate
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, latin1)
		if err != nil {
			return nil, errKeyPassword
		}
		key, err := parseKey(entry.PrivateKey)
		if err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
		id, err := identity(key, jksCertificates(entry.CertificateChain))
		if err != nil {
			return nil, fmt.Errorf("entry %q: %w", alias, err)
		}
		ids = append(ids, id)
	}
	if ids == nil {
		return nil, errNoKey
	}
	return ids, nil
}
