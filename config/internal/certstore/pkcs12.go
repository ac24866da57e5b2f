package certstore

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"

	"software.sslmate.com/src/go-pkcs12"
)

func pkcs12Roots(data []byte, password string) ([]*x509.Certificate, error) {
	if cert, err := x509.ParseCertificate(data); err == nil { // a bare DER certificate starts alike
		return []*x509.Certificate{cert}, nil
	}
	certs, err := pkcs12.DecodeTrustStore(data, password)
	if password == "" && errors.Is(err, pkcs12.ErrIncorrectPassword) {
		if certs, err = pkcs12.DecodeTrustStore(withoutMAC(data), ""); err != nil {
			return nil, errStorePassword // its certificates are encrypted
		}
	}
	if err == nil {
		return certs, nil
	}
	// One file often serves as both key store and trust store.
	if _, leaf, others, chainErr := pkcs12.DecodeChain(data, password); chainErr == nil {
		return append(others, leaf), nil
	}
	return nil, pkcs12Error(err)
}

// withoutMAC drops the part of a store that checks its integrity.
func withoutMAC(data []byte) []byte {
	var store struct {
		Version int
		Content asn1.RawValue
	}
	if _, err := asn1.Unmarshal(data, &store); err != nil {
		return data
	}
	stripped, _ := asn1.Marshal(store) // the caller's decoder refuses a failure's nil
	return stripped
}

func pkcs12Identities(data []byte, password string) ([]tls.Certificate, error) {
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return nil, pkcs12Error(err)
	}
	id, err := identity(key, append([]*x509.Certificate{first}, others...))
	if err != nil {
		return nil, err
	}
	return []tls.Certificate{id}, nil
}

func pkcs12Error(err error) error {
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return errStorePassword
	}
	return fmt.Errorf("%w; `openssl pkcs12 -in STORE -out FILE.pem` converts it to PEM", err)
}
