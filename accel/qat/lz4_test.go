//go:build qat && cgo && linux && amd64

package qat

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/internal/codectest"
)

// chunkFrame frames blocks as QATzip does.
func chunkFrame(blocks ...string) []byte {
	frame := make([]byte, chunkHeaderLen)
	for _, b := range blocks {
		frame = append(binary.LittleEndian.AppendUint32(frame, uint32(len(b))), b...)
	}
	return append(frame, make([]byte, 4+chunkChecksumLen)...)
}

// checkBlocks reports whether appendBlocks takes frames, and if so decodes its output.
func checkBlocks(t *testing.T, src, frames []byte) bool {
	t.Helper()
	out, err := appendBlocks([]byte(lz4Header), src, frames)
	if err != nil {
		return false
	}
	got, err := io.ReadAll(lz4.NewReader(bytes.NewReader(append(out, 0, 0, 0, 0))))
	if err != nil || !bytes.Equal(got, src) {
		t.Errorf("% x became a frame that holds %q; error %v", frames, got, err)
	}
	return true
}

const (
	abcd      = "abcdabcdabcdabcdabcd12345"
	abcdBlock = "\x4cabcd\x04\x00" + "\x5012345"
)

func TestAppendBlocks(t *testing.T) {
	stored := chunkFrame(abcd)
	stored[chunkHeaderLen+3] = 0x80
	for name, c := range map[string]struct {
		src    string
		frames []byte
		ok     bool
	}{
		"one block":          {abcd, chunkFrame(abcdBlock), true},
		"independent blocks": {abcd + abcd, chunkFrame(abcdBlock, abcdBlock), true},
		"stored":             {abcd, stored, true},
		"grown":              {"abc", chunkFrame("\x30abc"), true},

		"linked blocks":         {abcd + abcd, chunkFrame(abcdBlock, "\x0f\x19\x00\x01\x5012345"), false},
		"stored, too long":      {abcd[:24], stored, false},
		"empty block":           {abcd, chunkFrame("\x00", abcdBlock), false},
		"no block":              {abcd, chunkFrame(), false},
		"a block too many":      {abcd, chunkFrame(abcdBlock, abcdBlock), false},
		"a frame too many":      {abcd, slices.Concat(chunkFrame(abcdBlock), chunkFrame(abcdBlock)), false},
		"short of the input":    {abcd + "6", chunkFrame(abcdBlock), false},
		"wrong literal":         {abcd, chunkFrame("\x4cabcd\x04\x00\x5012346"), false},
		"wrong offset":          {abcd, chunkFrame("\x4cabcd\x03\x00\x5012345"), false},
		"offset 0":              {abcd, chunkFrame("\x4cabcd\x00\x00\x5012345"), false},
		"offset too far":        {abcd, chunkFrame("\x4cabcd\x08\x00\x5012345"), false},
		"match past the end":    {abcd, chunkFrame("\x4fabcd\x04\x00\x40\x5012345"), false},
		"ends in a match":       {abcd[:20], chunkFrame("\x4cabcd\x04\x00"), false},
		"last match ends late":  {abcd[:24], chunkFrame("\x4cabcd\x04\x00\x401234"), false},
		"last match is late":    {"abcdabcd12345", chunkFrame("\x40abcd\x04\x00\x5012345"), false},
		"length without an end": {abcd, chunkFrame("\xf0" + strings.Repeat("\xff", 40)), false},
	} {
		if ok := checkBlocks(t, []byte(c.src), c.frames); ok != c.ok {
			t.Errorf("%s: taken is %t", name, ok)
		}
	}
	whole := chunkFrame(abcdBlock)
	for n := range len(whole) {
		if checkBlocks(t, []byte(abcd), whole[:n:n]) {
			t.Errorf("the first %d bytes were taken", n)
		}
	}
}

// With any one byte of a real block changed, the check must agree with a decoder.
func TestEveryChangeToABlock(t *testing.T) {
	for _, kind := range codectest.Kinds() {
		src := kind.Bytes(1, 2000)
		block, decoded := make([]byte, lz4.CompressBlockBound(len(src))), make([]byte, len(src))
		n, err := lz4.CompressBlock(src, block, nil)
		if block = block[:n]; err != nil || decodedLen(block, src) != len(src) {
			t.Fatalf("%v: a right block was refused; error %v", kind, err)
		}
		for i := range block {
			for _, change := range []byte{1, 0x10, 0xff, block[i]} {
				block[i] ^= change
				if n := decodedLen(block, src); n > 0 {
					if m, err := lz4.UncompressBlock(block, decoded); err != nil || !bytes.Equal(decoded[:m], src[:n]) {
						t.Fatalf("%v: the block passed with byte %d changed by %#x", kind, i, change)
					}
				}
				block[i] ^= change
			}
		}
	}
}

func FuzzAppendBlocks(f *testing.F) {
	f.Add([]byte(abcd), chunkFrame(abcdBlock))
	f.Add([]byte(abcd+abcd), chunkFrame(abcdBlock, abcdBlock))
	text := codectest.Text(1, 500)
	block := make([]byte, 1000)
	n, _ := lz4.CompressBlock(text, block, nil)
	f.Add(text, chunkFrame(string(block[:n])))
	f.Fuzz(func(t *testing.T, src, frames []byte) { checkBlocks(t, src, frames) })
}
