package lz4

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/accel"
	"github.com/kpress-go/kpress/internal/codectest"
)

func TestReadsTheLibrarysFrames(t *testing.T) {
	var frame bytes.Buffer
	w := lz4.NewWriter(nil)
	for seed := range uint64(80) {
		src := codectest.Mixed(seed, int(seed+seed/64*seed*4000))
		frame.Reset()
		w.Reset(&frame)
		err := w.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.BlockChecksumOption(true), lz4.SizeOption(uint64(len(src))))
		_, writeErr := w.Write(src)
		if err := errors.Join(err, writeErr, w.Close()); err != nil {
			t.Fatal(err)
		}
		if got, err := (Decoder{}).Decompress(nil, frame.Bytes(), 1<<20); err != nil || !bytes.Equal(got, src) {
			t.Errorf("%d bytes came back as %d, error %v", len(src), len(got), err)
		}
	}
}

func TestLinkedBlocksReachBackWithinTheirFrameOnly(t *testing.T) {
	text := codectest.Text(1, 10_000)
	block := make([]byte, lz4.CompressBlockBound(len(text)))
	n, err := lz4.CompressBlockWithDict(text, block, text)
	if err != nil {
		t.Fatal(err)
	}
	plain := append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))|stored), text...)
	repeat := append(binary.LittleEndian.AppendUint32(nil, uint32(n)), block[:n]...)
	linked, independent, end := []byte(magic+"\x40\x40\xc0"), []byte(magic+"\x60\x40\x82"), make([]byte, 4)

	got, err := (Decoder{}).Decompress(nil, slices.Concat(linked, plain, repeat, end), 1<<20)
	if err != nil || !bytes.Equal(got, slices.Concat(text, text)) {
		t.Errorf("got %d bytes, error %v", len(got), err)
	}
	for name, batch := range map[string][]byte{
		"across independent blocks": slices.Concat(independent, plain, repeat, end),
		"across frames":             slices.Concat(linked, plain, end, linked, repeat, end),
		"into dst":                  slices.Concat(linked, repeat, end),
	} {
		if _, err := (Decoder{}).Decompress(slices.Grow(text, 1<<16), batch, 1<<20); !errors.Is(err, accel.ErrCorrupt) {
			t.Errorf("a match %s: got %v, want ErrCorrupt", name, err)
		}
	}
}

func TestDeclaresTheSmallestBlockSize(t *testing.T) {
	c := BlockCompressor(CompressBlock)
	for size, want := range map[int]string{0: "\x40\x82", 64 << 10: "\x40\x82", 64<<10 + 1: "\x50\xfb", 1 << 20: "\x60\x51", 5 << 20: "\x70\x73"} {
		if got, err := c.Compress(nil, make([]byte, size)); err != nil || string(got[:7]) != magic+"\x60"+want {
			t.Errorf("%d bytes: header %x, error %v", size, got[:7], err)
		}
	}
}
