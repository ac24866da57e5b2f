package docs_test

import (
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/kpress-go/kpress/"

// layers gives the row of each package in the table of architecture.md. A name
// that ends in /* stands for all packages below it that have no row of their own.
type layers map[string]int

func readLayers(t *testing.T) layers {
	_, table, _ := strings.Cut(files(t, ".md")["docs/architecture.md"], "| Package | Its job |\n| --- | --- |\n")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := layers{}
	for row, line := range strings.Split(table, "\n") {
		names, _, _ := strings.Cut(strings.TrimPrefix(line, "|"), "|")
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(names, -1) {
			rows[name[1]] = row
		}
	}
	if rows["accel"] <= rows["codec"] {
		t.Fatalf("cannot read the table of packages: %v", rows)
	}
	return rows
}

// find returns the name under which the package dir is listed, or "".
func (l layers) find(dir string) string {
	for name := dir; dir != "."; name = dir + "/*" {
		if _, ok := l[name]; ok {
			return name
		}
		dir = path.Dir(dir)
	}
	return ""
}

// imports returns what each package imports, under any build tag, tests aside.
func imports(t *testing.T) map[string][]string {
	all := map[string][]string{}
	for name, text := range files(t, ".go") {
		if strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		paths := all[path.Dir(name)]
		for _, spec := range file.Imports {
			paths = append(paths, strings.Trim(spec.Path.Value, `"`))
		}
		all[path.Dir(name)] = slices.Compact(slices.Sorted(slices.Values(paths)))
	}
	return all
}

func TestImportsPointDown(t *testing.T) {
	rows := readLayers(t)
	used := map[string]bool{}
	for dir, paths := range imports(t) {
		from := rows.find(dir)
		if from == "" {
			t.Errorf("%s is missing from the table in architecture.md", dir)
			continue
		}
		used[from] = true
		for _, imported := range paths {
			imported, ours := strings.CutPrefix(imported, module)
			if to := rows.find(imported); ours && to != "" && rows[to] <= rows[from] {
				t.Errorf("%s imports %s, which is not below it", dir, imported)
			}
		}
	}
	for name := range rows {
		if !used[name] {
			t.Errorf("architecture.md lists %s, which is no package", name)
		}
	}
}

func TestCodecLinksOnlyCompressionLibraries(t *testing.T) {
	allowed := regexp.MustCompile(`^(github.com/(klauspost|pierrec|golang/snappy|DataDog/zstd|cespare/xxhash)|golang.org/x/sys)\b`)
	all := imports(t)
	for queue, i := []string{"codec"}, 0; i < len(queue); i++ {
		for _, imported := range all[queue[i]] {
			host, _, _ := strings.Cut(imported, "/")
			switch dir, ours := strings.CutPrefix(imported, module); {
			case ours && !slices.Contains(queue, dir):
				queue = append(queue, dir)
			case imported == "testing", !ours && strings.Contains(host, ".") && !allowed.MatchString(imported):
				t.Errorf("codec links %s, through %s", imported, queue[i])
			}
		}
	}
}
