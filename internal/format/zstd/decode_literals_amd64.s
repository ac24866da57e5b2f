//go:build !purego && !noasm && gc

#include "go_asm.h"
#include "textflag.h"

// Each lookup waits for the one before it in its stream, so these loops are
// bound by latency. They hide the reload behind it: the first literal of each
// four is looked up with the bits left over from the load before, while the
// next load is under way. Four codes and that lookup need 55 bits at most.
//
// A position here is the address of a bit: eight times that of its byte, plus
// its number. Every load follows a check against the block's lowest position.

#define TABLE   DI
#define OUT     SI
#define SHIFT   DX
#define QUARTER BX // the distance between the outputs of two streams
#define LAST    BP // three times that

#define LENGTHS huffmanDecodeTable_lengths(TABLE)
#define SYMBOLS huffmanDecodeTable_symbols(TABLE)

// LOAD is bitsBelow. It uses CX.
#define LOAD(position, word) \
	MOVQ  position, word; \
	SHRQ  $3, word;       \
	MOVL  position, CX;   \
	ORL   $56, CX;        \
	NEGL  CX;             \
	SHLXQ CX, -7(word), word

// CONSUME writes the literal at place AX of the table, and drops its code.
#define CONSUME(position, word, to) \
	MOVBLZX LENGTHS(AX*1), CX; \
	MOVBLZX SYMBOLS(AX*1), AX; \
	SHLXQ   CX, word, word;    \
	SUBQ    CX, position;      \
	MOVB    AX, to

#define LITERAL(position, word, to) \
	SHRXQ SHIFT, word, AX; \
	CONSUME(position, word, to)

#define LITERAL_AND_LOAD(position, word, to) \
	SHRXQ SHIFT, word, AX;       \
	CMPQ  position, lowest-8(SP); \
	JLT   overrun;               \
	LOAD(position, word);        \
	CONSUME(position, word, to)

// SETUP leaves the position of the block's start in AX.
#define SETUP \
	MOVQ    t+0(FP), TABLE;                    \
	MOVQ    literals_base+8(FP), OUT;          \
	MOVBLZX huffmanDecodeTable_log(TABLE), SHIFT; \
	NEGL    SHIFT;                             \
	MOVQ    block_base+32(FP), AX;             \
	SHLQ    $3, AX;                            \
	LEAQ    const_lowestPosition(AX), CX;      \
	MOVQ    CX, lowest-8(SP)

// func decodeStreamBMI2(t *huffmanDecodeTable, literals, block []byte, position int) int
TEXT ·decodeStreamBMI2(SB), NOSPLIT, $8-72
	SETUP
	MOVQ AX, R10
	MOVQ position+56(FP), R8
	ADDQ R10, R8
	LOAD(R8, R12)
	MOVQ literals_len+16(FP), R9
	SUBQ $4, R9
	JLT  tail

four:
	LITERAL_AND_LOAD(R8, R12, 0(OUT))
	LITERAL(R8, R12, 1(OUT))
	LITERAL(R8, R12, 2(OUT))
	LITERAL(R8, R12, 3(OUT))
	ADDQ $4, OUT
	SUBQ $4, R9
	JGE  four

tail:
	ADDQ $4, R9
	JZ   overrun

one:
	LITERAL_AND_LOAD(R8, R12, 0(OUT))
	INCQ OUT
	DECQ R9
	JNZ  one

overrun:
	SUBQ R10, R8
	MOVQ R8, ret+64(FP)
	RET

// func decodeStreamsBMI2(t *huffmanDecodeTable, literals, block []byte, positions *[4]int) bool
TEXT ·decodeStreamsBMI2(SB), NOSPLIT, $32-65
	SETUP
	MOVQ positions+56(FP), CX
	MOVQ 0(CX), R8
	MOVQ 8(CX), R9
	MOVQ 16(CX), R10
	MOVQ 24(CX), R11
	ADDQ AX, R8
	ADDQ AX, R9
	ADDQ AX, R10
	ADDQ AX, R11
	LOAD(R8, R12)
	LOAD(R9, R13)
	LOAD(R10, R14)
	LOAD(R11, R15)

	// The last stream has up to three literals fewer than the others.
	MOVQ literals_len+16(FP), AX
	LEAQ 3(AX), QUARTER
	SHRQ $2, QUARTER
	LEAQ (QUARTER)(QUARTER*2), LAST
	LEAQ (OUT)(QUARTER*1), CX
	MOVQ CX, end-16(SP)
	SUBQ LAST, AX
	ADDQ OUT, AX
	MOVQ AX, lastEnd-24(SP)
	SUBQ $4, AX
	MOVQ AX, lastFour-32(SP)
	CMPQ OUT, AX
	JGT  tail

	PCALIGN $32

four:
	LITERAL_AND_LOAD(R8, R12, 0(OUT))
	LITERAL_AND_LOAD(R9, R13, 0(OUT)(QUARTER*1))
	LITERAL_AND_LOAD(R10, R14, 0(OUT)(QUARTER*2))
	LITERAL_AND_LOAD(R11, R15, 0(OUT)(LAST*1))
	LITERAL(R8, R12, 1(OUT))
	LITERAL(R9, R13, 1(OUT)(QUARTER*1))
	LITERAL(R10, R14, 1(OUT)(QUARTER*2))
	LITERAL(R11, R15, 1(OUT)(LAST*1))
	LITERAL(R8, R12, 2(OUT))
	LITERAL(R9, R13, 2(OUT)(QUARTER*1))
	LITERAL(R10, R14, 2(OUT)(QUARTER*2))
	LITERAL(R11, R15, 2(OUT)(LAST*1))
	LITERAL(R8, R12, 3(OUT))
	LITERAL(R9, R13, 3(OUT)(QUARTER*1))
	LITERAL(R10, R14, 3(OUT)(QUARTER*2))
	LITERAL(R11, R15, 3(OUT)(LAST*1))
	ADDQ $4, OUT
	CMPQ OUT, lastFour-32(SP)
	JLE  four

tail:
	CMPQ OUT, end-16(SP)
	JGE  done
	LITERAL_AND_LOAD(R8, R12, 0(OUT))
	LITERAL_AND_LOAD(R9, R13, 0(OUT)(QUARTER*1))
	LITERAL_AND_LOAD(R10, R14, 0(OUT)(QUARTER*2))
	INCQ OUT
	CMPQ OUT, lastEnd-24(SP)
	JGT  tail
	LITERAL_AND_LOAD(R11, R15, -1(OUT)(LAST*1))
	JMP  tail

done:
	MOVQ block_base+32(FP), AX
	SHLQ $3, AX
	SUBQ AX, R8
	SUBQ AX, R9
	SUBQ AX, R10
	SUBQ AX, R11
	MOVQ positions+56(FP), CX
	MOVQ R8, 0(CX)
	MOVQ R9, 8(CX)
	MOVQ R10, 16(CX)
	MOVQ R11, 24(CX)
	MOVB $1, ret+64(FP)
	RET

overrun:
	MOVB $0, ret+64(FP)
	RET
