package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	stepSize  = 4  // positions that a step hashes
	spanWidth = 32 // bytes that a step compares
)

// A search is the match finder that zstd and lz4 share.
//
// A scalar search spends most of its time on mispredicted branches. This one
// measures five candidates side by side, without a branch: one for each of the
// next four positions, and the distance of the match before. It takes the one
// that reaches furthest.
//
// A format sets the fields down to shift, writes its own step, and calls the methods
// between the instructions that write its output.
type search struct {
	asm

	input operand.Mem // the byte at position 0
	table operand.Mem // where each hash last occurred
	// entrySize is 2 or 4 bytes. If window is set, entries hold positions modulo
	// it, and input must have that many bytes before the first position.
	entrySize int
	window    string
	// A hash is a position's eight bytes times multiplier, shifted right.
	multiplier operand.Op
	shift      reg.GPVirtual

	pos    reg.GPVirtual
	here   reg.GPVirtual // the address of pos
	latest reg.GPVirtual // the latest match's offset, which is its distance negated
	bytes  reg.VecVirtual
	span   reg.GPVirtual // of the step's best candidate
	offset reg.GPVirtual // likewise
}

func (s *search) begin(pos, latest reg.GPVirtual) {
	s.pos, s.latest, s.here = pos, latest, s.address(indexed(s.input, pos, 1))
}

// lookUp swaps pos, which is k bytes past here, with its entry in the table. It
// returns the candidate's offset and span.
func (s *search) lookUp(k int, entry operand.Mem) (offset, span reg.GPVirtual) {
	offset = s.swap(entry)
	if s.window == "" {
		// Compare straight from the entry, so as not to wait for the subtraction.
		span = s.measure(k, indexed(s.input, offset, 1).Offset(-k))
		s.SUBQ(s.pos, offset)
	} else {
		s.SUBQ(s.pos, offset)
		s.ORQ(s.constant("-"+s.window), offset)
		span = s.measure(k, indexed(at(s.here, 0), offset, 1))
	}
	s.INCQ(s.pos)
	return offset, span
}

// swap puts pos in entry, and returns the position that was there.
func (s *search) swap(entry operand.Mem) reg.GPVirtual {
	from := s.gp()
	if s.entrySize == 2 {
		s.MOVWLZX(entry, from.As32())
	} else {
		s.MOVL(entry, from.As32())
	}
	s.store(s.pos, entry)
	return from
}

// entry returns the table's entry for the bytes k past here.
func (s *search) entry(k int) operand.Mem {
	hash := s.clone(at(s.here, k))
	s.IMULQ(s.multiplier, hash)
	s.SHRXQ(s.shift, hash, hash)
	return indexed(s.table, hash, s.entrySize)
}

func (s *search) store(pos reg.GPVirtual, entry operand.Mem) {
	if s.entrySize == 2 {
		s.MOVW(pos.As16(), entry)
	} else {
		s.MOVL(pos.As32(), entry)
	}
}

// equalBytes returns a bit for each of the bytes that equals its candidate.
func (a asm) equalBytes(bytes reg.VecVirtual, candidate operand.Mem) reg.GPVirtual {
	equal, mask := a.YMM(), a.gp()
	a.VPCMPEQB(candidate, bytes, equal)
	a.VPMOVMSKB(equal, mask.As32())
	return mask
}

// measure returns a candidate's span: the bits from the k'th up to and including
// that of the next byte that differs, as the carry of an addition runs just so
// far. Of two spans, the greater reaches further, or else begins sooner.
func (s *search) measure(k int, candidate operand.Mem) reg.GPVirtual {
	return s.spanFrom(k, s.equalBytes(s.bytes, candidate))
}

func (s *search) spanFrom(k int, mask reg.GPVirtual) reg.GPVirtual {
	span := s.address(at(mask, 1<<k))
	s.XORQ(mask, span)
	return span
}

func (s *search) consider(offset, span, worth reg.GPVirtual) {
	s.CMPQ(s.span, worth)
	s.CMOVQCS(span, s.span)
	s.CMOVQCS(offset, s.offset)
}

// jumpIfMatch jumps if the step's best candidate is minMatch bytes or longer.
// Otherwise it moves here up to pos.
func (s *search) jumpIfMatch(minMatch string, to label) {
	length := s.gp()
	s.POPCNTQ(s.span, length)
	s.CMPL(length.As32(), s.constant(minMatch))
	s.JHI(to)
	s.ADDQ(imm(stepSize), s.here)
}

// skipLimit returns the position past which the literals since anchor suggest that few
// matches will come, and compares pos with it.
func (s *search) skipLimit(anchor reg.GPVirtual) reg.GPVirtual {
	limit := s.address(field(anchor, "const_skipAfter"))
	s.CMPQ(s.pos, limit)
	return limit
}

// skip passes over bytes unsearched, once pos is past limit: up to 31, and up to 255
// after const_leapAfter literals. The data decide how many, so that a repeat soon falls
// into step with its original.
//
// It goes on at again, or at done if it would pass last. literals, if not nil,
// writes the 32 bytes at here.
func (s *search) skip(limit reg.GPVirtual, last operand.Op, again, done label, literals func()) {
	n := s.gp()
	s.MOVBQZX(at(s.here, 0), n)
	s.ADDQ(s.constant("const_leapAfter-const_skipAfter"), limit)
	s.CMPQ(s.pos, limit)
	s.JGT(label("leap"))
	s.ANDQ(imm(spanWidth-1), n)
	s.Label("leap")
	to := s.address(indexed(at(s.pos, 0), n, 1))
	s.CMPQ(to, last)
	s.JGT(done)
	s.MOVQ(to, s.pos)
	if literals != nil {
		s.Label("skip")
		literals()
		s.ADDQ(imm(spanWidth), s.here)
		s.SUBQ(imm(spanWidth), n)
		s.JGT(label("skip"))
	}
	s.ADDQ(n, s.here)
	s.JMP(again)
}

// accept makes the step's best candidate the latest match, and moves pos and here
// to its end. It returns how far into the step the match starts, and that
// position. If the match may go on past the bytes compared, it jumps to extend
// and leaves pos and here as they were.
func (s *search) accept(extend label) (into, start reg.GPVirtual) {
	into = s.gp()
	s.TZCNTQ(s.span, into)
	start = s.address(indexed(at(s.pos, -stepSize), into, 1))
	s.MOVQ(s.offset, s.latest)
	s.BTQ(imm(spanWidth), s.span)
	s.JCS(extend)
	unused := s.gp()
	s.LZCNTQ(s.span, unused)
	s.ADDQ(imm(63), s.here)
	s.SUBQ(unused, s.here)
	s.ADDQ(imm(63-stepSize), s.pos)
	s.SUBQ(unused, s.pos)
	return into, start
}

// extend moves pos and here on with the latest match, until it ends or pos has
// reached limit, and then jumps to measured. On the way it records a position in
// every 32, if record is set.
func (s *search) extend(limit operand.Op, record bool, measured label) {
	s.SUBQ(imm(stepSize), s.pos)
	s.Label("extendMore")
	s.Comment("A fixed stride lets a turn start before the compare of the one before ends.")
	s.ADDQ(imm(spanWidth), s.here)
	s.ADDQ(imm(spanWidth), s.pos)
	s.CMPQ(s.pos, limit)
	s.JGE(measured)
	if record {
		s.record(8)
	}
	bytes := s.YMM()
	s.VMOVDQU(at(s.here, 0), bytes)
	n := s.equalBytes(bytes, indexed(at(s.here, 0), s.latest, 1))
	s.INCL(n.As32())
	s.JEQ(label("extendMore"))
	s.TZCNTL(n.As32(), n.As32())
	s.ADDQ(n, s.here)
	s.ADDQ(n, s.pos)
	s.JMP(measured)
}

// moveTo sets pos and here.
func (s *search) moveTo(pos operand.Op) {
	s.MOVQ(pos, s.pos)
	s.LEAQ(indexed(s.input, s.pos, 1), s.here)
}

// lookBack returns how many of the eight bytes before start the latest match
// covers too, and the position that start's byte is a copy of.
func (s *search) lookBack(start reg.GPVirtual) (back, from reg.GPVirtual) {
	from = s.address(indexed(at(start, 0), s.latest, 1))
	back = s.clone(indexed(s.input, start, 1).Offset(-8))
	s.XORQ(indexed(s.input, from, 1).Offset(-8), back)
	s.LZCNTQ(back, back)
	s.SHRQ(imm(3), back)
	return back, from
}

// record enters a position inside the latest match in the table, so that later
// searches find this copy of it rather than an older one.
func (s *search) record(back int) {
	entry := s.entry(-back)
	s.store(s.address(at(s.pos, -back)), entry)
}
