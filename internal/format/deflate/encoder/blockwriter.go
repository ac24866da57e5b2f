package encoder

import (
	"slices"

	"github.com/kpress-go/kpress/internal/format/deflate"
	"github.com/kpress-go/kpress/internal/kernel/entropy"
)

// An outBuffer holds the output of chunkSize bytes or of maxWrittenTokens under
// any code, and a header. Like the window, it can be indexed by any uint16.
type outBuffer [1<<16 + entropy.WriterSlack]byte

// maxWrittenTokens take 56 KiB at most.
const maxWrittenTokens = 16 << 10

// A blockWriter appends blocks to dst.
type blockWriter struct {
	own    code
	fitAll bool // try every fitting for each block

	dst       []byte // the output so far, less what is still in out
	out       outBuffer
	w         entropy.BitWriter
	open      *code // of the block being written, if any
	lastBlock int64 // the bit of dst at which the latest block starts, or noBlock
}

const noBlock = -1

func (b *blockWriter) reset() {
	b.w, b.open, b.lastBlock = entropy.BitWriter{Buf: b.out[:]}, nil, noBlock
}

// take returns dst and lets go of it. Up to seven bits stay behind.
func (b *blockWriter) take() []byte {
	b.closeBlock()
	b.flush()
	dst := b.dst
	b.dst, b.lastBlock = nil, noBlock
	return dst
}

// finish is take for the end of a stream. It marks the latest block as the last.
func (b *blockWriter) finish() []byte {
	if b.lastBlock == noBlock {
		b.useCode(fixedCode())
	}
	b.closeBlock()
	b.w.Align()
	last := b.lastBlock
	dst := b.take()
	dst[last/8] |= 1 << (last % 8)
	return dst
}

// flush moves the whole bytes that have been written to dst.
func (b *blockWriter) flush() {
	b.dst = append(b.dst, b.out[:b.w.Pos]...)
	b.w.Pos = 0
}

func (b *blockWriter) startBlock() {
	b.closeBlock()
	b.lastBlock = 8*int64(len(b.dst)) + int64(b.w.Len())
}

func (b *blockWriter) closeBlock() {
	if b.open != nil {
		b.w.Write(b.open.bits(deflate.EndOfBlock))
		b.open = nil
	}
}

// leastHeaderBits is about the shortest that a header with codes can be.
const leastHeaderBits = 64

// writeBest writes tokens, whose symbols h counts, as the smallest kind of block:
// under the fixed code, under a code of their own or, unless it is nil, as
// their content stored.
func (b *blockWriter) writeBest(content []byte, tokens []token, h *histogram) {
	b.closeBlock()
	f := quick
	if b.fitAll {
		f = b.own.best(h)
	}
	c, bits := fixedCode(), 3+spent(fixedCode().lengths[:], h[:])
	if own := b.own.fit(h, f); own+leastHeaderBits < bits {
		if own += b.own.describe(f); own < bits {
			c, bits = &b.own, own
		}
	}
	if content != nil && (bits+h.extraBits())/8 >= len(content)+storedHeaderSize {
		b.writeStored(content)
		return
	}
	if c == &b.own {
		c.fill()
	}
	b.useCode(c)
	for part := range slices.Chunk(tokens, maxWrittenTokens) {
		writeTokens(&b.w, &c.table, part)
		b.flush()
	}
}

// useCode starts a block under c, unless one is open.
func (b *blockWriter) useCode(c *code) {
	if c != b.open {
		b.startBlock()
		c.header.write(&b.w)
		b.open = c
	}
}

const (
	storedHeaderSize = 5
	maxStoredSize    = 1<<16 - 1
)

func (b *blockWriter) writeStored(content []byte) {
	for part := range slices.Chunk(content, maxStoredSize) {
		b.startStored(uint32(len(part)))
		b.dst = append(b.dst, part...)
	}
}

// startStored writes the header of a stored block, up to its first byte.
func (b *blockWriter) startStored(size uint32) {
	b.startBlock()
	b.w.Write(deflate.StoredBlock<<1, 3)
	b.w.Align()
	b.w.Write(uint64(size|^size<<16), 32)
	b.flush()
}
