//go:build isal && cgo && linux && (amd64 || arm64)

package isal

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/accel/internal/learntest"
	"github.com/kpress-go/kpress/internal/codectest"
	"github.com/kpress-go/kpress/internal/format/deflate"
)

var probeOnce = sync.OnceValues(provider().Probe)

func needLibrary(tb testing.TB) {
	tb.Helper()
	if _, err := probeOnce(); err != nil {
		if os.Getenv("KPRESS_REQUIRE_NATIVE") == "1" {
			tb.Fatal(err)
		}
		tb.Skip(err)
	}
}

func newLearning() accel.Compressor {
	c, _ := newCompressor(accel.NoLevel)
	return c
}

func TestLearnedTables(t *testing.T) {
	needLibrary(t)
	learntest.Run(t, newLearning)
}

func FuzzLearnedTables(f *testing.F) {
	needLibrary(f)
	learntest.Fuzz(f, newLearning)
}

func TestTakesOnlyLevel1(t *testing.T) {
	needLibrary(t)
	c, err := newCompressor(1)
	if err != nil {
		t.Fatal(err)
	}
	learntest.Forgets(t, c)
	for level := 2; level <= 9; level++ {
		if _, err := newCompressor(level); !errors.Is(err, accel.ErrDeclined) {
			t.Errorf("level %d: got %v, want ErrDeclined", level, err)
		}
	}
}

func TestProbeNoticesMisreadTables(t *testing.T) {
	needLibrary(t)
	for name, damage := range map[string]func(*tables){
		"literal":  func(t *tables) { t.lit_table[200]++ },
		"length":   func(t *tables) { copy(t.len_table[100:], t.len_table[101:]) },
		"distance": func(t *tables) { t.dcodes[26] = t.dcodes[27] },
	} {
		err := proveTables(func(c *deflate.Code) *tables {
			t := newTables(c)
			damage(t)
			return t
		})
		if err == nil {
			t.Errorf("a wrong %s code passed", name)
		}
	}
}

func TestRefusesCPUWithoutVectors(t *testing.T) {
	if _, err := probe(accel.CPU{}); err == nil || !strings.Contains(err.Error(), "SSE4.2") {
		t.Errorf("got %v, want an error that names the instruction set", err)
	}
}

// A batch whose size is unknown starts in whatever room dst has, and ISA-L does
// not always report a full buffer as such.
func TestFullBufferIsNotCorruption(t *testing.T) {
	needLibrary(t)
	decompressor, err := provider().NewDecompressor()
	if err != nil {
		t.Fatal(err)
	}
	encoder := deflate.NewEncoder()
	for _, src := range [][]byte{make([]byte, 100_000), bytes.Repeat([]byte("ab"), 50_000), codectest.Mixed(1, 20_000)} {
		packed := append(encoder.AppendGzip(nil, src), 0, 0, 0, 0) // the tail hides the size
		for room := range 300 {
			if got, err := decompressor.Decompress(make([]byte, 0, room), packed, len(src)); err != nil || !bytes.Equal(got, src) {
				t.Fatalf("with room for %d bytes: got %d, error %v", room, len(got), err)
			}
		}
	}
}
