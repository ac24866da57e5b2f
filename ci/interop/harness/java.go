package harness

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A Java is a compiled Java program with Kafka's clients, tools and Streams on
// its class path.
type Java struct {
	// Flags go to the JVM. They start as ones for a quick start and a small
	// heap; a benchmark should set them to nil.
	Flags []string

	classPath, class string
}

// CompileJava compiles source files, with warnings as errors. The first holds
// the main class, which is named after it and in no package. The classes are
// kept in .deps until the sources change.
func CompileJava(tb testing.TB, sources ...string) *Java {
	tb.Helper()
	jars := strings.TrimSpace(string(Output(tb, kafkaScript(tb, "classpath"))))
	digest := sha256.New()
	for _, source := range sources {
		text, err := os.ReadFile(source)
		if err != nil {
			tb.Fatal(err)
		}
		digest.Write(text)
	}
	classes := filepath.Join(filepath.Dir(jars), fmt.Sprintf("classes-%x", digest.Sum(nil)[:8]))
	if _, err := os.Stat(classes); err != nil {
		compile(tb, classes, jars, sources)
	}
	return &Java{
		Flags:     []string{"-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"},
		classPath: classes + string(os.PathListSeparator) + jars,
		class:     strings.TrimSuffix(filepath.Base(sources[0]), ".java"),
	}
}

func compile(tb testing.TB, classes, jars string, sources []string) {
	tb.Helper()
	tmp := classes + "." + Name(tb)
	defer os.RemoveAll(tmp) //nolint:errcheck // a leftover is never read
	// The path and classfile warnings are about Kafka's jars, not the sources.
	args := []string{
		"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "--release", "17", "-encoding", "UTF-8",
		"-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-cp", jars, "-d", tmp,
	}
	Output(tb, Command(tb, "javac", append(args, sources...)...))
	// Another test binary may have compiled the same sources meanwhile.
	if err := os.Rename(tmp, classes); err != nil && !os.IsExist(err) {
		tb.Fatal(err)
	}
}

// Command returns the command that runs the program. Kafka's warnings go to
// its standard error. Use [Output] to run it to the end.
func (j *Java) Command(tb testing.TB, args ...string) *exec.Cmd {
	fixed := []string{"-Dfile.encoding=UTF-8", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", j.classPath, j.class}
	return Command(tb, "java", slices.Concat(j.Flags, fixed, args)...)
}
