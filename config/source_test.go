package config_test

import (
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/config"
)

const cleanFile = `bootstrap.servers=a:1,b:2
client.id=café
compression.type=gzip
linger.ms=5
`

func inUTF16(order binary.AppendByteOrder, s string) string {
	var b []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
		b = order.AppendUint16(b, unit)
	}
	return string(b)
}

func TestSavedFormsReadAlike(t *testing.T) {
	replace := func(old, with string) func(string) string {
		return func(s string) string { return strings.ReplaceAll(s, old, with) }
	}
	// Each way of typing is tried with each way of saving.
	typed := map[string]func(string) string{
		"clean":              replace("", ""),
		"colon":              replace("=", ": "),
		"space":              replace("=", " "),
		"tabs":               replace("=", "\t=\t"),
		"indented":           replace("\n", "\n \t"),
		"trailing spaces":    replace("\n", " \t\u00a0\n"),
		"continued":          replace(",", ",\\\n    "),
		"continued key":      replace("linger.", "linger.\\\n  "),
		"continued to blank": replace("\n", "\\\n\n"),
		"continued to end":   replace("=5\n", "=5\\"),
		"comments":           replace("\n", "\n# C:\\users\\\n! acks=2\n\n"),
		"escapes":            strings.NewReplacer("é", `\u00E9`, ":", `\:`).Replace,
		"no last line end":   strings.TrimSpace,
		"repeated":           func(s string) string { return "linger.ms=bad\n" + s },
	}
	saved := map[string]func(string) string{
		"UTF-8":    replace("", ""),
		"BOM":      func(s string) string { return "\ufeff" + s },
		"joined":   func(s string) string { return "\ufeff#\n\ufeff" + s },
		"CRLF":     replace("\n", "\r\n"),
		"CR":       replace("\n", "\r"),
		"Latin-1":  strings.NewReplacer("é", "\xe9", "\u00a0", "\xa0").Replace,
		"UTF-16LE": func(s string) string { return inUTF16(binary.LittleEndian, s) },
		"UTF-16BE": func(s string) string { return inUTF16(binary.BigEndian, s) },
	}
	const want = "{bootstrap.servers=a:1,b:2, client.id=café, compression.type=gzip, linger.ms=5}"
	for typing, retype := range typed {
		for saving, save := range saved {
			if c, err := parse(save(retype(cleanFile))); err != nil || c.String() != want || c.Warnings() != nil {
				t.Errorf("%s, %s: got %v, %v", typing, saving, c, err)
			}
		}
	}
}

func TestEscapes(t *testing.T) {
	for written, want := range map[string]string{
		`\uD83D\ude00`:    "😀",
		`\\uD83D\\uDE00`:  `\uD83D\uDE00`,
		`C:\\kafka\\`:     `C:\kafka\`,
		`password:1@host`: "password:1@host",
		`a=b#c!d`:         "a=b#c!d",
		"a\\\n#b":         "a#b",
		`${a}${`:          "${a}${",
	} {
		if got := mustParse(t, "client.id="+written+"\nacks=all").ClientID(); got != want {
			t.Errorf("%s read as %q, want %q", written, got, want)
		}
	}
}

func TestAnEscapedSpaceContinuesNoLine(t *testing.T) {
	if c := mustParse(t, "client.id=abc\\ \ngroup.id=g"); c.String() != "{client.id=abc, group.id=g}" || c.Warnings() != nil {
		t.Errorf("got %v with warnings %q", c, c.Warnings())
	}
	wantWarning(t, "bootstrap.servers=a:1,\\  \n    broker.example.com:2", "line 2", "only if no space follows")
}

func TestMalformedFiles(t *testing.T) {
	wantInvalid(t, "acks=all\nstate.dir=C:\\users", "line 2", "backslash")
	wantInvalid(t, "\r\n\r\n=value", "line 3", "no key")
	wantInvalid(t, "a\x00c\x00k\x00s\x00", "not a .properties file")
	wantInvalid(t, strings.Repeat("\n", 1<<20+1), "1 MiB")
}

func TestTheWrongFileFloodsNoLog(t *testing.T) {
	if n := len(mustParse(t, strings.Repeat("some.line=of a log\n", 500)).Warnings()); n > 50 {
		t.Errorf("%d warnings", n)
	}
}

// Whatever is accepted, franz-go must accept too.
func FuzzParse(f *testing.F) {
	f.Add(cleanFile)
	f.Add("session.timeout.ms=100\nmetadata.max.age.ms=1000\nmax.request.size=1073741824\nfetch.max.bytes=1073741824")
	f.Add("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.jaas.config=PlainLoginModule required username=a password='\\\\101';")
	f.Add("producer.linger.ms=0.5\nconsumer.auto.offset.reset=by_duration:P1DT2.5S\ntopic.segment.ms=1\nretry.backoff.ms=0")
	f.Fuzz(func(t *testing.T, file string) {
		if strings.Contains(file, "location") {
			t.Skip("it would open files")
		}
		c, err := parse(file)
		if err != nil {
			if !errors.Is(err, config.ErrInvalid) {
				t.Fatal(err)
			}
			return
		}
		if err := kgo.ValidateOpts(allOpts(c)...); err != nil {
			t.Fatal(err)
		}
	})
}
