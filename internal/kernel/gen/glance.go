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
	// equal has a bit for each of the first bits that some candidate has right, and one more.
	equal reg.GPVirtual
}

// threeEqual is the bit of a glance that stands for three bytes.
const threeEqual = 1 << 24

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

// jumpUnless jumps if no candidate has as many equal bytes as bit stands for.
func (g *glance) jumpUnless(bit operand.Op, to label) {
	g.TESTQ(bit, g.equal)
	g.JEQ(to)
}
