package docs_test

import (
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"strings"
	"testing"
)

// layers returns the row of each package in the table of architecture.md.
func layers(t *testing.T) map[string]int {
	_, table, _ := strings.Cut(files(t, ".md")["docs/architecture.md"], "| --- | --- |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]int{}
	for row, line := range strings.Split(table, "\n") {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
			rows[name[1]] = row
		}
	}
	if rows["accel"] <= rows["codec"] {
		t.Fatalf("cannot read the table of packages: %v", rows)
	}
	return rows
}

func TestImportsPointDown(t *testing.T) {
	rows := layers(t)
	rows["accel/acceltest"] = rows["codec"] // it may use any provider
	rowOf := func(dir string) (int, bool) {
		for ; dir != "."; dir = path.Dir(dir) {
			if row, ok := rows[dir]; ok {
				return row, true
			}
		}
		return 0, false
	}
	for name, text := range files(t, ".go") {
		from, listed := rowOf(path.Dir(name))
		if !listed || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			if dir, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/kpress-go/kpress/"); ours {
				if to, listed := rowOf(dir); listed && to < from {
					t.Errorf("%s imports %s, which is above it", name, dir)
				}
			}
		}
	}
}
