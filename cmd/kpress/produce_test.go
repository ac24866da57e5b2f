package main

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

// A topicFixture is a cluster with the topic "t", of three partitions.
type topicFixture struct {
	*kfake.Cluster
	t *testing.T
}

func newTopicFixture(t *testing.T, opts ...kfake.Opt) topicFixture {
	t.Helper()
	cluster, _ := fakeCluster(t, append(opts, kfake.SeedTopics(3, "t"))...)
	return topicFixture{cluster, t}
}

func (f topicFixture) args(command string, more ...string) []string {
	return append([]string{command, "--brokers", f.ListenAddrs()[0], "--topic", "t"}, more...)
}

// produce checks the exit status, and that standard error says each of texts.
func (f topicFixture) produce(stdin string, args []string, status int, texts ...string) {
	f.t.Helper()
	runLine(f.t, stdin, f.args("produce", args...)...).reports(f.t, status, texts...)
}

func (f topicFixture) wantConsumed(want string, args ...string) {
	f.t.Helper()
	if o := runLine(f.t, "", f.args("consume", args...)...); o.status != 0 || o.stdout != want {
		f.t.Errorf("consume %q: got %+v, want %q", args, o, want)
	}
}

func (o outcome) reports(t *testing.T, status int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if o.status != status || !strings.Contains(o.stderr, text) {
			t.Errorf("want status %d and %q, got %+v", status, text, o)
		}
	}
}

var toFirst = []string{"--partition", "0"}

func TestProduceFilesAndStandardInput(t *testing.T) {
	f := newTopicFixture(t)
	events := eventLines(50 << 10)
	settings := tempFile(t, "client.properties", "compression.type=GZIP\r\ncompression.allowed.providers=go\r\nlingr.ms=1\r\n")
	args := append(toFirst, "--config", settings, tempFile(t, "a", "\ufeffone\r\n\r\ntwo"), "-", tempFile(t, "b", events))
	f.produce("three\n", args, 0, "produced "+count(3+strings.Count(events, "\n"), "record"), "gzip by go, ratio", "nearest known one is linger.ms")
	f.wantConsumed("one\ntwo\nthree\n"+events, "-e")
}

func TestProduceKeys(t *testing.T) {
	f := newTopicFixture(t)
	f.produce("a\tb\tc\n\tempty key\nempty value\t\n-\t-\n", append(toFirst, "--key-separator", `\t`, "--null-marker", "-"), 0, "produced 4 records")
	f.wantConsumed("a=b\tc\n=empty key\nempty value=\nnull=null\n", "-e", "--key-separator", "=")

	f = newTopicFixture(t)
	f.produce("abc:v\n", []string{"--key-separator", ":"}, 0, "produced 1 record (4 bytes)")
	f.wantConsumed("v\n", "-e", "--partition", fmt.Sprint(479470107%3)) // Java's hash of abc
}

func TestProduceGoesOnPastABadLine(t *testing.T) {
	f := newTopicFixture(t)
	input := "k:1\nno separator\n\nk:" + strings.Repeat("x", 2<<20) + "\nk:2\n"
	f.produce(input, []string{"--key-separator", ":"}, exitFailure,
		"stdin:2: the line has no key separator", "stdin:4: producer: a record of", "2 of 4 records not acknowledged")
	f.wantConsumed("1\n2\n", "-e")
}

func TestProduceNamesOnlyTheLineThatIsTooLong(t *testing.T) {
	f := newTopicFixture(t, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "131072"}))
	short := strings.Repeat("short\n", 10)
	o := runLine(t, short+strings.Repeat("x", 200_000)+"\n"+short, f.args("produce", toFirst...)...)
	if o.reports(t, exitFailure, "stdin:11: producer: a record of 200000 bytes", "1 of 21 records"); strings.Count(o.stderr, "stdin:") != 1 {
		t.Errorf("other lines are named in %q", o.stderr)
	}
	f.wantConsumed(short+short, "-e")
}

func TestProduceFailsBeforeSending(t *testing.T) {
	f := newTopicFixture(t)
	good := tempFile(t, "good", "line\n")
	f.produce("", []string{good, filepath.Join(t.TempDir(), "missing")}, exitFailure, "missing")
	f.produce("", []string{good, t.TempDir()}, exitFailure, "is a folder")
	f.produce("line\n", []string{"--compression", "brotli"}, exitUsage, "gzip, snappy")
	f.produce("line\n", []string{"--key-separator", ""}, exitUsage, "--key-separator is empty")
	f.produce("line\n", []string{"--partition", "-1"}, exitUsage, "negative")
	f.produce("line\n", []string{"--partition", "3"}, exitFailure, "partition t[3] does not exist")
	f.wantConsumed("", "-e")

	args := f.args("produce", good)
	f.Close()
	runLine(t, "", args...).reports(t, exitFailure, "cannot connect to "+args[2])
}

// start runs a command whose input stays open. Each write to it returns once
// the command has read it.
func start(t *testing.T, args []string) (stdin io.Writer, interrupt func(), wait func() outcome) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	t.Cleanup(func() { _ = w.Close() })
	done := make(chan outcome, 1)
	go func() {
		var stdout, stderr strings.Builder
		status := execute(ctx, args, r, &stdout, &stderr)
		done <- outcome{status, stdout.String(), stderr.String()}
	}()
	return w, cancel, func() outcome { return <-done }
}

func TestProduceStopsAtAMissingTopic(t *testing.T) {
	t.Parallel()
	stdin, _, wait := start(t, newTopicFixture(t).args("produce", "--topic", "missing"))
	fmt.Fprintln(stdin, "line")
	wait().reports(t, exitFailure, "1 of 1 record not acknowledged", "topic missing does not exist")
}

func TestProduceFlushesOnInterrupt(t *testing.T) {
	f := newTopicFixture(t)
	settings := tempFile(t, "client.properties", "linger.ms=60000")
	stdin, interrupt, wait := start(t, f.args("produce", "--partition", "0", "--config", settings))
	fmt.Fprint(stdin, "first line\nsecond line\n")
	fmt.Fprint(stdin, "half a li") // read only once the lines before it are buffered
	interrupt()
	wait().reports(t, exitInterrupted, "produced 2 records", "stopped reading after stdin:2")
	f.wantConsumed("first line\nsecond line\n", "-e")
}
