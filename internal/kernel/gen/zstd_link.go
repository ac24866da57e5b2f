package main

import (
	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A linker writes the routines that link positions into chains.
type linker struct {
	asm
	c, data, pos, end             reg.GPVirtual
	multiplier, shift, shortField reg.GPVirtual
	out                           reg.GPVirtual // the links of pos
}

func newLinker(a asm, name, input string) linker {
	a.Function(name)
	a.Attributes(attr.NOSPLIT)
	a.SignatureExpr("func(c *byte, " + input + " *byte, pos, end int)")
	l := linker{asm: a, c: a.load(a.Param("c")), data: a.load(a.Param(input)), pos: a.load(a.Param("pos")), end: a.load(a.Param("end"))}
	l.multiplier, l.shift, l.shortField = a.gp(), a.clone(field(l.c, "chains_longShift")), a.clone(field(l.c, "chains_shortField"))
	a.MOVQ(operand.U64(0x9e3779b97f4a7c15), l.multiplier)
	l.out = a.clone(l.pos)
	a.ANDL(field(l.c, "chains_linkMask"), l.out.As32())
	a.LEAQ(indexed(field(l.c, "chains_links"), l.out, 8), l.out)
	return l
}

// heads returns the entries of both tables for the bytes at data+k.
func (l linker) heads(k int) [2]operand.Mem {
	long, short := l.clone(at(l.data, k)), l.gp()
	l.IMULQ(l.multiplier, long)
	l.BEXTRQ(l.shortField, long, short)
	l.ADDQ(at(l.data, k+8), long)
	l.IMULQ(l.multiplier, long)
	l.SHRXQ(l.shift, long, long)
	return [2]operand.Mem{indexed(field(l.c, "chains_short"), short, 4), indexed(field(l.c, "chains_long"), long, 4)}
}

// link links pos, whose bytes are at data+k, and moves pos on.
func (l linker) link(k int, heads [2]operand.Mem) {
	for chain, head := range heads {
		earlier := l.gp().As32()
		l.MOVL(head, earlier)
		l.MOVL(l.pos.As32(), head)
		l.MOVL(earlier, at(l.out, 8*k+4*chain))
	}
	l.INCL(l.pos.As32())
}

// repeat ends a step of n positions.
func (l linker) repeat(n int) {
	l.ADDQ(imm(n), l.data)
	l.ADDQ(imm(8*n), l.out)
	l.CMPQ(l.pos, l.end)
	l.JLT(label("next"))
}

// zstdLink does what chains.linkGeneric does, for a positive multiple of four positions.
func zstdLink(a asm) {
	const unrolled = 4
	l := newLinker(a, "linkAsm", "data")
	a.loop("next")
	for k := range unrolled {
		l.link(k, l.heads(k))
	}
	l.repeat(unrolled)
	a.RET()
}

// zstdSkim does what chains.skimGeneric does, for one stretch or more.
func zstdSkim(a asm) {
	const stretch, linksInVector = 16, 4
	l := newLinker(a, "skimAsm", "window")
	window := a.clone(l.data)
	a.ADDQ(l.pos, l.data)
	// Both links of the k'th position of a vector lie k past the first's.
	ramp, step, scratch := a.YMM(), a.YMM(), a.gp()
	a.MOVQ(operand.U64(0x0303020201010000), scratch)
	a.VMOVQ(scratch, ramp.AsX())
	a.VPMOVZXBD(ramp.AsX(), ramp)
	a.MOVL(operand.U32(linksInVector), scratch.As32())
	a.VMOVQ(scratch, step.AsX())
	a.VPBROADCASTD(step.AsX(), step)

	// In a large batch, the branch of each stretch waits for two loads from distant caches.
	// Asking for them early gains 5% on 1 MiB.
	const ahead = 4 * stretch
	lastAhead := a.address(at(l.end, -ahead))
	a.CMPB(field(l.c, "chains_large"), imm(0))
	a.CMOVQEQ(l.pos, lastAhead)

	a.loop("next")
	a.CMPQ(l.pos, lastAhead)
	a.JGE(label("stretch"))
	a.PREFETCHT0(l.heads(ahead)[1])
	a.MOVL(l.heads(ahead / 2)[1], scratch.As32())
	a.PREFETCHT0(indexed(at(window, 0), scratch, 1))

	a.Label("stretch")
	first, earlier, here := l.heads(0), a.gp(), a.YMM()
	a.TESTQ(l.pos, l.pos)
	a.JZ(label("new"))
	a.MOVL(first[1], earlier.As32())
	a.VMOVDQU(at(l.data, 0), here)
	a.VPXOR(indexed(at(window, 0), earlier, 1), here, here)
	a.VPTEST(here, here)
	a.JNZ(label("new"))
	links := a.YMM()
	a.VPBROADCASTD(first[1], links)
	a.MOVL(l.pos.As32(), first[1])
	for k, more := 0, ramp; k < stretch; k, more = k+linksInVector, step {
		a.VPADDD(more, links, links)
		a.VMOVDQU(links, at(l.out, 8*k))
	}
	a.ADDL(imm(stretch), l.pos.As32())
	a.JMP(label("linked"))

	a.Label("new")
	l.link(0, first)
	for k := 1; k < stretch; k++ {
		l.link(k, l.heads(k))
	}
	a.Label("linked")
	l.repeat(stretch)
	a.VZEROUPPER()
	a.RET()
}
