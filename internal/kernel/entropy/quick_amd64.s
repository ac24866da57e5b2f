//go:build !purego && !noasm && gc

#include "textflag.h"

// For each k up to 14, the low byte of 1<<k, and then its high byte.
DATA shares<>+0(SB)/8, $0x8040201008040201
DATA shares<>+8(SB)/8, $0
DATA shares<>+16(SB)/8, $0
DATA shares<>+24(SB)/8, $0x0040201008040201
GLOBL shares<>(SB), RODATA|NOPTR, $32

// The length that each whole part stands for, but for the limit.
DATA wholeParts<>+0(SB)/8, $0x0706050403020101
DATA wholeParts<>+8(SB)/8, $0x0f0e0d0c0b0a0908
GLOBL wholeParts<>(SB), RODATA|NOPTR, $16

// order undoes the mixing of lanes by two rounds of packing.
DATA order<>+0(SB)/8, $0x0703060205010400
GLOBL order<>(SB), RODATA|NOPTR, $8

#define LENGTHS DI
#define COUNTS  SI
#define SIZE    R8
#define LIMIT   R9
#define ROOM    R10 // of the code space, with a place for each absent symbol
#define IDEAL   R14 // a byte for each symbol

#define ZERO    Y15
#define NIBBLE  Y14
#define LONGEST Y13
#define ONE_BIT Y12

#define BYTES(from, x, y) \
	VMOVD        from, x; \
	VPBROADCASTB x, y

// SUM adds up y's four words of 64 bits, in to.
#define SUM(y, x, to) \
	VEXTRACTI128 $1, y, X0;  \
	VPADDD       X0, x, x;   \
	VPSHUFD      $2, x, X0;  \
	VPADDD       X0, x, x;   \
	VMOVD        x, to

#define TALLY(at) \
	VMOVDQU  at(COUNTS)(AX*4), Y0; \
	VPADDD   Y0, Y1, Y1;           \
	VPCMPEQD ZERO, Y0, Y0;         \
	VPSUBD   Y0, Y2, Y2

// SIXTEENTHS takes the logarithm of eight shares from their bits as floats.
#define SIXTEENTHS(at, y) \
	VCVTDQ2PS at(COUNTS)(AX*4), y; \
	VMULPS    Y4, y, y;            \
	VPSUBD    y, Y5, y;            \
	VPSRLD    $19, y, y

#define WHOLE_PARTS(y) \
	VPSRLW $4, Y0, y; \
	VPAND  NIBBLE, y, y

// TAKEN adds to sum the code space that 32 symbols take, if added is added to their ideal lengths.
#define TAKEN(added, sum) \
	VPADDUSB (IDEAL)(AX*1), added, Y0; \
	WHOLE_PARTS(Y0);                   \
	VPSHUFB  Y0, Y10, Y1;              \
	VPSHUFB  Y0, Y11, Y0;              \
	VPSADBW  ZERO, Y1, Y1;             \
	VPSADBW  ZERO, Y0, Y0;             \
	VPSLLD   $8, Y0, Y0;               \
	VPADDD   Y1, sum, sum;             \
	VPADDD   Y0, sum, sum

// JUDGE moves BX on by a step if the lengths that sum measured do not fit, and
// otherwise keeps in R13 the room that they leave.
#define JUDGE(sum, x) \
	SUM(sum, x, AX);        \
	LEAL    (BX)(CX*1), DX; \
	MOVL    ROOM, R11;      \
	SUBL    AX, R11;        \
	CMOVLCS DX, BX;         \
	CMOVLCC R11, R13

// func quickLengthsAsm(lengths []uint8, counts []uint32, limit int) bool
TEXT ·quickLengthsAsm(SB), NOSPLIT, $576-57
	MOVQ  lengths_base+0(FP), LENGTHS
	MOVQ  counts_base+24(FP), COUNTS
	MOVQ  counts_len+32(FP), SIZE
	MOVQ  limit+48(FP), LIMIT
	MOVQ  SP, IDEAL
	VPXOR ZERO, ZERO, ZERO
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	XORL  AX, AX

tally:
	TALLY(0)
	TALLY(32)
	TALLY(64)
	TALLY(96)
	ADDQ    $32, AX
	CMPQ    AX, SIZE
	JLT     tally
	VPHADDD Y2, Y1, Y1
	VPHADDD Y1, Y1, Y1
	VEXTRACTI128 $1, Y1, X0
	VPADDD  X0, X1, X1   // the total, and the number of absent symbols
	VPEXTRD $1, X1, DX
	MOVL    $1, AX
	SHLXL   LIMIT, AX, ROOM
	MOVL    SIZE, AX
	SUBL    DX, AX
	ADDL    AX, AX
	CMPL    AX, $4
	JLT     refuse
	CMPL    AX, ROOM
	JGT     refuse
	ADDL    DX, ROOM

	VCVTDQ2PS    X1, X1
	MOVL         $0x3f800000, AX
	VMOVD        AX, X4
	VDIVSS       X1, X4, X4
	VBROADCASTSS X4, Y4
	MOVL         $0x3f87ffff, AX // 1.0, and enough to round up
	VMOVD        AX, X5
	VPBROADCASTD X5, Y5
	VPMOVZXBD    order<>(SB), Y6
	XORL         AX, AX

ideal:
	SIXTEENTHS(0, Y0)
	SIXTEENTHS(32, Y1)
	SIXTEENTHS(64, Y2)
	SIXTEENTHS(96, Y3)
	VPACKSSDW Y1, Y0, Y0
	VPACKSSDW Y3, Y2, Y2
	VPACKUSWB Y2, Y0, Y1
	VPERMD    Y1, Y6, Y1
	VMOVDQU   Y1, (IDEAL)(AX*1)

	// Only an absent symbol has over 1<<10 sixteenths. It is marked in lengths for now.
	VPSRLW    $10, Y0, Y0
	VPSRLW    $10, Y2, Y2
	VPACKUSWB Y2, Y0, Y0
	VPERMD    Y0, Y6, Y0
	VMOVDQU   Y0, (LENGTHS)(AX*1)
	ADDQ      $32, AX
	CMPQ      AX, SIZE
	JLT       ideal

	MOVL           $15, AX
	BYTES(AX, X14, NIBBLE)
	MOVL           $16, AX
	BYTES(AX, X12, ONE_BIT)
	MOVL           LIMIT, AX
	SHLL           $4, AX
	ORL            $15, AX
	BYTES(AX, X13, LONGEST)
	BYTES(LIMIT, X0, Y0)
	VBROADCASTI128 wholeParts<>(SB), Y1
	VPSUBUSB       Y1, Y0, Y0
	VBROADCASTI128 shares<>(SB), Y10
	VBROADCASTI128 shares<>+16(SB), Y11
	VPSHUFB        Y0, Y10, Y10
	VPSHUFB        Y0, Y11, Y11

	// Find the least that can be added, which is at most 31 and mostly under 12. A round
	// must wait for the one before, so it tries three amounts at once.
	XORL BX, BX   // the least that is not known to fail
	MOVL $4, CX   // the step between the amounts, until one fits
	MOVL $-1, R13

round:
	LEAL   -1(BX)(CX*1), DX
	BYTES(DX, X4, Y4)
	BYTES(CX, X6, Y6)
	VPADDB Y6, Y4, Y5
	VPADDB Y6, Y5, Y6
	VPXOR  Y7, Y7, Y7
	VPXOR  Y8, Y8, Y8
	VPXOR  Y9, Y9, Y9
	XORL   AX, AX

measure:
	TAKEN(Y6, Y9)
	TAKEN(Y5, Y8)
	TAKEN(Y4, Y7)
	ADDQ $32, AX
	CMPQ AX, SIZE
	JLT  measure
	JUDGE(Y9, X9)
	JUDGE(Y8, X8)
	JUDGE(Y7, X7)
	TESTL R13, R13
	JMI   round
	SHRL  $2, CX
	JNE   round

	// Keep the whole parts as lengths, and the rest, or 0xff if absent, in IDEAL.
	BYTES(BX, X4, Y4)
	XORL AX, AX

split:
	VPADDUSB (IDEAL)(AX*1), Y4, Y0
	VPMINUB  LONGEST, Y0, Y0
	VPMAXUB  ONE_BIT, Y0, Y0
	WHOLE_PARTS(Y1)
	VMOVDQU  (LENGTHS)(AX*1), Y2
	VPCMPGTB ZERO, Y2, Y2
	VPANDN   Y1, Y2, Y1
	VMOVDQU  Y1, (LENGTHS)(AX*1)
	VMOVDQU  Y1, 288(IDEAL)(AX*1) // a copy to load without waiting for single bytes
	VPAND    NIBBLE, Y0, Y0
	VPOR     Y2, Y0, Y0
	VMOVDQU  Y0, (IDEAL)(AX*1)
	ADDQ     $32, AX
	CMPQ     AX, SIZE
	JLT      split

	// Take the sixteenths in turn, round and round, until no room is left.
	TESTL    R13, R13
	JEQ      done
	MOVL     $1, R12
	SHLXL    LIMIT, R12, R12
	VPXOR    Y4, Y4, Y4
	VPCMPEQB Y6, Y6, Y6

fraction:
	// Lengths up to Y5 would take more than is left.
	LZCNTL R13, AX
	LEAL   -32(AX)(LIMIT*1), AX
	BYTES(AX, X5, Y5)
	XORL   AX, AX

group:
	VPCMPEQB  (IDEAL)(AX*1), Y4, Y0
	VMOVDQU   288(IDEAL)(AX*1), Y1
	VPCMPGTB  Y5, Y1, Y1
	VPAND     Y1, Y0, Y0
	VPMOVMSKB Y0, BX
	TESTL     BX, BX
	JNE       symbol

nextGroup:
	ADDQ   $32, AX
	CMPQ   AX, SIZE
	JLT    group
	VPSUBB Y6, Y4, Y4
	VPAND  NIBBLE, Y4, Y4
	JMP    fraction

symbol:
	TZCNTL  BX, CX
	ADDL    AX, CX
	MOVBLZX (LENGTHS)(CX*1), DX
	SHRXL   DX, R12, R11
	MOVL    R13, R10
	SUBL    R11, R10
	CMOVLCC R10, R13
	ADCL    $-1, DX
	MOVB    DX, (LENGTHS)(CX*1)
	TESTL   R13, R13
	JEQ     done
	BLSRL   BX, BX
	JNE     symbol
	JMP     nextGroup

done:
	VZEROUPPER
	MOVB $1, ret+56(FP)
	RET

refuse:
	VZEROUPPER
	MOVB $0, ret+56(FP)
	RET
