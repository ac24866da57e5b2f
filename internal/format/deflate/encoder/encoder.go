// Package encoder writes DEFLATE (RFC 1951): a whole batch with [Level.Append],
// and input of any length with a [Stream].
//
// Every block gets codes built from its own symbols. The output depends only on
// the input, the level and the CPU, and never on what pooled memory held before.
package encoder

import (
	"slices"
	"sync"

	"github.com/kpress-go/kpress/internal/format/gzip"
	"github.com/kpress-go/kpress/internal/kernel/checksum"
)

// A compressor is the working memory of one batch or stream. It gathers the
// input in chunks, searches each, and groups their tokens into blocks.
type compressor struct {
	matcher
	chains *chains // made when a level first needs them
	blockWriter

	level   Level
	effort  effort
	started bool // the search has been chosen and set up

	counts histogram // of the latest chunk
	// A header can be a twentieth of a chunk's output, so tokens are held back
	// until a chunk is better off with a code of its own.
	held                 histogram
	heldTokens, heldBits int
}

var compressors = sync.Pool{New: func() any { return new(compressor) }}

// AppendGzip appends src to dst as one gzip member.
func (l Level) AppendGzip(dst, src []byte) []byte {
	crc := checksum.IEEE(src) // first, as it brings src into the cache at no cost
	return gzip.AppendTrailer(l.Append(gzip.AppendHeader(dst), src), crc, len(src))
}

// Append appends src to dst as one DEFLATE stream, which is longer than src by
// at most 8 bytes for each 32 KiB or part of it.
func (l Level) Append(dst, src []byte) []byte {
	c := compressors.Get().(*compressor)
	c.reset(l)
	c.dst = dst
	if !c.start(src, true) {
		c.write(src)
		c.compressPending(true)
	}
	dst = c.finish()
	compressors.Put(c)
	return dst
}

func (c *compressor) reset(l Level) {
	c.level, c.effort, c.started, c.heldTokens = l, effort{}, false, 0
	c.matcher.reset()
	c.blockWriter.reset()
	c.fitAll = l == Fitted
}

// start chooses the search by the first bytes of the input, or by the whole of
// it. If the whole needs no search, start writes it and returns true.
func (c *compressor) start(first []byte, whole bool) (written bool) {
	c.started = true
	if c.level == Stored || c.level == HuffmanOnly {
		return false
	}
	size, tolerance := windowSize, float32(defaultTolerance)
	if whole {
		size = len(first)
	}
	if c.level >= 1 {
		tolerance = levelTolerance
	}
	kind, mayBeNoise := classify(first)
	if whole && mayBeNoise && c.writeUnsearched(first, tolerance) {
		return true
	}
	if c.effort = c.level.effort(size, kind); c.effort.depth == 0 {
		c.resetScan(c.level.scanEffort(size, kind))
		return false
	}
	if c.chains == nil {
		c.chains = new(chains)
	}
	c.chains.reset(c.effort, size)
	return false
}

// write adds p to the window. A full chunk waits until more follows, as it may
// be the last.
func (c *compressor) write(p []byte) {
	for len(p) > 0 {
		if c.end == windowSize {
			c.compressPending(false)
			c.slide()
			if c.effort.depth > 0 {
				c.chains.slide()
			}
		}
		p = p[c.load(p):]
	}
}

// maxHeldTokens leaves room after the held tokens for a chunk's, and for what a
// search writes past them.
const maxHeldTokens = len(matcher{}.tokens) - chunkSize - 256

// compressPending compresses the bytes of the window that have not been. Unless
// flush is set, it may hold their tokens back.
func (c *compressor) compressPending(flush bool) {
	chunk := c.pending()
	if len(chunk) == 0 {
		return // and none are held, as a chunk is only compressed early if more follows
	}
	if !c.started {
		c.start(chunk, false)
	}
	tokens := c.tokenize()
	if c.level == Stored || c.isNoise(chunk, tokens) {
		c.writeHeld()
		c.writeStored(chunk)
		return
	}
	c.counts.count(tokens)
	if len(chunk) == chunkSize && c.level != HuffmanOnly && c.effort.depth == 0 {
		c.adapt(len(tokens), c.counts.matches())
	}
	if flush && c.heldTokens == 0 {
		c.writeBest(chunk, tokens, &c.counts)
		return
	}

	// Held tokens outlive their bytes in the window, and so cannot be stored.
	bits := c.own.estimate(&c.counts)
	if bits+c.counts.extraBits() > 8*len(chunk)-len(chunk)/8 && len(chunk) >= shortestSampled {
		c.writeHeld()
		c.writeBest(chunk, tokens, &c.counts)
		return
	}
	c.hold(tokens, bits)
	if flush || c.heldTokens > maxHeldTokens {
		c.writeHeld()
	}
}

// tokenize returns the tokens of the pending bytes, which lie after those held.
func (c *compressor) tokenize() []token {
	n := c.heldTokens
	switch {
	case c.level == Stored:
		c.pos = c.end
	case c.level == HuffmanOnly:
	case c.effort.depth == 0:
		n = c.scan(n)
	default:
		n = c.chains.search(&c.matcher, n)
	}
	return c.tokens[c.heldTokens:c.takeLiterals(c.end, n)]
}

// isNoise reports whether a chunk is not worth counting.
func (c *compressor) isNoise(chunk []byte, tokens []token) bool {
	return len(tokens) >= len(chunk)-len(chunk)/64 && len(chunk) >= chunkSize/2 && judge(chunk, levelTolerance) == noise
}

// hold adds the latest chunk's tokens to those held, or writes those first if
// two codes are better than one. bits estimates the chunk under its own.
func (c *compressor) hold(tokens []token, bits int) {
	if c.heldTokens > 0 {
		both := c.held
		both.add(&c.counts)
		if bothBits := c.own.estimate(&both); bothBits <= c.heldBits+bits {
			c.held, c.heldTokens, c.heldBits = both, c.heldTokens+len(tokens), bothBits
			return
		}
		c.writeHeld()
		copy(c.tokens[:], tokens)
	}
	c.held, c.heldTokens, c.heldBits = c.counts, len(tokens), bits
}

func (c *compressor) writeHeld() {
	if c.heldTokens > 0 {
		c.writeBest(nil, c.tokens[:c.heldTokens], &c.held)
		c.heldTokens = 0
	}
}

// writeUnsearched writes batch and returns true if it is noise, or noise in base64.
func (b *blockWriter) writeUnsearched(batch []byte, tolerance float32) bool {
	switch judge(batch, tolerance) {
	case noise:
		b.writeStored(batch)
	case base64Noise:
		for chunk := range slices.Chunk(batch, chunkSize) {
			b.writeBase64(chunk)
		}
	case worthSearching:
		return false
	}
	return true
}
