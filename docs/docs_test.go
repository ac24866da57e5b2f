// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var root = os.DirFS("..")

// files returns the text of the project's files with the given extension.
func files(t *testing.T, extension string) map[string]string {
	texts := map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case path.Ext(name) != extension:
			return nil
		}
		text, err := fs.ReadFile(root, name)
		texts[name] = strings.ReplaceAll(string(text), "\r\n", "\n")
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("%d %s files, error %v", len(texts), extension, err)
	}
	return texts
}

func TestCodeInTheDocsIsCompiled(t *testing.T) {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	var sources strings.Builder
	for _, text := range files(t, ".go") {
		sources.WriteString(squeeze(text))
	}
	block := regexp.MustCompile("(?s)```go\n(.*?)```")
	for name, text := range files(t, ".md") {
		for _, match := range block.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(sources.String(), squeeze(match[1])) {
				t.Errorf("%s has code that no Go file has:\n%s", name, match[1])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := files(t, ".md")
	link := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]*))?\)`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for name, text := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := name
			if match[1] != "" {
				target = path.Join(path.Dir(name), match[1])
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if match[2] != "" && !hasHeading(pages[target], match[2]) {
				t.Errorf("%s: %s has no heading %q", name, target, match[2])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for line := range strings.Lines(strings.ToLower(page)) {
		title := strings.TrimSpace(punctuation.ReplaceAllString(line, ""))
		if strings.HasPrefix(line, "#") && strings.ReplaceAll(title, " ", "-") == anchor {
			return true
		}
	}
	return false
}
