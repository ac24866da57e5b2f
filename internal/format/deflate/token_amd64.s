//go:build !purego && !noasm && gc

#include "go_asm.h"
#include "textflag.h"

#define TOKENS SI
#define END    R8
#define TABLE  R9
#define OUT    DI
#define POS    R10 // a uint16, so always inside OUT
#define BITS   R11
#define COUNT  R12

// PUT adds the i'th token's word, as table.word gives it, to BITS.
#define PUT(i) \
	MOVWLZX (4*i)(TOKENS), BX;             \
	MOVWLZX (4*i+2)(TOKENS), AX;           \
	IMULL   table_scales(TABLE)(BX*4), AX; \
	ADDL    table_bases(TABLE)(BX*4), AX;  \
	SHLXQ   COUNT, AX, AX;                 \
	ORQ     AX, BITS;                      \
	ADDL    table_lengths(TABLE)(BX*4), COUNT

// FLUSH stores BITS, and keeps those that do not fill a byte.
#define FLUSH \
	MOVQ  BITS, (OUT)(POS*1); \
	MOVL  COUNT, AX;          \
	ANDL  $7, COUNT;          \
	ANDL  $56, AX;            \
	SHRXQ AX, BITS, BITS;     \
	SHRL  $3, AX;             \
	ADDW  AX, POS

// func writeTokensBMI2(out *outBuffer, t *table, tokens []token, pos int, bits uint64, count uint) (newPos int, newBits uint64, newCount uint)
TEXT ·writeTokensBMI2(SB), NOSPLIT, $0-88
	MOVQ    out+0(FP), OUT
	MOVQ    t+8(FP), TABLE
	MOVQ    tokens_base+16(FP), TOKENS
	MOVQ    tokens_len+24(FP), END
	MOVQ    pos+40(FP), POS
	MOVWLZX POS, POS
	MOVQ    bits+48(FP), BITS
	MOVQ    count+56(FP), COUNT
	LEAQ    (TOKENS)(END*4), END

	PCALIGN $32
next:
	// Four tokens nearly always fit in a word.
	MOVL COUNT, DX
	MOVQ BITS, R13
	PUT(0)
	PUT(1)
	PUT(2)
	PUT(3)
	CMPL COUNT, $64
	JHS  overflow

flush:
	FLUSH
	ADDQ $16, TOKENS
	CMPQ TOKENS, END
	JLO  next

	MOVQ POS, newPos+64(FP)
	MOVQ BITS, newBits+72(FP)
	MOVQ COUNT, newCount+80(FP)
	RET

overflow:
	// Start over: two always do.
	MOVL  DX, COUNT
	MOVQ  R13, BITS
	PUT(0)
	PUT(1)
	FLUSH
	PUT(2)
	PUT(3)
	JMP   flush
