package config_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/kpress-go/kpress/config"
)

// An identity is a self-signed certificate and its key.
type identity struct {
	cert, key string // PEM
	pair      tls.Certificate
}

func newIdentity(t *testing.T, host net.IP) identity {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{host}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(err)
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	return identity{
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes})),
		tls.Certificate{Certificate: [][]byte{cert}, PrivateKey: key},
	}
}

var loopback, elsewhere = net.IPv4(127, 0, 0, 1), net.IPv4(127, 0, 0, 2)

// inline writes PEM as a continued value, which joins its lines.
func inline(pem string) string { return strings.ReplaceAll(strings.TrimSpace(pem), "\n", " \\\n  ") }

// checkConnections connects with each file. It wants success, or an error with the given text.
func checkConnections(t *testing.T, files map[string]string, opts ...kfake.Opt) {
	t.Helper()
	cluster, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1))...)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	for file, want := range files {
		err := newClient(t, mustParse(t, "bootstrap.servers="+cluster.ListenAddrs()[0]+"\n"+file)).Ping(t.Context())
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v, want %q", file, err, want)
		}
	}
}

func TestTLSVerifiesTheBroker(t *testing.T) {
	broker, misnamed := newIdentity(t, loopback), newIdentity(t, elsewhere)
	const ssl = "security.protocol=ssl\n"
	trust := func(id identity) string { return ssl + "ssl.truststore.location=" + writeFile(t, id.cert) + "\n" }
	windows := "\ufeff" + strings.ReplaceAll(misnamed.cert+broker.cert, "\n", "\r\n")
	checkConnections(t, map[string]string{
		trust(broker) + "ssl.truststore.type=PEM":                  "",
		ssl + "ssl.ca.location=" + writeFile(t, windows):           "",
		ssl + "ssl.truststore.certificates=" + inline(broker.cert): "",
		trust(broker) + "ssl.enabled.protocols=TLSv1.2,TLSv1.1":    "",
		trust(broker) + "ssl.enabled.protocols=TLSv1.3":            "protocol version",
		ssl + "enable.ssl.certificate.verification=false":          "",
		ssl:             "failed to verify certificate",
		trust(misnamed): "failed to verify certificate",
	}, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{broker.pair}, MaxVersion: tls.VersionTLS12}))

	checkConnections(t, map[string]string{
		trust(misnamed): "not 127.0.0.1",
		trust(misnamed) + "ssl.endpoint.identification.algorithm=HTTPS":                    "not 127.0.0.1",
		trust(misnamed) + "ssl.endpoint.identification.algorithm=":                         "",
		trust(misnamed) + "ssl.endpoint.identification.algorithm=\nssl.protocol=TLSv1.2":   "protocol version",
		trust(broker) + "ssl.endpoint.identification.algorithm=none\nssl.protocol=TLSv1.3": "failed to verify certificate",
	}, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{misnamed.pair}, MinVersion: tls.VersionTLS13}))
}

func TestTLSClientCertificate(t *testing.T) {
	broker, client := newIdentity(t, loopback), newIdentity(t, loopback)
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM([]byte(client.cert))
	base := "security.protocol=SSL\nssl.ca.location=" + writeFile(t, broker.cert) + "\n"
	checkConnections(t, map[string]string{
		base + "ssl.keystore.type=PEM\nssl.keystore.location=" + writeFile(t, client.key+client.cert):                     "",
		base + "ssl.certificate.location=" + writeFile(t, client.cert) + "\nssl.key.location=" + writeFile(t, client.key): "",
		base + "ssl.keystore.certificate.chain=" + inline(client.cert) + "\nssl.keystore.key=" + inline(client.key):       "",
		base + "ssl.protocol=TLSv1.2": "tls",
	}, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{broker.pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients}))
}

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule"
)

func withSASL(mechanism, rest string) string {
	return "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=" + mechanism + "\n" + rest
}

func jaas(module, options string) string {
	return "sasl.jaas.config=" + module + " required " + options
}

func TestSASL(t *testing.T) {
	const awkward = `a "b';${c}\d`
	checkConnections(t, map[string]string{
		withSASL("PLAIN", jaas(plainModule, `username="plain" password="a \\"b';${c}\\\\d";`)):                   "",
		withSASL("plain", jaas(plainModule, "\\\n  username = 'plain' \\\n"+`password='\\141 "b\\';${c}\\\\d'`)): "",
		withSASL("PLAIN", "sasl.username=plain\nsasl.password=a \"b';${c}\\\\d  "):                               "",
		withSASL("SCRAM-SHA-256", jaas(scramModule, `username=small password=pw;`)):                              "",
		withSASL("SCRAM-SHA-512", jaas(scramModule, `username="large" password="old";`)+"\nsasl.password=pw"):    "",
		withSASL("SCRAM-SHA-512", jaas(scramModule, `username="large" password="old";`)):                         "EOF",
	}, kfake.EnableSASL(), kfake.Superuser("PLAIN", "plain", awkward),
		kfake.Superuser("SCRAM-SHA-256", "small", "pw"), kfake.Superuser("SCRAM-SHA-512", "large", "pw"))
}

func TestSecurityIsNeverIgnored(t *testing.T) {
	id, other := newIdentity(t, loopback), newIdentity(t, loopback)
	const ssl = "security.protocol=SSL\n"
	encrypted := strings.ReplaceAll(id.key, "PRIVATE", "ENCRYPTED PRIVATE")
	for file, want := range map[string]string{
		"security.protocol=TLS":                                                       "PLAINTEXT, SSL, SASL_PLAINTEXT, SASL_SSL",
		"securty.protocol=SSL":                                                        "nearest that it knows is security.protocol",
		"SECURITY_PROTOCOL=SSL":                                                       "security.protocol",
		"producer.security.protocol=SSL":                                              "cannot honour",
		"bootstrap.servers=SASL_SSL://a:1":                                            "asks for TLS",
		"ssl.truststore.location=ca.pem":                                              "PLAINTEXT, which would ignore it",
		ssl + "sasl.username=u":                                                       "SSL, which would ignore it",
		"state.dir=C:\\\nsecurity.protocol=SSL":                                       "joins the next",
		"config.providers=file":                                                       "KPRESS_SASL_PASSWORD",
		ssl + "ssl.crl.location=crl.pem":                                              "cannot honour",
		ssl + "ssl.cipher.suites=TLS_AES_128":                                         "cipher suites",
		ssl + "ssl.enabled.protocols=TLSv1.1":                                         "TLSv1.2",
		ssl + "ssl.truststore.type=JKS":                                               "keytool",
		ssl + "ssl.truststore.password=changeit":                                      "openssl pkcs12",
		ssl + "ssl.key.password=changeit":                                             "openssl pkey",
		ssl + "ssl.ca.location=no/such/file":                                          "no/such/file",
		ssl + "ssl.ca.pem=" + inline(id.key):                                          "no valid certificate",
		ssl + "ssl.key.pem=" + inline(id.key):                                         "needs its certificate",
		ssl + "ssl.key.pem=" + inline(encrypted):                                      "encrypted",
		ssl + "ssl.ca.pem=x\nssl.ca.location=y":                                       "keep one",
		ssl + "ssl.certificate.pem=" + inline(id.cert):                                "needs its key",
		ssl + "ssl.keystore.location=" + writeFile(t, other.key+id.cert):              "does not match",
		ssl + "ssl.truststore.location=" + writeFile(t, "\xfe\xed\xfe\xed\x00\x00"):   "PEM only",
		withSASL("GSSAPI", ""):                                                        "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512",
		withSASL("PLAIN", "sasl.kerberos.service.name=kafka"):                         "cannot honour",
		withSASL("PLAIN", "sasl.username=u"):                                          "a password",
		withSASL("", "sasl.username=u\nsasl.password=p"):                              "sasl.mechanism",
		withSASL("PLAIN", jaas(scramModule, "username=u password=p;")):                "does not go with",
		withSASL("PLAIN", jaas("com.sun.security.auth.module.Krb5LoginModule", ";")):  "login module",
		withSASL("PLAIN", jaas(plainModule, "username=u password=p extension=x;")):    "options",
		withSASL("PLAIN", jaas(plainModule, "username=u password=p; Other required")): "use the form",
	} {
		wantInvalid(t, file, want)
	}
	if _, err := parse("", config.WithEnv([]string{"KPRESS_SASL_PASWORD=p"})); !strings.Contains(fmt.Sprint(err), "KPRESS_SASL_PASSWORD") {
		t.Errorf("a misspelt variable: %v", err)
	}
}

func TestSecretsAreNeverShown(t *testing.T) {
	const password = "hunter2"
	id := newIdentity(t, loopback)
	keyLine := strings.Split(id.key, "\n")[2]
	const ssl = "security.protocol=SSL\n"
	for _, file := range []string{
		withSASL("PLAIN", "sasl.username=u\nsasl.password=hunter2"),
		withSASL("SCRAM-SHA-256", jaas(scramModule, `username="u" password="hunter2";`)),
		withSASL("PLAIN", jaas(plainModule, `username="u" password="hunter2;`)),
		withSASL("PLAIN", jaas(plainModule, `username="u" password="a" hunter2="b";`)),
		withSASL("PLAIN", jaas(plainModule, "\nusername=\"u\"\npassword=\"hunter2\";")),
		withSASL("PLAIN", "sasl.jaas.config=hunter2 required;"),
		withSASL("PLAIN\\", "sasl.password=hunter2"),
		"client.id=a\\\nsasl.password hunter2",
		"sasl.password=\nhunter2",
		"sasl.password=\nhunter2=a b",
		"sasl.password\n=hunter2",
		`sasl.password=hunter2\u`,
		"sasl.passwrd=hunter2",
		"sasl.password-hunter2",
		"sasl.password.hunter2=a",
		"basic.auth.user.info=u:hunter2",
		"ssl.key.password=hunter2",
		"bootstrap.servers=kafka://u:hunter2@a:1",
		ssl + "ssl.certificate.pem=" + inline(id.cert) + "\nssl.key.pem=" + inline(id.key),
		ssl + "ssl.key.pem=" + id.key,
		ssl + "ssl.key.location=" + inline(id.key),
	} {
		var shown bytes.Buffer
		logger := slog.New(slog.NewJSONHandler(&shown, nil))
		c, err := parse(file, config.WithLogger(logger))
		fmt.Fprintf(&shown, "%+v", err)
		if c != nil {
			logger.Info("read", "config", c, "copy", *c)
			fmt.Fprintf(&shown, "%v %+[1]v %#[1]v %s %v %+[3]v %#[3]v %+v", c, c.Warnings(), *c, c.ClientOpts())
		}
		if s := shown.String(); strings.Contains(s, password) || strings.Contains(s, keyLine[:12]) {
			t.Errorf("%q showed %s", file, s)
		}
	}
}
