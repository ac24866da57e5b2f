package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A deflateScan follows the encoder's scanGeneric. It measures a step's
// candidates without a branch, as a search does, but takes the longest one: a
// literal costs deflate too much to take the one that reaches furthest.
//
// The scan touches only *m. Positions lie between chunkSize and end, and offsets
// between -maxDistance and -1, whatever m.seen holds.
type deflateScan struct {
	asm

	m, end            reg.GPVirtual
	multiplier, shift reg.GPVirtual
	pos, here         reg.GPVirtual // here is the address of pos
	out               reg.GPVirtual // where a literal at position 0 would have its token
	latest            reg.GPVirtual // the latest match's offset, which is its distance negated
	literals          reg.GPVirtual // where the current run of them began

	found operand.Mem // the offsets that the latest step looked up
	best  candidate   // of that step
}

// A candidate's rank is a one for each of its bytes and one more, less how far into
// the step it starts. So of two matches the longer is the greater, or else the earlier.
type candidate struct{ rank, offset reg.GPVirtual }

// A deflateStep is the positions that a step looks up, and that at which it tries the
// latest distance. The encoder's longest has the same.
type deflateStep struct {
	positions []int
	latestAt  int
}

var (
	afterMatch      = deflateStep{[]int{-3, -1, 0, 1, 2, 3}, 3}
	hastyAfterMatch = deflateStep{[]int{0, 1, 2, 3}, 3}
	amongLiterals   = deflateStep{[]int{0, 1, 2, 3, 4, 5}, 2}
)

func (d deflateStep) size() int { return d.positions[len(d.positions)-1] + 1 }

// deflate writes a token for each literal, and two for each match.
func deflate(a asm) {
	deflateRoutine(a, "scanAsm", true)
	deflateRoutine(a, "hastyScanAsm", false)
}

func deflateRoutine(a asm, name string, thorough bool) {
	a.Function(name)
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr("func(m *byte, count int) (newCount int)")

	s := &deflateScan{asm: a, m: a.load(a.Param("m")), best: candidate{a.gp(), a.gp()}}
	s.found = a.AllocLocal(8 * len(amongLiterals.positions))
	s.pos, s.end, s.latest = a.clone(s.field("pos")), a.clone(s.field("end")), a.clone(s.field("latest"))
	a.NEGQ(s.latest)
	s.multiplier, s.shift = a.clone(s.field("multiplier")), a.clone(s.field("hashShift"))
	s.here, s.literals = a.address(s.window(s.pos)), a.clone(s.pos)
	a.MOVQ(s.pos, s.field("previous"))
	s.out = a.load(a.Param("count"))
	a.SUBQ(s.pos, s.out)
	a.LEAQ(indexed(s.field("tokens"), s.out, 4), s.out)
	a.JMP(label("search"))

	a.loop("match")
	start, from := s.accept()
	a.Label("measured")
	if thorough {
		s.lookBack(start, from)
	} else {
		s.glanceBack(start, from)
	}
	a.Label("begun")
	length := a.clone(s.pos)
	a.SUBQ(start, length)
	a.CMPQ(length, a.constant("const_maxMatch"))
	a.JGT(label("tooLong"))
	s.emit(start, length)
	a.MOVQ(s.pos, s.literals)
	if thorough {
		a.MOVQ(start, s.field("previous"))
		s.step(afterMatch, "firstMiss")
	} else {
		s.record(-2)
		s.step(hastyAfterMatch, "firstMiss")
	}
	a.Label("search")
	s.step(amongLiterals, "miss")
	s.skip()

	a.Label("beforeBatch")
	a.INCQ(s.pos)
	a.INCQ(s.here)
	a.JMP(label("search"))

	s.extend(start)
	if thorough {
		s.lookFurtherBack(start)
	}

	a.Label("tooLong")
	a.SUBQ(a.constant("const_shortestMatch"), length)
	a.atMost(length, a.clone(a.constant("const_maxMatch")))
	s.emit(start, length)
	a.ADDQ(length, start)
	a.JMP(label("begun"))

	a.Label("done")
	a.VZEROUPPER()
	a.MOVQ(s.pos, s.field("pos"))
	a.NEGQ(s.latest)
	a.MOVQ(s.latest, s.field("latest"))
	a.SUBQ(a.address(s.field("tokens")), s.out)
	a.SARQ(imm(2), s.out)
	a.ADDQ(s.pos, s.out)
	a.Store(s.out, a.Return("newCount"))
	a.RET()
}

func (s *deflateScan) field(name string) operand.Mem { return field(s.m, "matcher_"+name) }

func (s *deflateScan) window(pos reg.Register) operand.Mem { return indexed(s.field("window"), pos, 1) }

func (s *deflateScan) token(pos reg.Register) operand.Mem { return indexed(at(s.out, 0), pos, 4) }

// step jumps to match with the best candidate that d leads to, or else moves past d's
// positions, at the label miss. Positions before pos are compared from pos on.
func (s *deflateScan) step(d deflateStep, miss label) {
	s.CMPQ(s.address(field(s.pos, "const_scanMargin")), s.end)
	s.JGT(label("done"))
	s.Comment("Write eight literals; a match keeps only those before it.")
	s.putLiterals(at(s.here, 0), s.pos)

	g := glance{asm: s.asm}
	g.compare(at(s.here, d.latestAt), indexed(at(s.here, d.latestAt), s.latest, 1))
	for i, k := range d.positions {
		offset := s.lookUp(k)
		s.MOVQ(offset, s.found.Offset(8*i))
		g.compare(at(s.here, max(k, 0)), indexed(at(s.here, max(k, 0)), offset, 1))
	}
	s.TESTQ(g.equal, s.field("leastGlance"))
	s.JEQ(miss)

	s.MOVQ(s.latest, s.best.offset)
	s.measure(s.best, d.latestAt)
	for i, k := range d.positions {
		c := candidate{s.gp(), s.clone(s.found.Offset(8 * i))}
		s.measure(c, max(k, 0))
		s.CMPQ(s.best.rank, c.rank)
		s.CMOVQLT(c.rank, s.best.rank)
		s.CMOVQLT(c.offset, s.best.offset)
	}
	s.JMP(label("match"))
	s.Label(string(miss))
	s.ADDQ(imm(d.size()), s.pos)
	s.ADDQ(imm(d.size()), s.here)
}

// lookUp enters the position k past pos in m.seen, and returns the offset of the one that was there.
func (s *deflateScan) lookUp(k int) reg.GPVirtual {
	entry, pos, offset := s.entry(k), s.pos, s.gp()
	if k != 0 {
		pos = s.address(at(s.pos, k))
	}
	s.MOVWLZX(entry, offset.As32())
	s.MOVW(pos.As16(), entry)
	s.SUBQ(pos, offset)
	s.ORQ(s.constant("-const_maxDistance"), offset)
	return offset
}

// entry returns the entry in m.seen for the bytes k past here.
func (s *deflateScan) entry(k int) operand.Mem {
	hash := s.clone(at(s.here, k))
	s.IMULQ(s.multiplier, hash)
	s.SHRXQ(s.shift, hash, hash)
	return indexed(s.field("seen"), hash, 2)
}

// record enters the position k past pos in m.seen.
func (s *deflateScan) record(k int) {
	entry := s.entry(k)
	s.MOVW(s.address(at(s.pos, k)).As16(), entry)
}

// measure ranks c, which starts k past here.
func (s *deflateScan) measure(c candidate, k int) {
	bytes := s.YMM()
	s.VMOVDQU(at(s.here, k), bytes)
	mask := s.equalBytes(bytes, indexed(at(s.here, k), c.offset, 1))
	s.LEAQ(at(mask, 1), c.rank)
	s.XORQ(mask, c.rank)
	if k > 0 {
		s.SUBQ(imm(k), c.rank)
	}
}

func (s *deflateScan) putLiterals(eight operand.Op, pos reg.GPVirtual) {
	tokens := s.YMM()
	s.VPMOVZXBD(eight, tokens)
	s.VMOVDQU(tokens, s.token(pos))
}

// skip passes over bytes unsearched after many literals, and goes on with the search.
func (s *deflateScan) skip() {
	limit := s.address(field(s.literals, "const_skipAfter"))
	s.CMPQ(s.pos, limit)
	s.JLE(label("search"))

	to := s.gp()
	s.MOVBQZX(at(s.here, 0), to)
	s.ADDQ(s.constant("const_leapAfter-const_skipAfter"), limit)
	s.CMPQ(s.pos, limit)
	s.JGT(label("leap"))
	s.ANDQ(imm(spanWidth-1), to)
	s.Label("leap")
	s.ADDQ(s.pos, to)
	s.atMost(to, s.end)
	s.Label("skip")
	for i := 0; i < spanWidth; i += 8 {
		tokens := s.YMM()
		s.VPMOVZXBD(s.window(s.pos).Offset(i), tokens)
		s.VMOVDQU(tokens, s.token(s.pos).Offset(4*i))
	}
	s.ADDQ(imm(spanWidth), s.pos)
	s.CMPQ(s.pos, to)
	s.JLT(label("skip"))
	s.MOVQ(to, s.pos)
	s.LEAQ(s.window(s.pos), s.here)
	s.JMP(label("search"))
}

// accept makes the best candidate the latest match, and moves pos and here to its
// end. It returns its start, and how far into the batch the copy of that lies.
func (s *deflateScan) accept() (start, from reg.GPVirtual) {
	early, zeros := s.clone(s.best.rank), s.gp()
	s.ANDL(imm(7), early.As32())
	s.LZCNTQ(s.best.rank, zeros)
	start = s.address(at(s.pos, 7))
	s.SUBQ(early, start)
	from = s.address(indexed(at(start, 0), s.best.offset, 1))
	s.SUBQ(s.field("floor"), from)
	s.JMI(label("beforeBatch"))
	s.MOVQ(s.best.offset, s.latest)
	s.CMPL(zeros.As32(), imm(63-spanWidth))
	s.JEQ(label("extend"))
	s.ADDQ(imm(7+63), s.here)
	s.SUBQ(early, s.here)
	s.SUBQ(zeros, s.here)
	s.LEAQ(at(start, 63), s.pos)
	s.SUBQ(zeros, s.pos)
	s.CMPQ(s.pos, s.end)
	s.JGT(label("pastEnd"))
	return start, from
}

// extend follows the latest match to its end, and records a position in every 32.
func (s *deflateScan) extend(start reg.GPVirtual) {
	s.Label("extend")
	s.MOVQ(start, s.pos)
	s.LEAQ(s.window(s.pos), s.here)
	s.Label("extendMore")
	s.Comment("A fixed stride lets a turn start before the compare of the one before ends.")
	s.ADDQ(imm(spanWidth), s.here)
	s.ADDQ(imm(spanWidth), s.pos)
	s.CMPQ(s.pos, s.end)
	s.JGE(label("pastEnd"))
	s.record(-8)
	bytes := s.YMM()
	s.VMOVDQU(at(s.here, 0), bytes)
	n := s.equalBytes(bytes, indexed(at(s.here, 0), s.latest, 1))
	s.INCL(n.As32())
	s.JEQ(label("extendMore"))
	s.TZCNTL(n.As32(), n.As32())
	s.ADDQ(n, s.here)
	s.ADDQ(n, s.pos)
	s.CMPQ(s.pos, s.end)
	s.JLE(label("measured"))

	s.Label("pastEnd")
	s.MOVQ(s.end, s.pos)
	s.LEAQ(s.window(s.pos), s.here)
	s.JMP(label("measured"))
}

// equalBefore returns how many of the 32 bytes before start the latest match
// covers too. The carry is set if that is all of them.
func (s *deflateScan) equalBefore(start reg.GPVirtual) reg.GPVirtual {
	bytes, address := s.YMM(), s.address(s.window(start).Offset(-spanWidth))
	s.VMOVDQU(at(address, 0), bytes)
	n := s.equalBytes(bytes, indexed(at(address, 0), s.latest, 1))
	s.NOTL(n.As32())
	s.LZCNTL(n.As32(), n.As32())
	return n
}

// glanceBack moves start back over up to eight of the latest literals.
func (s *deflateScan) glanceBack(start, from reg.GPVirtual) {
	source := s.address(indexed(at(start, 0), s.latest, 1))
	back := s.clone(s.window(start).Offset(-8))
	s.XORQ(s.window(source).Offset(-8), back)
	s.LZCNTQ(back, back)
	s.SHRQ(imm(3), back)
	s.atMost(back, from)
	s.SUBQ(back, start)
	s.atLeast(start, s.literals)
}

// lookBack moves start back over the latest literals that the match covers too.
// It leaves the rarer cases to lookFurtherBack.
func (s *deflateScan) lookBack(start, from reg.GPVirtual) {
	back := s.equalBefore(start)
	s.JCS(label("furtherBack"))
	s.atMost(back, from)
	s.SUBQ(back, start)
	s.CMPQ(s.address(field(start, "-const_shortestMatch")), s.field("previous"))
	s.JLT(label("reachedBack"))
	s.Label("keepPrevious")
	s.atLeast(start, s.literals)
}

// lookFurtherBack lets a match take the place of the one before, if it leaves
// at most two bytes of that.
func (s *deflateScan) lookFurtherBack(start reg.GPVirtual) {
	s.Label("furtherBack")
	earliest := s.clone(s.field("floor"))
	s.SUBQ(s.latest, earliest)
	s.atLeast(earliest, s.field("previous"))
	s.Label("furtherStill")
	s.SUBQ(imm(spanWidth), start)
	s.CMPQ(start, earliest)
	s.JLE(label("earliest"))
	back := s.equalBefore(start)
	s.JCS(label("furtherStill"))
	s.SUBQ(back, start)
	s.Label("earliest")
	s.atLeast(start, earliest)

	s.Label("reachedBack")
	previous := s.clone(s.field("previous"))
	s.atLeast(start, previous)
	for _, limit := range []operand.Mem{at(s.literals, 0), field(previous, "const_shortestMatch")} {
		s.CMPQ(start, s.address(limit))
		s.JGE(label("keepPrevious"))
	}
	s.CMPQ(s.address(field(start, "const_maxMatch")), s.pos)
	s.JLT(label("keepPrevious"))
	s.SUBQ(previous, s.literals)
	s.LEAQ(s.token(s.literals).Offset(-8), s.out)
	s.putLiterals(s.window(previous), previous)
	s.JMP(label("begun"))
}

func (s *deflateScan) atLeast(r reg.GPVirtual, limit operand.Op) {
	s.CMPQ(r, limit)
	s.CMOVQLT(limit, r)
}

// emit writes what lengthToken and distToken return, in place of the literals from start on.
func (s *deflateScan) emit(start, length reg.GPVirtual) {
	token := s.gp()
	s.MOVL(indexed(at(s.address(operand.NewDataAddr(operand.Symbol{Name: "·lengthTokens"}, 0)), 0), length, 4), token.As32())
	s.MOVL(token.As32(), s.token(start))

	rest, zeros, width, symbol := s.clone(s.latest), s.gp(), s.gp(), s.gp()
	s.NOTL(rest.As32())
	s.MOVL(rest.As32(), zeros.As32())
	s.ORL(imm(2), zeros.As32())
	s.LZCNTL(zeros.As32(), zeros.As32())
	s.MOVL(operand.U32(30), width.As32())
	s.SUBL(zeros.As32(), width.As32())
	s.SHRXL(width.As32(), rest.As32(), symbol.As32())
	s.BZHIL(width.As32(), rest.As32(), rest.As32())
	s.LEAL(indexed(field(symbol, "const_firstDist"), width, 2), symbol.As32())
	s.MOVW(symbol.As16(), s.token(start).Offset(4))
	s.MOVW(rest.As16(), s.token(start).Offset(6))

	saved := s.clone(operand.I32(2))
	s.SUBQ(length, saved)
	s.LEAQ(s.token(saved), s.out)
}
