// Package encoder writes zstd.
package encoder

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/kpress-go/kpress/internal/format/zstd"
	"github.com/kpress-go/kpress/internal/kernel/entropy"
)

const (
	// blockSize is half of the format's limit, so that lengths fit in 16 bits.
	blockSize = 1 << 16

	// In a batch larger than nearSize, most matches lie so far back that the shortest
	// do not pay. Hashing one more byte there gains up to 3%, and loses as much below.
	nearSize = 256 << 10

	// windowSize is the furthest that a match reaches back. A reader may allocate
	// that much for each frame, and Java's producer declares 2 MiB.
	windowLog        = 21
	windowSize       = 1 << windowLog
	windowDescriptor = (windowLog - 10) << 3
)

// A frameWriter is the working memory for one frame. Nothing in it carries over to
// the next, so all levels share a pool of them.
type frameWriter struct {
	quick  matcher // which holds the parse, whatever fills it
	blocks blockWriter

	level  Level
	size   int     // of the content, or windowSize if that is not known
	chains *chains // nil for the quick search
}

var (
	frameWriters = sync.Pool{New: func() any { return new(frameWriter) }}
	// Chains take four times as much memory, so only the levels that need them get them.
	chainsPool = sync.Pool{New: func() any { return new(chains) }}
)

// Append appends src to dst as one frame, which is longer than src by at most 10
// bytes, and 3 for each 64 KiB or part of it. The frame depends on src and l alone.
func (l Level) Append(dst, src []byte) []byte {
	// In noise, chains find nothing that the quick search does not, at ten times the cost.
	if l.effort.depth > 0 && len(src) >= leastNoise && entropy.LooksLikeNoise(src) {
		l.effort = effort{}
	}
	f := newFrameWriter(l, len(src))
	dst = f.appendBlocks(appendFrameHeader(dst, len(src)), src, 0, true)
	f.release()
	return dst
}

// leastNoise is the size from which a look for noise costs under 1% of a search of chains.
const leastNoise = 16 << 10

func newFrameWriter(l Level, size int) *frameWriter {
	if l.quickIfLarge && size > nearSize {
		l = ForLevel(3)
	}
	f := frameWriters.Get().(*frameWriter)
	if l.effort.depth > 0 {
		f.chains = chainsPool.Get().(*chains)
	}
	f.begin(l, size)
	return f
}

func (f *frameWriter) begin(l Level, size int) {
	f.level, f.size = l, size
	f.quick.parse.repeats, f.blocks.exact = zstd.InitialOffsets, l.exact
	f.blocks.forget()
}

func (f *frameWriter) release() {
	if f.chains != nil {
		chainsPool.Put(f.chains)
		f.chains = nil
	}
	frameWriters.Put(f)
}

// appendBlocks appends src[start:] as one block or more, which end the frame if last is set.
func (f *frameWriter) appendBlocks(dst, src []byte, start int, last bool) []byte {
	p := &f.quick.parse
	for done := false; !done; {
		// Blocks keep to a grid, so that none spans two windows.
		end := start + min(blockSize-start%blockSize, len(src)-start)
		done = end == len(src)
		repeats, compressed := p.repeats, false
		if f.findMatches(src, start, end) {
			dst, compressed = f.blocks.appendBlock(dst, src[start:end], p, done && last)
		} else {
			dst = append(appendBlockHeader(dst, zstd.BlockRLE, end-start, done && last), src[start])
		}
		if !compressed {
			p.repeats = repeats
		}
		start = end
	}
	return dst
}

// findMatches parses the block src[start:end], or returns false if that is one byte repeated.
// Each window starts with empty tables, so no candidate lies too far back, and a byte takes
// the same time in a batch of any size.
func (f *frameWriter) findMatches(src []byte, start, end int) bool {
	block := src[start:end]
	isRun := len(block) > 1 && block[0] == block[len(block)-1] && bytes.Equal(block[1:], block[:len(block)-1])
	if isRun && len(block) == f.size {
		return false // it is the whole frame, which so needs no tables
	}
	switch starts := start%windowSize == 0; {
	case starts && f.chains != nil:
		f.chains.reset(f.level, f.size)
	case starts:
		f.quick.reset(f.level, f.size)
	}
	switch {
	case isRun && f.chains != nil:
		f.chains.skipRun(start)
	case isRun:
	case f.chains != nil:
		p, repeats := &f.quick.parse, f.quick.parse.repeats
		f.chains.findMatches(p, src, start, end)
		if f.level.optimizes(f.size) {
			f.optimize(src[:end:end], start, repeats)
		}
	default:
		f.quick.findMatches(src, start, end)
	}
	return !isRun
}

// appendFrameHeader declares the size, so that readers allocate once, and no
// checksum, since a Kafka batch has its own.
func appendFrameHeader(dst []byte, size int) []byte {
	const twoByteSize, fourByteSize = 1 << 6, 2 << 6
	dst = binary.LittleEndian.AppendUint32(dst, zstd.FrameMagic)
	switch {
	case size < 256:
		return append(dst, zstd.FlagSingleSegment, byte(size))
	case size < 256+1<<16:
		return binary.LittleEndian.AppendUint16(append(dst, twoByteSize|zstd.FlagSingleSegment), uint16(size-256))
	case size <= windowSize:
		dst = append(dst, fourByteSize|zstd.FlagSingleSegment)
	default:
		dst = append(dst, fourByteSize, windowDescriptor)
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(size))
}
