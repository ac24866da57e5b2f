//go:build !purego && !noasm && gc

#include "go_asm.h"
#include "textflag.h"

// func tallyAsm(counts []uint32) (total, distinct int)
TEXT ·tallyAsm(SB), NOSPLIT, $0-40
	MOVQ  counts_base+0(FP), SI
	MOVQ  counts_len+8(FP), CX
	MOVQ  CX, DX
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2

next:
	VPADDD   -32(SI)(CX*4), Y0, Y0
	VPCMPEQD -32(SI)(CX*4), Y2, Y3
	VPADDD   Y3, Y1, Y1            // less one for each zero
	SUBQ     $8, CX
	JGT      next

	VPHADDD      Y1, Y0, Y0
	VPHADDD      Y0, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VMOVD        X0, AX
	VPEXTRD      $1, X0, BX
	ADDL         BX, DX
	VZEROUPPER
	MOVQ         AX, total+24(FP)
	MOVQ         DX, distinct+32(FP)
	RET

// func spentAsm(lengths []uint8, counts []uint32) int
TEXT ·spentAsm(SB), NOSPLIT, $0-56
	MOVQ  lengths_base+0(FP), SI
	MOVQ  counts_base+24(FP), DI
	MOVQ  counts_len+32(FP), CX
	VPXOR Y0, Y0, Y0

next:
	VPMOVZXBD -8(SI)(CX*1), Y1
	VPMOVZXBD -16(SI)(CX*1), Y2
	VPMULLD   -32(DI)(CX*4), Y1, Y1
	VPMULLD   -64(DI)(CX*4), Y2, Y2
	VPADDD    Y1, Y2, Y1
	VPADDD    Y1, Y0, Y0
	SUBQ      $16, CX
	JGT       next

	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VPSRLDQ      $8, X0, X1
	VPADDD       X1, X0, X0
	VPSRLQ       $32, X0, X1
	VPADDD       X1, X0, X0
	VMOVD        X0, AX
	VZEROUPPER
	MOVQ         AX, ret+48(FP)
	RET

// LIST_EIGHT lists the symbols of the low eight bits of AX, the first of which X1 holds.
#define LIST_EIGHT \
	MOVBLZX   AX, BX;           \
	SHRL      $8, AX;           \
	VPMOVZXBW (R8)(BX*8), X0;   \
	VPADDW    X1, X0, X0;       \
	VMOVDQU   X0, (DI)(DX*2);   \
	VPADDW    X2, X1, X1;       \
	POPCNTL   BX, BX;           \
	ADDL      BX, DX

// func listCodedAsm(coded []uint16, lengths []uint8, first int, setBits *[256][8]uint8) int
TEXT ·listCodedAsm(SB), NOSPLIT, $0-72
	MOVQ         coded_base+0(FP), DI
	MOVQ         lengths_base+24(FP), SI
	MOVQ         lengths_len+32(FP), CX
	MOVQ         setBits+56(FP), R8
	MOVL         $8, AX
	VMOVD        AX, X2
	VPBROADCASTW X2, X2
	MOVQ         first+48(FP), AX
	VMOVD        AX, X1
	VPBROADCASTW X1, X1
	VPXOR        Y3, Y3, Y3
	XORL         DX, DX

next:
	VMOVDQU   (SI), Y0
	VPCMPGTB  Y3, Y0, Y0
	VPMOVMSKB Y0, AX
	LIST_EIGHT
	LIST_EIGHT
	LIST_EIGHT
	LIST_EIGHT
	ADDQ      $32, SI
	SUBQ      $32, CX
	JGT       next

	VZEROUPPER
	MOVQ DX, ret+64(FP)
	RET

DATA swapBytes<>+0(SB)/8, $0x0405060700010203
DATA swapBytes<>+8(SB)/8, $0x0c0d0e0f08090a0b
GLOBL swapBytes<>(SB), RODATA|NOPTR, $16

// reversed holds each four bits in reverse order.
DATA reversed<>+0(SB)/8, $0x0e060a020c040800
DATA reversed<>+8(SB)/8, $0x0f070b030d050901
GLOBL reversed<>(SB), RODATA|NOPTR, $16

#define DWORDS(value, x, y) \
	MOVL         $value, AX; \
	VMOVD        AX, x;      \
	VPBROADCASTD x, y

// FIRST_WORD turns AX from the first word of length n into that of n+1. It puts
// the bytes of the former in low and high, at index n.
#define FIRST_WORD(n, low, high) \
	VPINSRB $n, AX, low, low;   \
	RORXL   $8, AX, BX;         \
	VPINSRB $n, BX, high, high; \
	ADDL    (4*n)(SP), AX;      \
	ADDL    AX, AX

// func assignAsm(t *table, coded []uint16, lengths, extra *lengthList)
TEXT ·assignAsm(SB), NOSPLIT, $64-48
	MOVQ    t+0(FP), DI
	MOVQ    coded_base+8(FP), SI
	MOVQ    coded_len+16(FP), CX
	MOVQ    lengths+32(FP), R8
	MOVQ    extra+40(FP), R9
	MOVWLZX (SI), R10
	ANDL    $(const_tableSize-8), R10
	VPXOR   Y8, Y8, Y8
	VPXOR   Y9, Y9, Y9
	VMOVDQU Y8, (SP)
	VMOVDQU Y8, 32(SP)
	LEAQ    (SI)(CX*2), CX

	// Each symbol first gets its place among those of its length, which the stack counts.
	// Two at a time wait half as often for a count to be stored.
	TESTQ   $1, coded_len+16(FP)
	JEQ     place
	MOVWLZX (SI), DX
	MOVBLZX (R8)(DX*1), BX
	MOVL    $0, (DI)(DX*4)
	MOVL    $1, (SP)(BX*4)
	ADDQ    $2, SI
	CMPQ    SI, CX
	JHS     placed

place:
	MOVWLZX (SI), R11
	MOVWLZX 2(SI), DX
	MOVBLZX (R8)(R11*1), R12
	MOVBLZX (R8)(DX*1), BX
	MOVL    (SP)(R12*4), R13
	MOVL    (SP)(BX*4), AX
	MOVL    R13, (DI)(R11*4)
	INCL    R13
	CMPL    BX, R12
	CMOVLEQ R13, AX
	MOVL    AX, (DI)(DX*4)
	INCL    AX
	MOVL    R13, (SP)(R12*4)
	MOVL    AX, (SP)(BX*4)
	ADDQ    $4, SI
	CMPQ    SI, CX
	JLO     place

placed:
	XORL        AX, AX
	FIRST_WORD(1, X8, X9)
	FIRST_WORD(2, X8, X9)
	FIRST_WORD(3, X8, X9)
	FIRST_WORD(4, X8, X9)
	FIRST_WORD(5, X8, X9)
	FIRST_WORD(6, X8, X9)
	FIRST_WORD(7, X8, X9)
	FIRST_WORD(8, X8, X9)
	FIRST_WORD(9, X8, X9)
	FIRST_WORD(10, X8, X9)
	FIRST_WORD(11, X8, X9)
	FIRST_WORD(12, X8, X9)
	FIRST_WORD(13, X8, X9)
	FIRST_WORD(14, X8, X9)
	FIRST_WORD(15, X8, X9)
	VINSERTI128 $1, X8, Y8, Y8
	VINSERTI128 $1, X9, Y9, Y9

	DWORDS(16, X10, Y10)
	DWORDS(0x0f0f0f0f, X12, Y12)
	VBROADCASTI128 swapBytes<>(SB), Y13
	VBROADCASTI128 reversed<>(SB), Y14
	VPSLLD         $4, Y14, Y7

eight:
	VPMOVZXBD (R8)(R10*1), Y0
	VPMOVZXBD (R9)(R10*1), Y1
	VPADDD    Y0, Y1, Y1
	VPSLLD    $8, Y1, Y1
	VPOR      Y0, Y1, Y3

	// Add the first word of its length to each place, and reverse the bits of that
	// into the upper half.
	VPSHUFB Y0, Y8, Y1
	VPSHUFB Y0, Y9, Y2
	VPSLLD  $8, Y2, Y2
	VPADDD  (DI)(R10*4), Y1, Y1
	VPADDD  Y2, Y1, Y1
	VPSUBD  Y0, Y10, Y0
	VPSLLVD Y0, Y1, Y1
	VPSHUFB Y13, Y1, Y1
	VPSRLD  $4, Y1, Y2
	VPAND   Y12, Y1, Y1
	VPAND   Y12, Y2, Y2
	VPSHUFB Y1, Y7, Y1
	VPSHUFB Y2, Y14, Y2
	VPOR    Y1, Y2, Y1
	VPOR    Y3, Y1, Y1
	VMOVDQU Y1, (DI)(R10*4)
	ADDL    $8, R10
	CMPL    R10, DX
	JLS     eight

	VZEROUPPER
	RET
