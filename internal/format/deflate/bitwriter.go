package deflate

import "encoding/binary"

// writerSlack is how far a bitWriter stores past the bits that it was given.
const writerSlack = 8

// A bitWriter packs bits into a buffer that has room for them and writerSlack.
// After a write, buf[pos] holds the bits that do not yet fill a byte.
type bitWriter struct {
	buf   []byte
	pos   int
	bits  uint64
	count uint // of bits, under 8
}

func (w *bitWriter) write(word Codeword) { w.writeBits(uint64(word.Bits), uint(word.Len)) }

// writeBits writes up to 56 bits.
func (w *bitWriter) writeBits(bits uint64, count uint) {
	bits = w.bits | bits<<(w.count&7)
	count += w.count
	binary.LittleEndian.PutUint64(w.buf[w.pos:], bits)
	w.pos += int(count / 8)
	w.bits = bits >> (count & 56)
	w.count = count & 7
}

// writeHeader starts a block under c.
func (w *bitWriter) writeHeader(c *Code) {
	for at := 0; at < c.headerBits; at += 56 {
		count := uint(min(c.headerBits-at, 56))
		w.writeBits(binary.LittleEndian.Uint64(c.header[at/8:])&(1<<count-1), count)
	}
}

// align pads to a whole byte.
func (w *bitWriter) align() { w.writeBits(0, -w.count&7) }

func (w *bitWriter) bitLen() int { return 8*w.pos + int(w.count) }
