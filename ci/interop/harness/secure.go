package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// secure returns the settings and format arguments of a SASL_SSL listener.
func (b *Broker) secure(users map[string]string) (settings, formatArgs []string) {
	b.tb.Helper()
	keyStore := filepath.Join(b.dir, "keystore.pem")
	b.CAFile = filepath.Join(b.dir, "ca.pem")
	if err := writeCertificate(b.CAFile, keyStore); err != nil {
		b.tb.Fatal(err)
	}
	var plain strings.Builder
	for name, password := range users {
		fmt.Fprintf(&plain, " user_%s=%q", name, password)
		for _, hash := range []string{"SHA-256", "SHA-512"} {
			formatArgs = append(formatArgs, "--add-scram", fmt.Sprintf("SCRAM-%s=[name=%s,password=%s]", hash, name, password))
		}
	}
	const jaas = "listener.name.sasl_ssl.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required%s;"
	return []string{
		"ssl.keystore.type=PEM",
		"ssl.keystore.location=" + keyStore,
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		fmt.Sprintf(jaas, "plain", "plain.PlainLoginModule", plain.String()),
		fmt.Sprintf(jaas, "scram-sha-256", "scram.ScramLoginModule", ""),
		fmt.Sprintf(jaas, "scram-sha-512", "scram.ScramLoginModule", ""),
	}, formatArgs
}

// writeCertificate writes a self-signed certificate for loopback to certFile,
// and with its key to keyStore.
func writeCertificate(certFile, keyStore string) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "kpress test broker"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:              []string{"localhost"},
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	return errors.Join(
		os.WriteFile(certFile, certPEM, 0o600),
		os.WriteFile(keyStore, append(keyPEM, certPEM...), 0o600))
}
