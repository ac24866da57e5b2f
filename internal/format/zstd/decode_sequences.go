package zstd

import (
	"encoding/binary"

	"github.com/kpress-go/kpress/internal/format"
)

// The fields of a sequence, in the order of their tables in a block.
const (
	fieldLiteralLength = iota
	fieldOffset
	fieldMatchLength
	sequenceFields
)

// How far the assembly's wide copies may reach past what they have to copy.
const (
	literalOverread = 32
	matchOverwrite  = 64
)

var (
	errSequences    = format.Zstd.Corrupt("invalid sequences section")
	errNoFSETable   = format.Zstd.Corrupt("sequences reuse an FSE table, but there is none")
	errLiteralCount = format.Zstd.Corrupt("sequences need more literals than the block has")
	errMatchOffset  = format.Zstd.Corrupt("a match starts outside the content")
)

// A sequenceReader decodes the sequences of one block and carries them out.
type sequenceReader struct {
	block    []byte
	position int
	left     int // sequences not yet decoded
	tables   [sequenceFields]*fseDecodeTable
	states   [sequenceFields]int
	offsets  [3]uint32

	// The sequence that is decoded but not yet carried out, if matchLength is not
	// zero. Its offset is offsets[0].
	literalLength, matchLength int

	literals []byte // followed by literalOverread more bytes
	copied   int    // how many of them
	out      decodeOutput
}

// decodeSequences adds the block's content to out, given its literals and that
// its sequences section is block[at:].
func (d *FrameDecoder) decodeSequences(out *decodeOutput, block []byte, at int, literals []byte) error {
	count, at := decodeSequenceCount(block, at)
	switch {
	case count == 0 && at == len(block):
		return out.write(literals)
	case count == 0 || at >= len(block):
		return errSequences
	}
	at, err := d.decodeSequenceTables(block, at)
	if err != nil {
		return err
	}

	var r sequenceReader
	r.block, r.left, r.tables, r.offsets, r.literals, r.out = block, count, d.tables, d.offsets, literals, *out
	if err := r.run(at); err != nil {
		return err
	}
	d.offsets, out.written = r.offsets, r.out.written
	return out.write(literals[r.copied:])
}

// decodeSequenceCount returns the number at block[at] and where it ends, which
// is past the block if it is cut off.
func decodeSequenceCount(block []byte, at int) (count, end int) {
	switch rest := block[at:]; {
	case len(rest) >= 1 && rest[0] < 128:
		return int(rest[0]), at + 1
	case len(rest) >= 2 && rest[0] < 255:
		return int(rest[0]-128)<<8 + int(rest[1]), at + 2
	case len(rest) >= 3:
		return int(binary.LittleEndian.Uint16(rest[1:])) + 0x7f00, at + 3
	default:
		return 0, len(block) + 1
	}
}

// decodeSequenceTables sets d.tables from the modes at block[at] and the
// descriptions after them, and returns where those end.
func (d *FrameDecoder) decodeSequenceTables(block []byte, at int) (end int, err error) {
	modes := block[at]
	at++
	if modes&3 != 0 { // reserved
		return 0, errSequences
	}
	c := sharedDecodeConstants()
	for field := range sequenceFields {
		alphabet, cache, t := &c.fields[field], &d.fseCaches[field], d.tables[field]
		var n int
		switch modes >> (6 - 2*field) & 3 {
		case modePredefined:
			t = &alphabet.predefined
		case modeRLE:
			if at == len(block) || int(block[at]) >= alphabet.size {
				return 0, errSequences
			}
			t, n = &cache.scratch, 1
			t.log, t.states[0] = 0, alphabet.values[block[at]]
		case modeCompressed:
			if t, n = cache.find(block[at:]); t != nil {
				break
			}
			if n, err = d.counts.read(block[at:], alphabet); err != nil {
				return 0, err
			}
			t = cache.place(block[at : at+n])
			d.counts.build(t, alphabet, c)
		case modeRepeat:
			if t == nil {
				return 0, errNoFSETable
			}
		}
		d.tables[field] = t
		at += n
	}
	return at, nil
}

// run goes through the bit stream, which is r.block[at:].
func (r *sequenceReader) run(at int) error {
	if !r.open(at) {
		return errBitStream
	}
	for r.left > 0 {
		decodeCommonSequences(r)
		if r.matchLength == 0 && !r.decode() {
			return errBitStream
		}
		if err := r.execute(); err != nil {
			return err
		}
	}
	if r.position != 8*at {
		return errBitStream
	}
	return nil
}

// open reads the first states.
func (r *sequenceReader) open(at int) bool {
	position, ok := openBitStream(r.block, at, len(r.block))
	if !ok {
		return false
	}
	word := bitsBelow(r.block, position)
	for field, t := range &r.tables {
		var state uint32
		state, word = takeBits(word, t.log)
		r.states[field] = int(state)
		position -= int(t.log)
	}
	r.position = position
	return true
}

// decode decodes one sequence. It reports false if the stream has run out.
func (r *sequenceReader) decode() bool {
	literal := r.tables[fieldLiteralLength].states[r.states[fieldLiteralLength]]
	offset := r.tables[fieldOffset].states[r.states[fieldOffset]]
	match := r.tables[fieldMatchLength].states[r.states[fieldMatchLength]]

	// The first load gives at most 31+16 bits, and the second 16+9+9+8.
	second := r.position - int(offset.extraBits()+match.extraBits())
	if second < lowestPosition {
		return false
	}
	offsetExtra, word := takeBits(bitsBelow(r.block, r.position), offset.extraBits())
	matchExtra, _ := takeBits(word, match.extraBits())
	literalExtra, word := takeBits(bitsBelow(r.block, second), literal.extraBits())
	r.position = second - int(literal.extraBits())
	r.literalLength, r.matchLength = int(literal.baseline()+literalExtra), int(match.baseline()+matchExtra)
	r.useOffset(offset.baseline() + offsetExtra)

	if r.left--; r.left > 0 {
		literalStep, word := takeBits(word, literal.stateBits())
		matchStep, word := takeBits(word, match.stateBits())
		offsetStep, _ := takeBits(word, offset.stateBits())
		r.states[fieldLiteralLength] += literal.step() + int(literalStep)
		r.states[fieldMatchLength] += match.step() + int(matchStep)
		r.states[fieldOffset] += offset.step() + int(offsetStep)
		r.position -= int(literal.stateBits() + match.stateBits() + offset.stateBits())
	}
	return true
}

// useOffset puts the offset that value stands for first in r.offsets. Values up
// to 3 name recent offsets, and mean the next one after a match with no literals.
func (r *sequenceReader) useOffset(value uint32) {
	o := &r.offsets
	if value > 3 {
		o[0], o[1], o[2] = value-3, o[0], o[1]
		return
	}
	if r.literalLength == 0 {
		value++
	}
	switch value {
	case 2:
		o[0], o[1] = o[1], o[0]
	case 3:
		o[0], o[1], o[2] = o[2], o[0], o[1]
	case 4:
		o[0], o[1], o[2] = o[0]-1, o[0], o[1]
	}
}

// execute carries out the decoded sequence, and writes nothing past it.
func (r *sequenceReader) execute() error {
	matchAt, offset := r.out.written+r.literalLength, r.offsets[0]
	switch {
	case r.literalLength > len(r.literals)-r.copied:
		return errLiteralCount
	case offset == 0 || uint64(offset) > uint64(matchAt):
		return errMatchOffset
	}
	to, err := r.out.extend(r.literalLength + r.matchLength)
	if err != nil {
		return err
	}
	r.copied += copy(to[:r.literalLength], r.literals[r.copied:])

	// A match that overlaps itself doubles with each copy.
	content, from := r.out.room[:r.out.written], matchAt-int(offset)
	for matchAt < len(content) {
		matchAt += copy(content[matchAt:], content[from:matchAt])
	}
	r.matchLength = 0
	return nil
}
