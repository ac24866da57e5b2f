package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// lz4 writes two scans. In a block's first 64 KiB the table holds whole
// positions, which is quicker. After that it holds them modulo the window.
func lz4(a asm) {
	lz4Scan(a, "scanHead", "")
	lz4Scan(a, "scanBody", "const_window")
}

// lz4Scan writes finished sequences. See scanHead's declaration for its rules.
func lz4Scan(a asm, name, window string) {
	a.Function(name)
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr("func(m *byte, dst *byte, input *byte, last int) (written int)")
	resolved, _ := a.Param("last").Resolve()
	last := resolved.Addr

	m, out := a.load(a.Param("m")), a.load(a.Param("dst"))
	s := &search{
		asm:   a,
		input: at(a.load(a.Param("input")), 0), table: field(m, "matcher_table"), entrySize: 2, window: window,
		multiplier: field(m, "matcher_multiplier"), shift: a.clone(field(m, "matcher_shift")),
	}
	s.begin(a.clone(field(m, "matcher_pos")), a.clone(field(m, "matcher_latest")))
	anchor := a.clone(field(m, "matcher_anchor"))

	a.loop("search")
	a.CMPQ(s.pos, last)
	a.JGT(label("done"))
	lz4Step(s)
	s.jumpIfMatch("const_shortestMatch", "match")
	skipFrom := anchor
	if window != "" {
		skipFrom = a.address(field(anchor, "-const_skipSooner"))
	}
	limit := s.skipLimit(skipFrom)
	a.JLE(label("search"))
	s.skip(limit, last, "search", "done", nil)

	a.Label("match")
	if window != "" {
		a.Comment("An offset has 16 bits, so a whole window back is one byte too far.")
		a.CMPQ(s.offset, a.constant("-"+window))
		a.JEQ(label("tooFar"))
	}
	_, start := s.accept("extend")

	a.Label("measured")
	s.record(2)
	back, _ := s.lookBack(start)
	a.SUBQ(back, start)
	a.CMPQ(start, anchor)
	a.CMOVQLT(anchor, start)
	length := a.address(field(s.pos, "-const_minMatch"))
	a.SUBQ(start, length)
	literals := start
	a.SUBQ(anchor, literals)

	a.Comment("Write the token, and one byte more of each length in case it is needed.")
	token, low := lz4Nibble(a, literals), lz4Nibble(a, length)
	a.SHLL(imm(4), token.As32())
	a.ORL(low.As32(), token.As32())
	a.MOVB(token.As8(), at(out, 0))
	a.CMPQ(literals, imm(spanWidth))
	a.JHI(label("manyLiterals"))
	lz4LengthByte(a, out, 1, literals)
	bytes := a.YMM()
	a.VMOVDQU(indexed(s.input, anchor, 1), bytes)
	a.VMOVDQU(bytes, at(out, 0))

	a.Label("offset")
	a.ADDQ(literals, out)
	a.MOVQ(s.pos, anchor)
	distance := a.clone(s.latest)
	a.NEGL(distance.As32())
	a.MOVW(distance.As16(), at(out, 0))
	a.CMPQ(length, imm(15+255))
	a.JCC(label("longMatch"))
	lz4LengthByte(a, out, 2, length)
	a.JMP(label("search"))

	a.Label("extend")
	s.extend(last, false, "extended")
	a.Label("extended")
	a.CMPQ(s.pos, last)
	a.JLT(label("measured"))
	a.Comment("Leave a match that may go on past last to Go.")
	a.MOVQ(start, s.pos)
	a.JMP(label("done"))

	a.Label("manyLiterals")
	lz4LengthBytes(a, out, 1, a.clone(literals), "literalCount")
	i := a.gp()
	a.XORL(i.As32(), i.As32())
	a.ADDQ(s.input.Base, anchor)
	a.Label("copyLiterals")
	a.VMOVDQU(indexed(at(anchor, 0), i, 1), bytes)
	a.VMOVDQU(bytes, indexed(at(out, 0), i, 1))
	a.ADDQ(imm(spanWidth), i)
	a.CMPQ(i, literals)
	a.JCS(label("copyLiterals"))
	a.JMP(label("offset"))

	a.Label("longMatch")
	lz4LengthBytes(a, out, 2, length, "matchLength")
	a.JMP(label("search"))

	if window != "" {
		a.Label("tooFar")
		a.ADDQ(imm(stepSize), s.here)
		a.JMP(label("search"))
	}

	a.Label("done")
	a.VZEROUPPER()
	a.MOVQ(anchor, field(m, "matcher_anchor"))
	a.MOVQ(s.pos, field(m, "matcher_pos"))
	a.MOVQ(s.latest, field(m, "matcher_latest"))
	a.SUBQ(a.load(a.Param("dst")), out)
	a.Store(out, a.Return("written"))
	a.RET()
}

// lz4Step is s.step, but a candidate must reach a byte further for each literal before
// it. Otherwise text of few letters, where every position has a match, grows by a fifth.
func lz4Step(s *search) {
	const latestAt = 2
	s.bytes = s.YMM()
	s.VMOVDQU(at(s.here, 0), s.bytes)
	s.offset, s.span = s.clone(s.latest), s.measure(latestAt, indexed(at(s.here, 0), s.latest, 1))
	for k := range stepSize {
		offset, span := s.lookUp(k, s.entry(k))
		worth := span
		if k > 0 {
			worth = s.gp()
			s.RORXQ(imm(k), span, worth) // its low k bits are zeros
		}
		s.consider(offset, span, worth)
	}
}

// lz4Nibble returns the part of n that a token holds.
func lz4Nibble(a asm, n reg.GPVirtual) reg.GPVirtual {
	nibble := a.gp()
	a.MOVL(operand.U32(15), nibble.As32())
	a.atMost(nibble, n)
	return nibble
}

// lz4LengthByte moves out on by skip, and then writes the rest of n, which must
// fit in one byte, without a branch.
func lz4LengthByte(a asm, out reg.GPVirtual, skip int, n reg.GPVirtual) {
	a.MOVB(a.address(at(n, -15)).As8(), at(out, skip))
	a.CMPQ(n, imm(15))
	a.SBBQ(imm(-1-skip), out)
}

// lz4LengthBytes is lz4LengthByte for any n of 15 or more. It overwrites n.
func lz4LengthBytes(a asm, out reg.GPVirtual, skip int, n reg.GPVirtual, loop string) {
	a.ADDQ(imm(skip), out)
	a.SUBQ(imm(15), n)
	a.Label(loop)
	a.MOVB(operand.U8(255), at(out, 0))
	a.INCQ(out)
	a.SUBQ(imm(255), n)
	a.JCC(label(loop))
	a.DECL(n.As32()) // as a byte, the same as adding 255 back
	a.MOVB(n.As8(), at(out, -1))
}
