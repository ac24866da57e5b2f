package backend_test

import (
	"bytes"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kpress-go/kpress/accel"
	_ "github.com/kpress-go/kpress/accel/isal"
	_ "github.com/kpress-go/kpress/accel/libdeflate"
	_ "github.com/kpress-go/kpress/accel/portable"
	"github.com/kpress-go/kpress/internal/codectest"
)

// fenced returns memory between two pages that kill the process if touched.
// Sanitizers do not see into assembly, or into a library built without them.
func fenced(t *testing.T, size int) []byte {
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	all, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(all) })
	inside := all[page : page+size : page+size]
	if err := unix.Mprotect(inside, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return inside
}

// atEdge returns n bytes at one end of memory or the other.
func atEdge(memory []byte, n int, end bool) []byte {
	if end {
		return memory[len(memory)-n:]
	}
	return memory[:n:n]
}

func TestProvidersStayInsideTheirBuffers(t *testing.T) {
	for _, p := range accel.Registered(accel.Gzip) {
		if p.Probe != nil {
			if _, err := p.Probe(); err != nil {
				t.Log(p.Name, "is left out:", err)
				continue
			}
		}
		t.Run(p.Name, func(t *testing.T) { testFenced(t, p) })
	}
}

func testFenced(t *testing.T, p accel.Provider) {
	const most = 140000
	in, out := fenced(t, 2*most), fenced(t, 2*most)
	place := func(b []byte, end bool) []byte { return append(atEdge(in, len(b), end)[:0], b...) }
	d, err := p.NewDecompressor()
	if err != nil {
		t.Fatal(err)
	}
	for _, level := range []int{accel.NoLevel, 1} {
		c, err := p.NewCompressor(level)
		if err != nil {
			t.Fatal(err)
		}
		for size := 0; size < most; size += 1 + size/300*size/8 {
			for i, content := range [][]byte{codectest.Text(1, size), codectest.Mixed(uint64(size), size), codectest.Random(1, size), make([]byte, size)} {
				end := (size+i)%4 != 0
				packed, err := c.Compress(atEdge(out, size+size/800+64, end)[:0], place(content, end))
				if err != nil {
					t.Fatalf("%d bytes: %v", size, err)
				}
				packed = bytes.Clone(packed)
				got, err := d.Decompress(atEdge(out, size, end)[:0], place(packed, end), size)
				if err != nil || !bytes.Equal(got, content) {
					t.Fatalf("%d bytes came back as %d: %v", size, len(got), err)
				}

				at := 10 + size*7%(len(packed)-10)
				if _, err := d.Decompress(atEdge(out, size, end)[:0], place(packed[:at], end), size); err == nil {
					t.Fatalf("%d bytes, cut at %d: no error", size, at)
				}
				packed[at] ^= 1 << (size % 8)
				if got, err := d.Decompress(atEdge(out, size, end)[:0], place(packed, end), size); err == nil && !bytes.Equal(got, content) {
					t.Fatalf("%d bytes, damaged at %d: other content and no error", size, at)
				}
			}
		}
	}
}
