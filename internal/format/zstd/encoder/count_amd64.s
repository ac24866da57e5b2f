//go:build !purego && !noasm && gc

#include "go_asm.h"
#include "textflag.h"

#define SET 1024 // bytes in a set of literalCounts

#define COUNT_LITERAL(k) \
	MOVBLZX k(SI), AX; \
	INCL    ((k&3)*SET)(DI)(AX*4)

// MERGE adds up eight counts, and leaves them in y too.
#define MERGE(at, y) \
	VMOVDQU (at)(DI)(AX*4), y;           \
	VPADDD  (at+SET)(DI)(AX*4), y, y;    \
	VPADDD  (at+2*SET)(DI)(AX*4), y, y;  \
	VPADDD  (at+3*SET)(DI)(AX*4), y, y;  \
	VMOVDQU y, (at)(DI)(AX*4)

// func countLiteralsAsm(c *literalCounts, literals []byte) (alphabet, distinct int)
TEXT ·countLiteralsAsm(SB), NOSPLIT, $0-48
	MOVQ  c+0(FP), DI
	MOVQ  literals_base+8(FP), SI
	MOVQ  literals_len+16(FP), CX
	VPXOR Y0, Y0, Y0
	XORL  AX, AX

clear:
	VMOVDQU Y0, (DI)(AX*1)
	VMOVDQU Y0, SET(DI)(AX*1)
	VMOVDQU Y0, (2*SET)(DI)(AX*1)
	VMOVDQU Y0, (3*SET)(DI)(AX*1)
	ADDL    $32, AX
	CMPL    AX, $SET
	JLT     clear

	SUBQ $8, CX
	JLT  tail

	PCALIGN $32
eight:
	COUNT_LITERAL(0)
	COUNT_LITERAL(1)
	COUNT_LITERAL(2)
	COUNT_LITERAL(3)
	COUNT_LITERAL(4)
	COUNT_LITERAL(5)
	COUNT_LITERAL(6)
	COUNT_LITERAL(7)
	ADDQ $8, SI
	SUBQ $8, CX
	JGE  eight

tail:
	ADDQ $8, CX
	JEQ  counted

one:
	COUNT_LITERAL(0)
	INCQ SI
	DECQ CX
	JNE  one

counted:
	XORL AX, AX
	XORL BX, BX
	MOVL $32, DX

merge:
	MERGE(0, Y1)
	MERGE(32, Y2)
	MERGE(64, Y3)
	MERGE(96, Y4)
	ADDL      $32, AX
	VPACKSSDW Y2, Y1, Y1
	VPACKSSDW Y4, Y3, Y3
	VPACKSSWB Y3, Y1, Y1
	VPCMPGTB  Y0, Y1, Y1
	VPMOVMSKB Y1, CX
	POPCNTL   CX, CX
	CMOVLNE   AX, DX
	ADDL      CX, BX
	CMPL      AX, $256
	JLT       merge
	MOVQ      DX, alphabet+32(FP)
	MOVQ      BX, distinct+40(FP)
	VZEROUPPER
	RET

// For literal lengths and then for match lengths: the extra bits of each eight
// lengths up to 128, and what a code adds to the rest of a length with so many.
DATA lengthCodes<>+0(SB)/8, $0x0404030302010000
DATA lengthCodes<>+8(SB)/8, $0x0606060606060606
DATA lengthCodes<>+16(SB)/8, $0x19180015120e0800
DATA lengthCodes<>+24(SB)/8, $0x21201f1e1d1c1b1a
DATA lengthCodes<>+32(SB)/8, $0x0303020100000000
DATA lengthCodes<>+40(SB)/8, $0x0505050504040404
DATA lengthCodes<>+48(SB)/8, $0x2a002724201a1000
DATA lengthCodes<>+56(SB)/8, $0x3231302f2e2d2c2b
GLOBL lengthCodes<>(SB), RODATA|NOPTR, $64

#define FIFTEEN Y15
#define BIAS    Y14 // of a float's exponent, which is also the bits of a length under 128
#define ONE     Y12

#define WORDS(value, x, y) \
	MOVL         $value, AX; \
	VMOVD        AX, x;      \
	VPBROADCASTD x, y

// LOG2 replaces each word of y with the place of its highest bit, or leaves it zero.
#define LOG2(y) \
	VCVTDQ2PS y, y;       \
	VPSRLD    $23, y, y;  \
	VPSUBUSW  BIAS, y, y

// LENGTH turns eight lengths into their extra bits, and sets their width and code.
#define LENGTH(length, widths, bases, width, code) \
	VPSRLD  $3, length, width;     \
	VPMINUD FIFTEEN, width, width; \
	VPSHUFB width, widths, width;  \
	VPANDN  length, BIAS, code;     \
	LOG2(code);                    \
	VPMAXUD code, width, width;    \
	VPSRLVD width, length, code;   \
	VPSLLVD width, code, Y7;       \
	VPXOR   Y7, length, length;    \
	VPSHUFB width, bases, Y7;      \
	VPADDD  Y7, code, code

// EXTRA stores the extra bits of four sequences: Y1's, Y2 bits above Y0's.
#define EXTRA(unpack, at) \
	VPXOR   Y7, Y7, Y7; \
	unpack  Y7, Y1, Y3; \
	unpack  Y7, Y2, Y4; \
	unpack  Y7, Y0, Y7; \
	VPSLLVQ Y4, Y3, Y3; \
	VPOR    Y7, Y3, Y3; \
	VMOVDQU Y3, (codedSequences_extras+at)(DI)(DX*8)

// COUNT_CODES counts the three codes of the k'th sequence from DX, in the counts at base.
#define COUNT_CODE(field, k, base) \
	MOVBLZX (codedSequences_codes+4*k+field)(DI)(DX*4), AX; \
	INCL    (256*field)(base)(AX*4)

#define COUNT_CODES(k, base) \
	COUNT_CODE(const_fieldLiteralLength, k, base); \
	COUNT_CODE(const_fieldOffset, k, base);        \
	COUNT_CODE(const_fieldMatchLength, k, base)

#define ADD_ODD(field) \
	VMOVDQU (256*field)(SP)(DX*1), Y0;     \
	VPADDD  (256*field)(R8)(DX*1), Y0, Y0; \
	VMOVDQU Y0, (256*field)(R8)(DX*1)

// func codeSequencesAsm(c *codedSequences, p *parse)
// p has a sequence or more. It codes eight at a time, and so a few stale ones.
TEXT ·codeSequencesAsm(SB), NOSPLIT, $768-16
	MOVQ           c+0(FP), DI
	MOVQ           p+8(FP), SI
	MOVQ           parse_sequenceCount(SI), CX
	WORDS(15, X15, FIFTEEN)
	WORDS(127, X14, BIAS)
	WORDS(1, X12, ONE)
	VBROADCASTI128 lengthCodes<>+0(SB), Y8
	VBROADCASTI128 lengthCodes<>+16(SB), Y9
	VBROADCASTI128 lengthCodes<>+32(SB), Y10
	VBROADCASTI128 lengthCodes<>+48(SB), Y11
	VPXOR          Y0, Y0, Y0
	XORL           DX, DX

clear:
	VMOVDQU Y0, codedSequences_counts(DI)(DX*1)
	VMOVDQU Y0, (codedSequences_counts+256)(DI)(DX*1)
	VMOVDQU Y0, (codedSequences_counts+512)(DI)(DX*1)
	VMOVDQU Y0, (SP)(DX*1)
	VMOVDQU Y0, 256(SP)(DX*1)
	VMOVDQU Y0, 512(SP)(DX*1)
	ADDL    $32, DX
	CMPL    DX, $256
	JLT     clear
	XORL    DX, DX

	PCALIGN $32
eight:
	VMOVDQU parse_sequences(SI)(DX*8), Y2
	VSHUFPS $0x88, (parse_sequences+32)(SI)(DX*8), Y2, Y0
	VPSRLD  $16, Y0, Y1
	VPSLLD  $16, Y1, Y2
	VPXOR   Y2, Y0, Y0
	LENGTH(Y0, Y8, Y9, Y2, Y5)
	LENGTH(Y1, Y10, Y11, Y3, Y6)
	VPSLLVD Y2, Y1, Y1
	VPOR    Y1, Y0, Y0
	VPADDD  Y3, Y2, Y2
	VPSLLD  $(8*const_fieldMatchLength), Y6, Y6
	VPOR    Y6, Y5, Y5

	VMOVDQU parse_sequences(SI)(DX*8), Y1
	VSHUFPS $0xdd, (parse_sequences+32)(SI)(DX*8), Y1, Y1
	VMOVDQU Y1, Y6
	LOG2(Y6)
	VPSLLVD Y6, ONE, Y3
	VPXOR   Y3, Y1, Y1
	VPADDD  Y6, Y2, Y3
	VPSLLD  $(8*sequenceCodes_extraBits), Y3, Y3
	VPSLLD  $(8*const_fieldOffset), Y6, Y6
	VPOR    Y3, Y5, Y5
	VPOR    Y6, Y5, Y5
	VPERMQ  $0xd8, Y5, Y5
	VMOVDQU Y5, codedSequences_codes(DI)(DX*4)
	EXTRA(VPUNPCKLDQ, 0)
	EXTRA(VPUNPCKHDQ, 32)
	ADDQ    $8, DX
	CMPQ    DX, CX
	JLT     eight

	// Every other sequence is counted on the stack, so that equal neighbours need not wait.
	LEAQ codedSequences_counts(DI), R8
	MOVL CX, DX
	ANDL $1, DX
	JEQ  count
	XORL DX, DX
	COUNT_CODES(0, R8)
	INCL DX
	CMPL CX, $1
	JEQ  done

	PCALIGN $32
count:
	COUNT_CODES(0, R8)
	COUNT_CODES(1, SP)
	ADDQ $2, DX
	CMPQ DX, CX
	JLT  count
	XORL DX, DX

merge:
	ADD_ODD(0)
	ADD_ODD(1)
	ADD_ODD(2)
	ADDL $32, DX
	CMPL DX, $256
	JLT  merge

done:
	VZEROUPPER
	RET
