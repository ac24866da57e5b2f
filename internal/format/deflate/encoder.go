// Package deflate writes DEFLATE streams (RFC 1951) with Huffman codes learned
// from earlier batches, and reads streams that are in memory as a whole.
//
// Building codes takes most of the time that other encoders spend on a small
// batch, yet one producer's batches all need nearly the same ones. [NewLearner]
// keeps such codes for any encoder, and [Encoder] is one in Go. Each stream
// still carries its codes, and refers to no bytes but its own.
package deflate

import (
	"sync"

	"github.com/kpress-go/kpress/internal/checksum"
	"github.com/kpress-go/kpress/internal/format/gzip"
	"github.com/kpress-go/kpress/internal/learn"
)

// An Encoder compresses batches, and learns from them as it goes. It is safe
// for concurrent use.
type Encoder struct {
	learner *learn.Learner[Histogram, table]
}

// NewEncoder returns an Encoder that has learned nothing yet.
func NewEncoder() *Encoder { return &Encoder{NewLearner(newTable)} }

// Seed makes what e learns repeatable, for tests on one goroutine.
func (e *Encoder) Seed(seed uint64) { e.learner.Seed(seed) }

// AppendGzip appends src to dst as one gzip member.
func (e *Encoder) AppendGzip(dst, src []byte) []byte {
	dst = e.Append(gzip.AppendHeader(dst), src)
	return gzip.AppendTrailer(dst, checksum.IEEE(src), len(src))
}

// Append appends src to dst as one DEFLATE stream, which is longer than src by
// at most 8 bytes for each 32 KiB or part of it.
func (e *Encoder) Append(dst, src []byte) []byte {
	s := streams.Get().(*stream)
	s.w, s.open = bitWriter{buf: s.out[:]}, nil
	var lastBlock blockStart
	for start, last := 0, false; !last; start += chunkSize {
		end := start + min(chunkSize, len(src)-start)
		last = end == len(src)
		chunk, tokens := src[start:end], s.tokenize(src, start, end)

		// A batch's short last chunk is judged as a whole one, so that it can
		// share the block before, but it has too few symbols to teach anything.
		judged := src[max(end-chunkSize, 0):end]
		t, sample := e.learner.Choose(judged)
		var at int
		if fewMatches := len(tokens) >= len(chunk)-len(chunk)/64; t == nil && fewMatches && learn.LooksLikeNoise(chunk) {
			at, sample = s.writeStored(chunk), false
		} else {
			at = s.writeChunk(chunk, tokens, t)
		}
		if at >= 0 {
			lastBlock = blockStart{len(dst) + at/8, 1 << (at % 8)}
		}
		if sample && len(chunk) == len(judged) {
			s.counts.count(tokens)
			e.learner.Learn(chunk, &s.counts)
		}

		if last {
			s.closeBlock()
			s.w.align()
		}
		dst = append(dst, s.out[:s.w.pos]...)
		s.w.pos = 0
	}
	dst[lastBlock.index] |= lastBlock.mask
	streams.Put(s)
	return dst
}

// A blockStart locates a block's first bit, which is set if it is the last.
type blockStart struct {
	index int
	mask  byte
}

// An outBuffer holds a chunk's output under any code: 15 bits for each byte, and
// a header. Like the ring, it can be indexed by any uint16.
type outBuffer [1<<16 + writerSlack]byte

// A stream is the working memory for one batch. It carries nothing that it has
// learned from one to the next, so all Encoders share a pool of them.
type stream struct {
	matcher
	out    outBuffer
	w      bitWriter
	open   *table // of the block being written, if any
	counts Histogram
	own    table
}

var streams = sync.Pool{New: func() any { return new(stream) }}

// writeChunk writes a chunk with t if there is one and it makes the chunk
// smaller, else in the best way for this chunk. It returns the bit at which it
// began a block, or -1 if it went on with the open one.
func (s *stream) writeChunk(chunk []byte, tokens []token, t *table) (blockAt int) {
	storedBits := 8 * (len(chunk) + storedHeaderSize)
	if t != nil {
		w, open := s.w, s.open
		blockAt = s.writeCoded(tokens, t)
		if s.w.bitLen()-w.bitLen() < storedBits-maxCodeLength {
			return blockAt
		}
		s.w, s.open = w, open
	}

	s.closeBlock()
	s.counts.count(tokens)
	t, size := fixedTable(), fixedCode().blockBits(&s.counts)
	if s.counts.idealBits() < min(size, storedBits) {
		s.own.code.build(&s.counts, maxCodeLength, maxCodeLength)
		if ownSize := s.own.code.blockBits(&s.counts); ownSize < size {
			s.own.fill()
			t, size = &s.own, ownSize
		}
	}
	if size < storedBits {
		return s.writeCoded(tokens, t)
	}
	return s.writeStored(chunk)
}

func (s *stream) writeCoded(tokens []token, t *table) (blockAt int) {
	blockAt = -1
	if t != s.open {
		s.closeBlock()
		blockAt = s.w.bitLen()
		s.w.writeHeader(&t.code)
		s.open = t
	}
	writeTokens(&s.w, t, tokens)
	return blockAt
}

const storedHeaderSize = 5

func (s *stream) writeStored(chunk []byte) (blockAt int) {
	s.closeBlock()
	blockAt = s.w.bitLen()
	s.w.write(Codeword{storedBlock << 1, 3})
	s.w.align()
	size := uint32(len(chunk))
	s.w.write(Codeword{size | ^size<<16, 32})
	s.w.pos += copy(s.out[s.w.pos:], chunk)
	return blockAt
}

func (s *stream) closeBlock() {
	if s.open != nil {
		s.w.write(s.open.code.LitLen[EndOfBlock])
		s.open = nil
	}
}
