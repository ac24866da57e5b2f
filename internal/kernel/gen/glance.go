package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A glance tells whether any of a step's candidates begins like its position. That
// takes half the instructions of measuring them, and is known some twenty cycles sooner,
// so it decides the branch that is most often mispredicted.
type glance struct {
	asm
	// equal has bit 8*n set if a candidate has its first n bytes right, up to four.
	equal reg.GPVirtual
}

func (g *glance) compare(bytes, candidate operand.Mem) {
	equal := g.gp()
	g.MOVL(candidate, equal.As32())
	g.XORL(bytes, equal.As32())
	g.BLSMSKQ(equal, equal)
	if g.equal == nil {
		g.equal = equal
	} else {
		g.ORQ(equal, g.equal)
	}
}
