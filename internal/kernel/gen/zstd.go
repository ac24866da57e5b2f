package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// zstd writes two quick scans, for tables of 16-bit and of 32-bit positions, the
// search of chains, and the reader of a device's matches.
func zstd(a asm) {
	zstdScan(a, "scanNarrow", "matcher_narrow", 2)
	zstdScan(a, "scanWide", "matcher_wide", 4)
	zstdLink(a)
	zstdSkim(a)
	zstdChains(a)
	zstdTokens(a)
}

// zstdScan adds literals and sequences to m.parse. It starts no step past last,
// and ends no match past end. It reads up to scanReach bytes after last, and
// back to margin bytes before input or before the latest match's source.
func zstdScan(a asm, name, table string, entrySize int) {
	a.Function(name)
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr("func(m *byte, input *byte, anchor, pos, last, end int) (newAnchor, newPos int)")
	param := func(name string) operand.Mem {
		p, _ := a.Param(name).Resolve()
		return p.Addr
	}
	anchor, last, end := param("anchor"), param("last"), param("end")

	m := a.load(a.Param("m"))
	streak := field(m, "matcher_streak")
	s := &search{
		asm:   a,
		input: at(a.load(a.Param("input")), 0), table: field(m, table), entrySize: entrySize,
		multiplier: a.clone(field(m, "matcher_multiplier")), shift: a.clone(field(m, "matcher_hashShift")),
		span: a.gp(), offset: a.gp(),
	}
	parse := func(name string) operand.Mem { return field(m, "matcher_parse+parse_"+name) }
	latest := a.gp()
	a.MOVLQZX(parse("repeats"), latest)
	a.NEGQ(latest)
	s.begin(a.load(a.Param("pos")), latest)
	nextSequence := a.AllocLocal(8)
	a.MOVQ(a.address(indexed(parse("sequences"), a.clone(parse("sequenceCount")), 8)), nextSequence)
	a.Comment("A literal's place in the parse is its position plus literals.")
	literals := a.address(indexed(parse("literals"), a.clone(parse("literalCount")), 1))
	a.SUBQ(s.pos, literals)
	a.JMP(label("search"))

	step := func() {
		a.CMPQ(s.pos, last)
		a.JGT(label("done"))
		a.Comment("Write four literals; a match keeps only those before it.")
		four := a.gp().As32()
		a.MOVL(at(s.here, 0), four)
		a.MOVL(four, indexed(at(literals, 0), s.pos, 1))
		zstdChoose(s, zstdLookUp(s, parse("repeats"), "miss"), parse("repeats"), streak)
		a.Comment("A match must also pass the step's positions, or the next would find itself in the table.")
		length := a.clone(s.span)
		a.SHRQ(imm(1), length)
		a.POPCNTQ(length, length)
		a.CMPL(length.As32(), a.constant("const_minMatch"))
		a.JHI(label("match"))
	}

	a.loop("match")
	_, start := s.accept("extend")
	a.Label("measured")
	a.CMPQ(s.pos, end)
	a.JGT(label("pastEnd"))

	a.Label("lookBack")
	back, _ := s.lookBack(start)
	a.SUBQ(back, start)
	a.CMPQ(start, anchor)
	a.CMOVQLT(anchor, start)
	count, out := a.clone(start), a.clone(nextSequence)
	a.SUBQ(anchor, count)
	a.MOVW(count.As16(), field(out, "sequence_literals"))
	a.MOVQ(s.pos, anchor)
	length := a.clone(s.pos)
	a.SUBQ(start, length)
	a.SUBQ(length, literals)
	a.SUBQ(imm(3), length)
	a.MOVW(length.As16(), field(out, "sequence_length"))
	zstdStreak(a, streak, parse("repeats"), s.latest)
	zstdOffset(a, parse("repeats"), s.latest, count, field(out, "sequence_offset"))
	a.ADDQ(a.constant("sequence__size"), out)
	a.MOVQ(out, nextSequence)
	s.record(2)
	a.Comment("The step after a match has its own copy, so that its branches are predicted apart.")
	step()

	a.Label("miss")
	a.ADDQ(imm(stepSize), s.here)
	limit := s.skipLimit(a.clone(anchor))
	a.JGT(label("startSkip"))
	a.Label("search")
	step()
	a.JMP(label("miss"))

	a.Label("startSkip")
	s.skip(limit, last, "search", "done", func() {
		bytes, to := a.YMM(), a.address(indexed(at(literals, 0), s.here, 1))
		a.SUBQ(s.input.Base, to)
		a.VMOVDQU(at(s.here, 0), bytes)
		a.VMOVDQU(bytes, at(to, 0))
	})

	a.Label("extend")
	s.extend(last, true, "measured")

	a.Label("pastEnd")
	s.moveTo(end)
	a.JMP(label("lookBack"))

	a.Label("done")
	a.VZEROUPPER()
	a.Store(a.clone(anchor), a.Return("newAnchor"))
	a.Store(s.pos, a.Return("newPos"))
	a.ADDQ(s.pos, literals)
	a.SUBQ(a.address(parse("literals")), literals)
	a.MOVQ(literals, parse("literalCount"))
	out = a.clone(nextSequence)
	a.SUBQ(a.address(parse("sequences")), out)
	a.SHRQ(imm(3), out)
	a.MOVQ(out, parse("sequenceCount"))
	a.RET()
}

// Recent distances are tried some bytes on, and the look-back finds where they begin.
const latestAt, secondAt = stepSize, 2

// secondOffset returns the offset of the match before the latest, if the scan tries it.
// On 1 MiB batches that gains 1.6%, and on 16 KiB only 0.3%.
func secondOffset(s *search, repeats operand.Mem) (offset reg.GPVirtual, ok bool) {
	if s.entrySize == 2 {
		return nil, false
	}
	offset = s.gp()
	s.MOVLQZX(repeats.Offset(4), offset)
	s.NEGQ(offset)
	return offset, true
}

// zstdLookUp enters four positions in the table, and returns those that it held. It
// leaves pos, but not here, past them, and jumps to miss if no candidate can be a match.
func zstdLookUp(s *search, repeats operand.Mem, miss label) (found [stepSize]reg.GPVirtual) {
	for k := range found {
		found[k] = s.swap(s.entry(k))
		s.INCQ(s.pos)
	}
	g := glance{asm: s.asm}
	g.compare(at(s.here, latestAt), indexed(at(s.here, latestAt), s.latest, 1))
	if offset, ok := secondOffset(s, repeats); ok {
		g.compare(at(s.here, secondAt), indexed(at(s.here, secondAt), offset, 1))
	}
	for k, from := range found {
		g.compare(at(s.here, k), indexed(s.input, from, 1))
	}
	s.TESTQ(s.constant("1<<(8*const_minMatch)"), g.equal)
	s.JEQ(miss)
	return found
}

// zstdChoose sets span and offset to the step's best candidate.
func zstdChoose(s *search, found [stepSize]reg.GPVirtual, repeats, streak operand.Mem) {
	s.bytes = s.YMM()
	s.VMOVDQU(at(s.here, 0), s.bytes)
	// A later candidate must reach this many more bytes than one past the best so far,
	// to pay for the literals before it. On prose that gains 1 to 2%.
	leads := [stepSize]int{0, 0, 1, 2}
	for k, from := range found {
		span := s.measure(k, indexed(s.input, from, 1).Offset(-k))
		s.ADDQ(imm(stepSize-k), from)
		if k == 0 {
			s.MOVQ(span, s.span)
			s.MOVQ(from, s.offset)
			continue
		}
		worth := span
		if leads[k] > 0 {
			worth = s.clone(span)
			s.SHRQ(imm(leads[k]), worth)
		}
		s.consider(from, span, worth)
	}
	s.SUBQ(s.pos, s.offset)

	if offset, ok := secondOffset(s, repeats); ok {
		span := s.measure(secondAt, indexed(at(s.here, 0), offset, 1))
		s.consider(offset, span, s.address(indexed(at(span, 0), span, 1)))
	}
	equal := s.equalBytes(s.bytes, indexed(at(s.here, 0), s.latest, 1))
	span := s.spanFrom(latestAt, equal)
	s.consider(s.latest, span, zstdWorth(s.asm, span, equal, s.span, streak))
}

// zstdWorth favours the latest distance, which takes few bits: a whole match there
// wins even if it ends a byte sooner. That made 16 KiB batches of Avro 2% smaller. In
// records of one size, it is used over and over, and then beats far longer matches:
// those batches came out a third smaller.
//
// A short match gets no favour if it lacks the second or third byte, and the best has
// it. Otherwise the zeros of 64-bit counters keep the search at a distance of 1.
func zstdWorth(a asm, span, equal, best reg.GPVirtual, streak operand.Mem) reg.GPVirtual {
	const shortest = latestAt + 3 // the highest bit in the span of the shortest match
	worth := a.clone(span)
	a.SHRQ(imm(shortest), worth)
	lead := a.clone(streak)
	a.ORQ(imm(shortest+2), lead)
	a.SHLXQ(lead, worth, worth)
	missed := equal.As32()
	a.NOTL(missed)
	a.CMPQ(span, imm(1<<(shortest+2)))
	a.SBBL(lead.As32(), lead.As32())
	a.ANDL(imm(0b110), lead.As32())
	a.ANDL(lead.As32(), missed)
	a.TESTL(missed, best.As32())
	a.CMOVQNE(span, worth)
	return worth
}

// zstdStreak updates matcher.streak for a match with the given offset.
func zstdStreak(a asm, streak, previousDistance operand.Mem, offset reg.GPVirtual) {
	n, difference := a.clone(streak), a.gp().As32()
	a.LEAQ(indexed(at(n, 1), n, 1), n)
	a.ANDQ(imm(31), n)
	a.MOVL(previousDistance, difference)
	a.ADDL(offset.As32(), difference)
	a.MOVL(operand.U32(0), difference) // which leaves the flags
	a.CMOVLNE(difference, n.As32())
	a.MOVQ(n, streak)
}

// zstdOffset does what parse.add does with a distance, without a branch. It
// overwrites literals.
func zstdOffset(a asm, repeats operand.Mem, offset, literals reg.GPVirtual, to operand.Mem) {
	first, second, third := repeats, repeats.Offset(4), repeats.Offset(8)
	distance, value, code := a.clone(offset), a.gp().As32(), a.gp().As32()
	a.NEGQ(distance)
	a.LEAL(field(distance, "const_repeatCodes"), value)
	a.Comment("After no literals, the first repeat has no code, and the others move up.")
	a.MOVL(operand.U32(3), code)
	a.CMPL(literals.As32(), imm(1))
	a.CMOVLCC(first, literals.As32())
	a.SBBL(imm(0), code)

	a.CMPL(distance.As32(), third)
	a.CMOVLEQ(code, value)
	a.DECL(code)
	newThird := a.gp().As32()
	a.MOVL(second, newThird)
	a.CMPL(distance.As32(), newThird)
	a.CMOVLEQ(code, value)
	a.CMOVLEQ(third, newThird)
	a.DECL(code)
	a.CMPL(distance.As32(), literals.As32())
	a.CMOVLEQ(code, value)
	a.CMOVLEQ(third, newThird)
	a.MOVL(value, to)
	a.MOVL(first, value)
	a.CMOVLEQ(second, value)
	a.MOVL(distance.As32(), first)
	a.MOVL(value, second)
	a.MOVL(newThird, third)
}
