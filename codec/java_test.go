package codec_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kpress-go/kpress/codec"
)

// Java's zstd frames declare no size, and windows of up to 128 MiB however
// little they hold. The limit here is the content's exact size.
func TestJavaFrames(t *testing.T) {
	for _, p := range codec.Providers() {
		if !p.Available || !p.Decompresses {
			continue
		}
		for name, f := range javaFrames(t, p.Type) {
			t.Run(p.Name+"/"+name, func(t *testing.T) {
				decompress := func(limit int) ([]byte, error) {
					c, err := codec.New(p.Type, codec.RequireProvider(p.Name), codec.WithMaxDecompressedSize(limit))
					if err != nil {
						t.Fatal(err)
					}
					content, err := c.Decompress(nil, f.frame)
					if first := c.Stats().Decompress[0]; first.Failures > 0 {
						t.Errorf("%s failed, and left the frame to another provider", first.Name)
					}
					return content, err
				}
				if got, err := decompress(max(1, len(f.content))); err != nil || !bytes.Equal(got, f.content) {
					t.Errorf("read %d of %d bytes, error %v", len(got), len(f.content), err)
				}
				if len(f.content) == 0 {
					return
				}
				if _, err := decompress(len(f.content) - 1); !errors.Is(err, codec.ErrTooLarge) {
					t.Errorf("one byte over the limit: got error %v, want ErrTooLarge", err)
				}
			})
		}
	}
}

type javaFrame struct{ frame, content []byte }

// javaFrames reads typ's files in testdata/java, whose README explains their names.
func javaFrames(t *testing.T, typ codec.Type) map[string]javaFrame {
	t.Helper()
	records, err := os.ReadFile("testdata/java/records.bin")
	paths, _ := filepath.Glob("testdata/java/" + typ.String() + "_*.bin")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d %v frames, error %v", len(paths), typ, err)
	}
	frames := make(map[string]javaFrame)
	for _, path := range paths {
		var copies int
		_, nameErr := fmt.Sscanf(path[strings.LastIndex(path, "_"):], "_x%d.bin", &copies)
		frame, err := os.ReadFile(path)
		if err := errors.Join(nameErr, err); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		frames[filepath.Base(path)] = javaFrame{frame, bytes.Repeat(records, copies)}
	}
	return frames
}
