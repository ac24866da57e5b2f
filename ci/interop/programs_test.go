package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
)

// The simulator must be in a process from its start, so this test runs the
// part of TestMatrix that concerns qat in another.
func TestQATSimulator(t *testing.T) {
	all := codec.Providers()
	qat := all[slices.IndexFunc(all, func(p codec.ProviderInfo) bool { return p.Name == "qat" })]
	if !qat.BuiltIn {
		t.Skip("needs the build tag qat")
	}
	if qat.Available || os.Getenv("KPRESS_QAT") != "" {
		t.Skip("TestMatrix covers qat in this process")
	}
	out, err := harness.Command(t, filepath.Join(harness.Root(), "ci", "qat"), "simulate",
		"go", "test", "-tags=qat", "-count=1", "-v", "-run=^TestMatrix$/gzip/(qat|default-writes)|^TestMatrix$/(lz4|zstd)/qat", ".").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, cell := range []string{
		"gzip/kpress-franz-qat-default-writes/java-reads",
		"gzip/kpress-franz-qat-default-writes/librdkafka-reads",
		"gzip/java-default-writes/kpress-franz-qat-reads",
		"lz4/kpress-franz-qat-default-writes/java-reads",
		"lz4/kpress-franz-qat-default-writes/librdkafka-reads",
		"zstd/kpress-franz-qat-default-writes/java-reads",
		"zstd/kpress-franz-qat-default-writes/librdkafka-reads",
	} {
		if !strings.Contains(string(out), "--- PASS: TestMatrix/"+cell) {
			t.Errorf("%s did not run:\n%s", cell, out)
		}
	}
}

// The example is a module of its own, which no other test builds.
func TestKafkaGoExample(t *testing.T) {
	out := harness.Output(t, harness.Command(t, "go", "run", "-C", filepath.Join(harness.Root(), "examples", "kafkago"), "."))
	want := regexp.MustCompile(`^1000 records came back\n(".+" compressed \d+ batches\n)+(".+" decompressed \d+ batches\n)+$`)
	if !want.Match(out) {
		t.Errorf("the example printed:\n%s", out)
	}
}
