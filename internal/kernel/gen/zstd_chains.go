package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A chainSearch writes searchChainsAsm, whose parts are named after those of its
// twin, chains.searchGeneric. It leaves to that twin any sequence for which it would
// read within 32 bytes of the end, and so needs no other care there.
type chainSearch struct {
	asm
	c, src reg.GPVirtual
	p      reg.GPVirtual // loaded by each part that needs it, as registers are short
	anchor reg.GPVirtual
	pos    reg.GPVirtual
	last   operand.Mem // the last position at which 32 bytes can be read

	start, stop, offset reg.GPVirtual // of the match
}

func zstdChains(a asm) {
	a.Function("searchChainsAsm")
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr("func(c *byte, p *byte, window *byte, anchor, pos, last int) (newAnchor, newPos int)")
	last, _ := a.Param("last").Resolve()
	s := &chainSearch{
		asm: a, c: a.load(a.Param("c")), src: a.load(a.Param("window")),
		anchor: a.load(a.Param("anchor")), pos: a.load(a.Param("pos")), last: last.Addr,
		start: a.gp(), stop: a.gp(), offset: a.gp(),
	}
	a.loop("search")
	s.skipLiterals()
	s.prefetchLinks()
	s.choose()
	s.widen()
	s.emit()

	a.Label("none")
	a.INCQ(s.pos)
	a.JMP(label("search"))
	a.Label("done")
	a.VZEROUPPER()
	a.Store(s.anchor, a.Return("newAnchor"))
	a.Store(s.pos, a.Return("newPos"))
	a.RET()
}

func (s *chainSearch) effort(name string) operand.Mem {
	return field(s.c, "chains_effort+effort_"+name)
}
func (s *chainSearch) repeat(i int) operand.Mem { return field(s.p, "parse_repeats").Offset(4 * i) }
func (s *chainSearch) byteAt(pos reg.GPVirtual) operand.Mem {
	return indexed(at(s.src, 0), pos, 1)
}

func (s *chainSearch) bytesAt(m operand.Mem) reg.VecVirtual {
	bytes := s.YMM()
	s.VMOVDQU(m, bytes)
	return bytes
}

// equalAt returns a bit for each of the 32 bytes at m that equals the one at offset from it.
func (s *chainSearch) equalAt(m operand.Mem, offset reg.GPVirtual) reg.GPVirtual {
	here := s.address(m)
	return s.equalBytes(s.bytesAt(m), indexed(at(here, 0), offset, 1))
}

// repeatMatches returns the bytes that equal those at the i'th recent distance, and
// where three such in a row begin.
func (s *chainSearch) repeatMatches(i int, bytes reg.VecVirtual, here reg.GPVirtual) (offset, equal, threes reg.GPVirtual) {
	offset = s.gp()
	s.MOVLQZX(s.repeat(i), offset)
	s.NEGQ(offset)
	equal, threes = s.equalBytes(bytes, indexed(at(here, 0), offset, 1)), s.gp()
	s.LEAL(indexed(at(equal, 0), equal, 1), threes.As32())
	s.ANDL(equal.As32(), threes.As32())
	s.SHRL(imm(2), threes.As32())
	s.ANDL(equal.As32(), threes.As32())
	return offset, equal, threes
}

// skipLiterals moves pos on to where a match may begin.
func (s *chainSearch) skipLiterals() {
	const stride = spanWidth - 2 // the positions whose three bytes are in view
	s.CMPQ(s.address(at(s.pos, 2*spanWidth)), s.last)
	s.JGT(label("done"))
	s.p = s.load(s.Param("p"))
	here, limit := s.address(s.byteAt(s.pos)), s.gp()
	bytes := s.bytesAt(at(here, 0))
	s.MOVL(operand.U32(1<<stride), limit.As32())
	for i := range 3 {
		_, _, threes := s.repeatMatches(i, bytes, here)
		s.ORL(threes.As32(), limit.As32())
	}
	s.TZCNTL(limit.As32(), limit.As32())
	end := s.address(at(s.pos, stride))
	s.ADDQ(s.pos, limit)

	s.Label("literal")
	candidate, stop := s.clone(s.pos), s.gp()
	s.ANDL(field(s.c, "chains_linkMask"), candidate.As32())
	s.MOVL(indexed(field(s.c, "chains_links"), candidate, 8), candidate.As32())
	s.MOVL(s.byteAt(candidate), candidate.As32())
	s.MOVQ(limit, stop)
	s.CMPL(candidate.As32(), s.byteAt(s.pos))
	s.Comment("One branch for both ways out is mispredicted less often than two.")
	s.CMOVQEQ(s.pos, stop)
	s.CMPQ(s.pos, stop)
	s.LEAQ(at(s.pos, 1), s.pos)
	s.JNE(label("literal"))
	s.DECQ(s.pos)
	s.CMPQ(s.pos, end)
	s.JEQ(label("search"))
}

// prefetchLinks asks for those near where the match is likely to end. A block's links
// outgrow the second cache, so this gains 5% on 1 MiB.
func (s *chainSearch) prefetchLinks() {
	const lines, lineSize = 7, 64
	at := s.clone(s.pos)
	s.ANDL(field(s.c, "chains_linkMask"), at.As32())
	for line := range lines {
		s.PREFETCHT0(indexed(field(s.c, "chains_links"), at, 8).Offset(lineSize * (line + 1)))
	}
}

// follow moves candidate along its chain, whose links lie at links.
func (s *chainSearch) follow(candidate reg.GPVirtual, links operand.Mem) {
	next := s.gp()
	s.MOVL(candidate.As32(), next.As32())
	s.ANDL(field(s.c, "chains_linkMask"), next.As32())
	s.MOVL(indexed(links, next, 8), next.As32())
	s.CMPL(next.As32(), candidate.As32())
	s.CMOVLLT(next.As32(), candidate.As32())
}

// choose sets the match to the candidate with the best key, or jumps to none.
func (s *chainSearch) choose() {
	best := s.gp()
	s.XORL(best.As32(), best.As32())
	consider := func(key reg.GPVirtual) {
		s.CMPQ(key, best)
		s.CMOVQGT(key, best)
	}
	// A key's lower fields are in base, less the candidate's position.
	base, now, left := s.gp(), s.clone(s.pos), s.AllocLocal(8)
	s.MOVQ(s.constant("const_keyZero"), base)
	s.SUBQ(s.pos, base)
	end := s.clone(s.effort("positions"))
	s.ADDQ(s.pos, end)
	s.MOVQ(end, left)

	s.Label("position")
	bytes := s.bytesAt(s.byteAt(now))
	chains, depth := [2]reg.GPVirtual{s.clone(now), s.clone(now)}, s.clone(s.effort("depth"))
	s.Label("deeper")
	for i, candidate := range chains {
		s.follow(candidate, field(s.c, "chains_links").Offset(4*i))
		key, cost := s.equalBytes(bytes, s.byteAt(candidate)), s.address(field(now, "const_repeatCodes"))
		s.INCL(key.As32())
		s.TZCNTL(key.As32(), key.As32())
		s.SUBL(candidate.As32(), cost.As32())
		s.LZCNTL(cost.As32(), cost.As32())
		s.LEAL(indexed(at(cost, 0), key, 4), key.As32())
		s.SHLQ(imm(32), key)
		s.ADDQ(base, key)
		s.ADDQ(candidate, key)
		consider(key)
	}
	s.DECQ(depth)
	s.JNE(label("deeper"))
	step := s.gp()
	s.MOVQ(operand.I64(-2<<32+1<<24-1), step)
	s.ADDQ(step, base)
	s.INCQ(now)
	s.CMPQ(now, left)
	s.JLT(label("position"))

	s.p = s.load(s.Param("p"))
	here := s.address(s.byteAt(s.pos))
	bytes = s.bytesAt(at(here, 0))
	for i := range 3 {
		offset, equal, start := s.repeatMatches(i, bytes, here)
		key := s.gp()
		s.ANDL(s.constant("(1<<const_repeatReach)-1"), start.As32())
		s.BLSIL(start.As32(), key.As32())
		s.TZCNTL(start.As32(), start.As32())
		s.ADDL(equal.As32(), key.As32())
		s.ANDNL(key.As32(), equal.As32(), key.As32())
		s.TZCNTL(key.As32(), key.As32()) // where the run of equal bytes ends
		s.SHLQ(imm(34), key)
		s.IMULQ(field(s.c, "chains_lateness"), start)
		s.ADDQ(start, key)
		s.ADDQ(offset, key)
		s.ADDQ(field(s.c, "chains_repeatKeys").Offset(8*i), key)
		consider(key)
	}

	s.CMPQ(best, field(s.c, "chains_leastKey"))
	s.JLT(label("none"))
	s.MOVL(best.As32(), s.start.As32())
	s.SHRL(imm(24), s.start.As32())
	s.ADDQ(s.pos, s.start)
	s.MOVL(best.As32(), s.offset.As32())
	s.ANDL(operand.U32(1<<24-1), s.offset.As32())
	s.SUBQ(s.constant("const_keyZero"), s.offset)
	s.MOVQ(s.start, s.stop)

	from := s.address(indexed(at(s.start, 0), s.offset, 1))
	s.CMPQ(from, imm(8))
	s.JLT(label("chosen"))
	back := s.clone(s.byteAt(s.start).Offset(-8))
	s.XORQ(s.byteAt(from).Offset(-8), back)
	s.LZCNTQ(back, back)
	s.SHRQ(imm(3), back)
	s.SUBQ(back, s.start)
	s.CMPQ(s.start, s.anchor)
	s.CMOVQLT(s.anchor, s.start)
	s.Label("chosen")
}

// extend moves stop on to the match's end.
func (s *chainSearch) extend() {
	s.Label("extend")
	s.SUBQ(imm(spanWidth), s.stop)
	s.Label("extendMore")
	s.ADDQ(imm(spanWidth), s.stop)
	s.CMPQ(s.stop, s.last)
	s.JGT(label("done"))
	n := s.equalAt(s.byteAt(s.stop), s.offset)
	s.INCL(n.As32())
	s.JEQ(label("extendMore"))
	s.TZCNTL(n.As32(), n.As32())
	s.ADDQ(n, s.stop)
}

// widen extends the match, and swaps it for any better one that goes on past its end.
func (s *chainSearch) widen() {
	tries, cost, chain := s.AllocLocal(8), s.AllocLocal(8), s.AllocLocal(8)
	s.MOVQ(s.clone(s.effort("widenings")), tries)
	s.extend()
	s.CMPQ(s.stop, s.last)
	s.JGT(label("done"))
	s.CMPQ(tries, imm(0))
	s.JLE(label("emit"))

	s.Comment("The long chain if the match has room for it, and else the short.")
	from, links := s.address(field(s.stop, "1-const_longBytes")), s.address(field(s.c, "chains_links").Offset(4))
	short := s.clone(s.stop)
	s.SUBQ(field(s.c, "chains_shortBytes"), short)
	s.INCQ(short)
	s.CMPQ(from, s.start)
	s.CMOVQLT(short, from)
	s.CMOVQLT(s.address(at(links, -4)), links)
	s.CMPQ(from, s.start)
	s.JLT(label("emit"))
	candidate := s.clone(from)
	s.MOVQ(links, chain)

	s.Label("wider")
	s.DECQ(tries)
	s.JLT(label("emit"))
	s.follow(candidate, at(s.clone(chain), 0))
	offset := s.clone(candidate)
	s.SUBQ(from, offset)
	gain := s.equalAt(s.byteAt(s.stop), offset)
	s.INCL(gain.As32())
	s.TZCNTL(gain.As32(), gain.As32())
	s.JEQ(label("wider"))
	most := s.gp()
	s.MOVQ(s.constant("const_mostGain"), most)
	s.atMost(gain, most)
	s.SHLL(imm(2), gain.As32())
	s.MOVQ(gain, cost)

	begin := s.clone(s.stop)
	s.Label("back")
	s.CMPQ(s.address(indexed(at(begin, 0), offset, 1)), imm(spanWidth))
	s.JLT(label("wider"))
	n := s.equalAt(s.byteAt(begin).Offset(-spanWidth), offset)
	s.NOTL(n.As32())
	s.LZCNTL(n.As32(), n.As32())
	s.SUBQ(n, begin)
	s.CMPQ(begin, s.anchor)
	s.CMOVQLT(s.anchor, begin)
	s.JLE(label("begun"))
	s.CMPL(n.As32(), imm(spanWidth))
	s.JEQ(label("back"))
	s.Label("begun")

	s.Comment("It is worth what it gains at the end, less its literals and its offset's extra cost.")
	worth, bits := s.clone(s.start), s.gp().As32()
	s.SUBQ(begin, worth)
	s.LEAQ(indexed(at(worth, 0), worth, 2), worth)
	s.ADDQ(worth, worth)
	s.ADDQ(cost, worth)
	s.MOVL(s.constant("const_repeatCodes"), bits)
	s.SUBL(offset.As32(), bits)
	s.LZCNTL(bits, bits)
	s.ADDL(bits, worth.As32())
	distance := s.clone(s.offset)
	s.p = s.load(s.Param("p"))
	s.NEGL(distance.As32())
	s.LEAL(field(distance, "const_repeatCodes"), bits)
	s.LZCNTL(bits, bits)
	for i := range 3 {
		s.CMPL(distance.As32(), s.repeat(i))
		s.CMOVLEQ(field(s.c, "chains_repeatKeys").Offset(4), bits)
	}
	s.CMPL(worth.As32(), bits)
	s.JLE(label("wider"))
	s.MOVQ(begin, s.start)
	s.MOVQ(offset, s.offset)
	s.JMP(label("extend"))
}

// emit adds the match and the literals before it to the parse.
func (s *chainSearch) emit() {
	s.Label("emit")
	length := s.address(at(s.stop, -3))
	s.SUBQ(s.start, length)
	s.JLT(label("none"))
	s.p = s.load(s.Param("p"))
	count, out := s.clone(s.start), s.clone(field(s.p, "parse_sequenceCount"))
	s.SUBQ(s.anchor, count)
	s.INCQ(field(s.p, "parse_sequenceCount"))
	s.LEAQ(indexed(field(s.p, "parse_sequences"), out, 8), out)
	s.MOVW(count.As16(), field(out, "sequence_literals"))
	s.MOVW(length.As16(), field(out, "sequence_length"))

	to := s.clone(field(s.p, "parse_literalCount"))
	s.ADDQ(count, field(s.p, "parse_literalCount"))
	s.Label("copy")
	s.VMOVDQU(s.bytesAt(s.byteAt(s.anchor)), indexed(field(s.p, "parse_literals"), to, 1))
	s.ADDQ(imm(spanWidth), to)
	s.ADDQ(imm(spanWidth), s.anchor)
	s.CMPQ(s.anchor, s.start)
	s.JLT(label("copy"))

	zstdOffset(s.asm, s.repeat(0), s.offset, count, field(out, "sequence_offset"))
	s.MOVQ(s.stop, s.anchor)
	s.MOVQ(s.stop, s.pos)
	s.JMP(label("search"))
}
