//go:build !purego && !noasm && gc

#include "go_asm.h"
#include "textflag.h"

// A scalar search spends most of its time on mispredicted branches. This one
// measures five candidates side by side, without a branch: one for each of the
// next four positions, and the distance of the match before. It takes the one
// that reaches furthest.
//
// It touches only *m. Positions lie between chunkSize and end, and offsets
// between -maxDistance and -1, whatever m.seen holds.

#define M        DI
#define POS      SI  // in the window
#define HERE     R8  // the address of the four positions being searched
#define OUT      R9  // the address of the next token
#define MULT     R10
#define SHIFT    R11
#define OFFSET   R12 // of the best candidate: its distance, negated
#define BEST     R13 // that candidate's span
#define LATEST   DX  // the offset of the latest match
#define LITERALS R14 // where the current run of them began
#define END      R15

#define WINDOW matcher_window

// HASH turns the bytes in AX into an index of m.seen.
#define HASH \
	IMULQ MULT, AX; \
	SHRXQ SHIFT, AX, AX

// RECORD visits a position inside a match, back bytes before HERE, so that
// later searches find this copy of it rather than an older one.
#define RECORD(back) \
	MOVQ -back(HERE), AX;  \
	HASH;                  \
	LEAQ -back(POS), BEST; \
	MOVW BEST, matcher_seen(M)(AX*2)

// SPAN compares the 32 bytes at HERE, which are in Y0, with those at offset. It
// sets the bits of into from the k'th up to that of the next byte that differs:
// the carry of an addition runs just so far. Of two spans, the greater reaches
// further, or else begins sooner.
#define SPAN(k, offset, into) \
	VPCMPEQB  (HERE)(offset*1), Y0, Y1; \
	VPMOVMSKB Y1, AX;                   \
	LEAQ      (1<<k)(AX), into;         \
	XORQ      AX, into

// CONSIDER visits POS, the k'th position, as matcher.visit does, keeps its
// candidate if that is the best so far, and moves on.
#define CONSIDER(k) \
	MOVQ    k(HERE), AX;                \
	HASH;                               \
	MOVWLZX matcher_seen(M)(AX*2), CX;  \
	MOVW    POS, matcher_seen(M)(AX*2); \
	SUBQ    POS, CX;                    \
	ORQ     $-const_maxDistance, CX;    \
	INCQ    POS;                        \
	SPAN(k, CX, BX);                    \
	CMPQ    BEST, BX;                   \
	CMOVQCS BX, BEST;                   \
	CMOVQCS CX, OFFSET

// func scanAVX2(m *matcher, pos, end, count int) (newPos, newCount int)
TEXT ·scanAVX2(SB), NOSPLIT, $0-48
	MOVQ m+0(FP), M
	MOVQ pos+8(FP), POS
	MOVQ end+16(FP), END
	MOVQ count+24(FP), AX
	LEAQ matcher_tokens(M)(AX*4), OUT
	MOVQ $const_hashMultiplier, MULT
	MOVQ matcher_hashShift(M), SHIFT
	MOVQ POS, LITERALS
	MOVQ $-1, LATEST
	LEAQ WINDOW(M)(POS*1), HERE

	PCALIGN $32
search:
	LEAQ    8(POS), AX
	CMPQ    AX, END
	JGT     done
	VMOVDQU (HERE), Y0
	MOVQ    LATEST, OFFSET
	SPAN(2, LATEST, BEST)
	CONSIDER(0)
	CONSIDER(1)
	CONSIDER(2)
	CONSIDER(3)

	// Write four literals; a match keeps only those before it.
	VPMOVZXBD X0, X1
	VMOVDQU   X1, (OUT)
	POPCNTQ   BEST, AX
	CMPL      AX, $const_minMatch
	JHI       match
	ADDQ      $4, HERE
	ADDQ      $16, OUT
	LEAQ      const_skipAfter(LITERALS), AX
	CMPQ      POS, AX
	JLE       search

	// Pass over BX bytes, though not past the end.
	MOVBLZX (HERE), BX
	ADDQ    $(const_leapAfter-const_skipAfter), AX
	CMPQ    POS, AX
	JGT     leap
	ANDL    $31, BX

leap:
	ADDQ BX, POS
	CMPQ POS, END
	JLE  skip
	SUBQ BX, POS
	JMP  done

skip:
	VPMOVZXBD (HERE), Y0
	VPMOVZXBD 8(HERE), Y1
	VPMOVZXBD 16(HERE), Y2
	VPMOVZXBD 24(HERE), Y3
	VMOVDQU   Y0, (OUT)
	VMOVDQU   Y1, 32(OUT)
	VMOVDQU   Y2, 64(OUT)
	VMOVDQU   Y3, 96(OUT)
	ADDQ      $32, HERE
	ADDQ      $128, OUT
	SUBQ      $32, BX
	JGT       skip
	ADDQ      BX, HERE
	LEAQ      (OUT)(BX*4), OUT
	JMP       search

match:
	// It runs from CX to POS, whose address is HERE.
	LZCNTQ BEST, BX
	ADDQ   $63, HERE
	SUBQ   BX, HERE
	TZCNTQ BEST, AX
	LEAQ   (OUT)(AX*4), OUT
	LEAQ   -4(POS)(AX*1), CX
	ADDQ   $(63-4), POS
	SUBQ   BX, POS
	MOVQ   OFFSET, LATEST
	CMPL   BX, $(63-32)
	JEQ    extend

measured:
	CMPQ POS, END
	JGT  pastEnd

lookBack:
	// It may have begun up to eight literals earlier, though not before the batch.
	LEAQ    (CX)(LATEST*1), BX
	MOVQ    (WINDOW-8)(M)(CX*1), AX
	XORQ    (WINDOW-8)(M)(BX*1), AX
	LZCNTQ  AX, AX
	SHRL    $3, AX
	SUBQ    matcher_floor(M), BX
	CMPQ    BX, AX
	CMOVQLT BX, AX
	MOVQ    CX, BX
	SUBQ    LITERALS, BX
	CMPQ    BX, AX
	CMOVQLT BX, AX
	NEGQ    AX
	ADDQ    AX, CX
	LEAQ    (OUT)(AX*4), OUT

	MOVQ POS, AX
	SUBQ CX, AX
	CMPQ AX, $const_maxMatch
	JGT  tooLong

emit:
	// As lengthToken and distToken.
	ADDL   $(const_lengthTokens-3), AX
	MOVL   AX, (OUT)
	NOTL   OFFSET
	MOVL   OFFSET, BX
	ORL    $2, BX
	LZCNTL BX, BX
	MOVL   $30, CX
	SUBL   BX, CX
	SHRXL  CX, OFFSET, BX
	LEAL   (BX)(CX*2), BX
	SHLL   $16, OFFSET
	LEAL   (const_distTokens+1<<16)(BX)(OFFSET*1), BX
	MOVL   BX, 4(OUT)
	ADDQ   $8, OUT

	RECORD(2)
	RECORD(1)
	MOVQ POS, LITERALS
	JMP  search

extend:
	// Go on until the match is as long as it can be, or passes the end.
	LEAQ    const_maxMatch(CX), BX
	CMPQ    BX, END
	CMOVQGT END, BX

extendMore:
	CMPQ      POS, BX
	JGE       measured
	RECORD(8)
	VMOVDQU   (HERE), Y0
	VPCMPEQB  (HERE)(LATEST*1), Y0, Y1
	VPMOVMSKB Y1, AX
	INCQ      AX
	TZCNTQ    AX, AX
	ADDQ      AX, HERE
	ADDQ      AX, POS
	CMPL      AX, $32
	JEQ       extendMore
	JMP       measured

pastEnd:
	MOVQ END, POS
	LEAQ WINDOW(M)(POS*1), HERE
	JMP  lookBack

tooLong:
	MOVQ $const_maxMatch, AX
	LEAQ (CX)(AX*1), POS
	LEAQ WINDOW(M)(POS*1), HERE
	JMP  emit

done:
	VZEROUPPER
	MOVQ POS, newPos+32(FP)
	LEAQ matcher_tokens(M), AX
	SUBQ AX, OUT
	SHRQ $2, OUT
	MOVQ OUT, newCount+40(FP)
	RET
