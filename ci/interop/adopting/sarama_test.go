package adopting

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

// TestSaramaRecipe copies sarama, applies the lines that the manual shows, and
// runs testdata/patched against the copy.
func TestSaramaRecipe(t *testing.T) {
	harness.Brokers(t)
	goCommand := func(args ...string) string {
		return strings.TrimSpace(string(harness.Output(t, harness.Command(t, "go", args...))))
	}
	const module = "github.com/IBM/sarama"
	goCommand("mod", "download", module)
	dir := t.TempDir()
	fork := filepath.Join(dir, "sarama")
	if err := os.CopyFS(fork, os.DirFS(goCommand("list", "-m", "-f", "{{.Dir}}", module))); err != nil {
		t.Fatal(err)
	}
	_, patch, _ := strings.Cut(read(t, filepath.Join(harness.Root(), "docs", "adopting.md")), "```diff\n")
	patch, _, _ = strings.Cut(patch, "```")
	apply(t, fork, patch)
	write(t, filepath.Join(fork, "exposed.go"), "package sarama\n\nvar Compress, Decompress = compress, decompress\n")

	modfile := filepath.Join(dir, "go.mod")
	write(t, modfile, read(t, "../go.mod")+"\nreplace "+module+" => "+fork+"\n")
	write(t, filepath.Join(dir, "go.sum"), read(t, "../go.sum"))
	out, err := harness.Command(t, "go", "test", "-modfile", modfile, "-count=1", "-vet=off", "./testdata/patched").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// apply adds each "+" line after the line before it, in the file that "---" names.
func apply(t *testing.T, dir, patch string) {
	var path, previous string
	for line := range strings.Lines(patch) {
		switch {
		case strings.HasPrefix(line, "--- "):
			path = filepath.Join(dir, strings.TrimSpace(line[len("--- "):]))
		case line[0] == '+':
			text := read(t, path)
			if strings.Count(text, previous) != 1 {
				t.Fatalf("%s does not have this just once:\n%s", path, previous)
			}
			write(t, path, strings.Replace(text, previous, previous+line[1:], 1))
			previous += line[1:]
		default:
			previous = line[1:]
		}
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
