package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

// refused matches the settings that another client's definitions accept and
// kpress refuses on purpose. docs/configuration.md gives the reasons.
var refused = regexp.MustCompile(`^(` + strings.Join([]string{
	// Protection that kpress cannot give.
	`(config|security|ssl)\.providers?=`, `ssl\.(cipher|curves|sigalgs|crl|engine|ca\.certificate\.stores)`,
	`sasl\.(login|client\.callback\.handler)\.class=`, `sasl\.oauthbearer\.(assertion|config|metadata)`,
	`sasl\.oauthbearer\.grant\.type=urn`, `enable\.sasl\.oauthbearer\.unsecure\.jwt=`,
	// The broker would refuse these.
	`replication\.factor=(0|-\d{2,}|\d{6,})$`, `(request\.required\.)?acks=1000$`,
}, "|") + `)`)

// contexts give each kind of key the company in which it has a meaning.
var contexts = map[string]string{
	"ssl.":                  "security.protocol=SSL",
	"enable.ssl.":           "security.protocol=SSL",
	"sasl.":                 "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=u\nsasl.password=p",
	"security.protocol=sas": "sasl.mechanism=PLAIN\nsasl.username=u\nsasl.password=p",
	"heartbeat.":            "session.timeout.ms=2147483647",
	"compression.codec=":    "compression.level=1",
}

// checkKey wants kpress to know the key, and to load each of the values in a way
// that franz-go accepts.
func checkKey(t *testing.T, key string, values []string) {
	if c, err := parse(key + "=x"); !refused.MatchString(key+"=") && (strings.Contains(fmt.Sprint(err), "cannot honour") ||
		err == nil && slices.ContainsFunc(c.Warnings(), func(w string) bool { return strings.Contains(w, "unknown") })) {
		t.Errorf("%s is not known", key)
	}
	for _, value := range values {
		setting, context := key+"="+value, ""
		for start, lines := range contexts {
			if strings.HasPrefix(strings.ToLower(setting), start) {
				context = lines
			}
		}
		c, err := parse(context, setting)
		if err == nil {
			err = kgo.ValidateOpts(slices.Concat(c.ClientOpts(), c.ProducerOpts(), c.ConsumerOpts())...)
		}
		if err == nil {
			_, err = c.Codecs()
		}
		// Every client wants heartbeats more often than the session's time-out.
		if err != nil && !refused.MatchString(setting) && !strings.Contains(err.Error(), "must be below session.timeout.ms") {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestWhateverJavaAcceptsLoads(t *testing.T) {
	keys := askJava[map[string]struct{ Accepted []string }](t, "keys",
		"-9223372036854775808", "-2147483648", "-1", "0", "1", "+5", "1000", "32767", "2147483647", "9223372036854775807", "0.75",
		"true", "FALSE", "by_duration:PT1H", "by_duration:P1DT0.5S", "host:1", "https://host:1")
	if len(keys) < 150 || len(keys["linger.ms"].Accepted) < 5 {
		t.Fatalf("Java's answer is too short: %v", keys)
	}
	for key, definition := range keys {
		checkKey(t, key, definition.Accepted)
	}
}

func TestEveryTopicSettingIsPassedOn(t *testing.T) {
	names := askJava[[]string](t, "topic")
	if !slices.Contains(names, "min.insync.replicas") {
		t.Fatalf("Java's answer: %q", names)
	}
	for _, name := range names {
		if got := must(parse("topic." + name + "=x")).TopicSettings(); got[name] != "x" && !strings.HasPrefix(name, "internal.") {
			t.Errorf("topic.%s is dropped", name)
		}
	}
}

func TestWhateverLibrdkafkaAcceptsLoads(t *testing.T) {
	// The columns are the key, the kind of client, the range, the default and more.
	row := regexp.MustCompile(`(?m)^([a-z]\S*) *\| *[*CP] *\|([^|]*)\|.*$`)
	rows := row.FindAllStringSubmatch(string(harness.Output(t, harness.Command(t, "kcat", "-X", "list"))), -1)
	if len(rows) < 100 {
		t.Fatalf("kcat lists %d keys", len(rows))
	}
	for _, row := range rows {
		if strings.Contains(row[0], "see dedicated API") {
			continue // a file cannot set it
		}
		checkKey(t, row[1], strings.Fields(strings.NewReplacer(" .. ", " ", ",", " ").Replace(row[2])))
	}
}
