package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/config"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// askJava runs a command of testdata/Reference.java.
func askJava[T any](t *testing.T, command string, inputs ...string) (answer T) {
	cmd := harness.CompileJava(t, "testdata/Reference.java").Command(t, command)
	cmd.Stdin = bytes.NewReader(must(json.Marshal(append([]string{}, inputs...))))
	if err := json.Unmarshal(harness.Output(t, cmd), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

var quiet = []config.Option{config.WithEnv(nil), config.WithLogger(slog.New(slog.DiscardHandler))}

func parse(lines ...string) (*config.Config, error) {
	return config.Parse([]byte(strings.Join(lines, "\n")), quiet...)
}

// shuffles returns texts that are made of random pieces.
func shuffles(count, most int, prefix string, pieces ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, count)
	for i := range texts {
		texts[i] = prefix
		for range random.IntN(most) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return texts
}

func TestSyntaxIsJavas(t *testing.T) {
	// Keys that start like this are kept whatever follows, with any value.
	const open = "topic.confluent."
	files := shuffles(20_000, 16, open,
		"\n"+open, "\r\n "+open, "\r"+open, "\n", "\\\n", "\\\r\n", "\\\n\t", `\`, `\\`, `\ `, " ", "\t", "\f", "=", ":", "#", "!", "\n#", "\n!",
		"a", "b", "é", "😀", `\t`, `\n`, `\u00e9`, `\uD83D\uDE00`, `\u12`, `\=`, `"`, "${a}")
	compared := 0
	for i, java := range askJava[[]map[string]string](t, "properties", files...) {
		want := map[string]string{}
		for key, value := range java {
			if value = strings.TrimSpace(value); value != "" && strings.HasPrefix(key, open) {
				want[strings.TrimPrefix(key, "topic.")] = value
			}
		}
		_, keyless := java[""]
		switch c, err := parse(files[i]); {
		case keyless && strings.Contains(fmt.Sprint(err), "no key"): // refused on purpose
		case (err != nil) != (java == nil):
			t.Fatalf("%q: got the error %v, and Java read %q", files[i], err, java)
		case err == nil && !maps.Equal(c.TopicSettings(), want):
			t.Fatalf("%q: got %q, and Java %q", files[i], c.TopicSettings(), want)
		case err == nil && len(want) > 0:
			compared++
		}
	}
	if compared < len(files)/5 {
		t.Errorf("only %d files had settings to compare", compared)
	}
}

func TestJAASIsKafkas(t *testing.T) {
	values := shuffles(5000, 6, "org.apache.kafka.common.security.plain.PlainLoginModule required",
		` username="u"`, ` password="p q;"`, ` password='a"b'`, ` password="\101\t\\\"//"`, ` username = plain`, ` debug=true`, ` a-b_c$="/*"`,
		` username=a.b-c_1`, ` /* "x" ; */`, " // username=\"x\";\n", "\n", "\t")
	for i := range values {
		values[i] += []string{";", " ;", "; // the end", "; /* the end */"}[i%4]
	}
	compared := 0
	for i, java := range askJava[[]map[string]string](t, "jaas", values...) {
		if java == nil {
			continue
		}
		check := config.WithSASLFunc("PLAIN", func(login config.Login) (sasl.Mechanism, error) {
			compared++
			for _, name := range []string{"username", "password", "debug", "a-b_c$"} {
				if got := login.Option(name); got != java[name] {
					t.Fatalf("%q: %s is %q, and in Java %q", values[i], name, got, java[name])
				}
			}
			return plain.Auth{}.AsMechanism(), nil
		})
		settings := map[string]string{"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": values[i]}
		if _, err := config.New(settings, append(quiet, check)...); err != nil {
			t.Fatalf("%q: %v", values[i], err)
		}
	}
	if compared < len(values)/2 {
		t.Errorf("Java accepted only %d values", compared)
	}
}
