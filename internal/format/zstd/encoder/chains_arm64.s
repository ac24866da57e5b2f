//go:build !purego && !noasm && gc

#include "go_asm.h"
#include "textflag.h"
#include "neon_arm64.h"
#include "parse_arm64.h"

#define CHAINS R0
#define WINDOW R1
#define POS    R2
#define END    R3

// The linkers.
#define DATA_AT     R4 // the address of POS
#define OUT         R5 // its links
#define SHORT       R6
#define LONG        R7
#define MULTIPLIER  R8
#define LONG_SHIFT  R9
#define SHORT_SHIFT R19
#define SHORT_MASK  R20

#define OPEN_LINKER \
	ADD  $chains_short, CHAINS, SHORT;           \
	ADD  $chains_long, CHAINS, LONG;             \
	ADD  $chains_links, CHAINS, OUT;             \
	MOVD chains_linkMask(CHAINS), R16;           \
	AND  POS, R16;                               \
	ADD  R16<<3, OUT;                            \
	MOVD $0x9e3779b97f4a7c15, MULTIPLIER;        \
	MOVD chains_longShift(CHAINS), LONG_SHIFT;   \
	MOVD chains_shortField(CHAINS), SHORT_SHIFT; \
	LSR  $8, SHORT_SHIFT, R16;                   \
	MOVD $-1, SHORT_MASK;                        \
	LSL  R16, SHORT_MASK;                        \
	MVN  SHORT_MASK, SHORT_MASK

// HASH puts the short hash of the bytes at DATA_AT+k in R16, and the long one in R17.
#define HASH(k) \
	MOVD k(DATA_AT), R16;     \
	MOVD (k+8)(DATA_AT), R17; \
	MUL  MULTIPLIER, R16;     \
	ADD  R16, R17;            \
	MUL  MULTIPLIER, R17;     \
	LSR  SHORT_SHIFT, R16;    \
	AND  SHORT_MASK, R16;     \
	LSR  LONG_SHIFT, R17

#define LINK_HASHED(k) \
	MOVWU (SHORT)(R16<<2), R21;  \
	MOVWU (LONG)(R17<<2), R22;   \
	MOVW  POS, (SHORT)(R16<<2);  \
	MOVW  POS, (LONG)(R17<<2);   \
	STPW  (R21, R22), (8*k)(OUT); \
	ADD   $1, POS

#define LINK(k) \
	HASH(k); \
	LINK_HASHED(k)

#define LINK_FOUR(k) \
	LINK(k);     \
	LINK((k+1)); \
	LINK((k+2)); \
	LINK((k+3))

#define REPEAT(n) \
	ADD $n, DATA_AT; \
	ADD $(8*n), OUT; \
	CMP END, POS;    \
	BLT next

// func linkAsm(c *chains, data *byte, pos, end int)
TEXT ·linkAsm(SB), NOSPLIT, $0-32
	MOVD c+0(FP), CHAINS
	MOVD data+8(FP), DATA_AT
	MOVD pos+16(FP), POS
	MOVD end+24(FP), END
	OPEN_LINKER

next:
	LINK_FOUR(0)
	REPEAT(const_linkStep)
	RET

// func skimAsm(c *chains, window *byte, pos, end int)
TEXT ·skimAsm(SB), NOSPLIT, $0-32
	MOVD  c+0(FP), CHAINS
	MOVD  window+8(FP), WINDOW
	MOVD  pos+16(FP), POS
	MOVD  end+24(FP), END
	OPEN_LINKER
	ADD   POS, WINDOW, DATA_AT
	VMOVQ $0, $0x0000000100000001, V4 // both links of a position lie 1 past the last's
	MOVD  $2, R16
	VDUP  R16, V5.S4
	VADD  V5.S4, V5.S4, V6.S4

next:
	HASH(0)
	CBZ   POS, new
	MOVWU (LONG)(R17<<2), R23
	ADD   R23, WINDOW, R26
	LDP   (DATA_AT), (R21, R22)
	LDP   (R26), (R24, R25)
	CMP   R21, R24
	CCMP  EQ, R22, R25, $0
	LDP   16(DATA_AT), (R21, R22)
	LDP   16(R26), (R24, R25)
	CCMP  EQ, R21, R24, $0
	CCMP  EQ, R22, R25, $0
	BNE   new

	MOVW  POS, (LONG)(R17<<2)
	VDUP  R23, V0.S4
	VADD  V4.S4, V0.S4, V0.S4
	VADD  V5.S4, V0.S4, V1.S4
	FSTPQ (F0, F1), (OUT)
	VADD  V6.S4, V0.S4, V0.S4
	VADD  V6.S4, V1.S4, V1.S4
	FSTPQ (F0, F1), 32(OUT)
	VADD  V6.S4, V0.S4, V0.S4
	VADD  V6.S4, V1.S4, V1.S4
	FSTPQ (F0, F1), 64(OUT)
	VADD  V6.S4, V0.S4, V0.S4
	VADD  V6.S4, V1.S4, V1.S4
	FSTPQ (F0, F1), 96(OUT)
	ADD   $const_stretch, POS
	REPEAT(const_stretch)
	RET

new:
	LINK_HASHED(0)
	LINK(1)
	LINK(2)
	LINK(3)
	LINK_FOUR(4)
	LINK_FOUR(8)
	LINK_FOUR(12)
	REPEAT(const_stretch)
	RET

// The search's parts are named after those of its twin, chains.searchGeneric. It leaves
// to that twin any sequence for which it would read within 32 bytes of the end.

#define LAST     R3 // the last position at which 32 bytes can be read
#define ANCHOR   R4
#define LINKS    R5
#define HERE     R6 // the address of POS
#define START    R7 // of the match
#define STOP     R8
#define DISTANCE R9
#define BEST     R15 // key

#define EFFORT(name) (chains_effort+name)(CHAINS)

// THREES leaves in R16 the mask of the bytes that equal those at distance, and in R17
// where three such in a row begin.
#define THREES(distance) \
	SUB distance, HERE, R16; \
	EQUAL(R16, R16);         \
	AND R16>>2, R16, R17;    \
	AND R16>>4, R17

// FOLLOW moves candidate along its chain, whose links lie at links.
#define FOLLOW(candidate, links) \
	MOVD  chains_linkMask(CHAINS), R16; \
	AND   candidate, R16;               \
	ADD   R16<<3, links, R16;           \
	MOVWU (R16), R16;                   \
	CMP   candidate, R16;               \
	CSEL  LT, R16, candidate, candidate

#define CONSIDER(key) \
	CMP  BEST, key; \
	CSEL GT, key, BEST, BEST

// While choosing, R19 is the position tried plus repeatCodes, and R20 a key's lower
// fields less the candidate's position.
#define TRY_CHAIN(candidate, links) \
	FOLLOW(candidate, links);    \
	ADD  candidate, WINDOW, R16; \
	EQUAL(R16, R16);             \
	ADD  $1, R16;                \
	TRAILING_ZEROS(R16, R16);    \
	SUB  candidate, R19, R17;    \
	CLZW R17, R17;               \
	ADD  R16<<1, R17;            \
	ADD  candidate, R20, R16;    \
	ADD  R17<<32, R16;           \
	CONSIDER(R16)

// With no match, a repeat's key counts 32 literals, and so is negative.
#define TRY_REPEAT(i, distance) \
	THREES(distance);                           \
	AND  $(1<<(2*const_repeatReach)-1), R17;    \
	NEG  R17, R19;                              \
	AND  R17, R19;                              \
	ADD  R16, R19;                              \
	BIC  R16, R19;                              \
	TRAILING_ZEROS(R19, R19);                   \ // twice where the run of equal bytes ends
	TRAILING_ZEROS(R17, R17);                   \
	MOVD (chains_repeatKeys+8*i)(CHAINS), R16;  \
	SUB  distance, R16;                         \
	MADD R20, R16, R17, R16;                    \
	ADD  R19<<33, R16;                          \
	CONSIDER(R16)

// EQUAL_AT is EQUAL for the bytes at R16 and those distance before them.
#define EQUAL_AT(distance) \
	BYTES(R16);        \
	SUB distance, R16; \
	EQUAL(R16, R16)

// func searchChainsAsm(c *chains, p *parse, window *byte, anchor, pos, last int) (newAnchor, newPos int)
TEXT ·searchChainsAsm(SB), NOSPLIT, $0-64
	MOVD c+0(FP), CHAINS
	MOVD p+8(FP), R16
	OPEN_PARSE
	MOVD window+16(FP), WINDOW
	MOVD anchor+24(FP), ANCHOR
	MOVD pos+32(FP), POS
	MOVD last+40(FP), LAST
	ADD  $chains_links, CHAINS, LINKS
	PREPARE_EQUAL

	PCALIGN $32

search:
	// Move on to where a match may begin. The three bytes of 30 positions are in view.
	ADD  $64, POS, R16
	CMP  LAST, R16
	BGT  done
	ADD  POS, WINDOW, HERE
	BYTES(HERE)
	THREES(REPEAT0)
	ORR  $(1<<60), R17, R19
	THREES(REPEAT1)
	ORR  R17, R19
	THREES(REPEAT2)
	ORR  R17, R19
	TRAILING_ZEROS(R19, R19)
	ADD  R19>>1, POS, R19
	ADD  $30, POS, R20
	SUB  $1, POS
	MOVD chains_linkMask(CHAINS), R21

literal:
	// One branch for both ways out is mispredicted less often than two.
	ADD   $1, POS
	AND   R21, POS, R16
	MOVD  (LINKS)(R16<<3), R16
	MOVWU (WINDOW)(R16.UXTW), R16
	MOVWU (WINDOW)(POS), R17
	CMP   R16, R17
	CCMP  NE, POS, R19, $4
	BNE   literal
	CMP   R20, POS
	BEQ   search

	// choose
	MOVD $0, BEST
	ADD  POS, WINDOW, HERE
	BYTES(HERE)
	MOVD chains_lateness(CHAINS), R20
	ASR  $1, R20
	TRY_REPEAT(0, REPEAT0)
	TRY_REPEAT(1, REPEAT1)
	TRY_REPEAT(2, REPEAT2)

	ADD  $const_repeatCodes, POS, R19
	MOVD $const_keyZero, R20
	SUB  POS, R20
	MOVD EFFORT(effort_positions), R21
	ADD  $4, LINKS, R25
	MOVD $(-2<<32+1<<24-1), R26

position:
	SUB  $const_repeatCodes, R19, R22
	MOVD R22, R23
	MOVD EFFORT(effort_depth), R24

deeper:
	TRY_CHAIN(R22, LINKS)
	TRY_CHAIN(R23, R25)
	SUB  $1, R24
	CBNZ R24, deeper
	ADD  R26, R20
	ADD  $1, R19
	ADD  $1, HERE
	BYTES(HERE)
	SUB  $1, R21
	CBNZ R21, position

	MOVD chains_leastKey(CHAINS), R16
	CMP  R16, BEST
	BLT  none
	UBFX $24, BEST, $8, START
	ADD  POS, START
	AND  $(1<<24-1), BEST
	MOVD $const_keyZero, DISTANCE
	SUB  BEST, DISTANCE
	MOVD START, STOP
	MOVD EFFORT(effort_widenings), R26 // the tries that are left

	SUB  DISTANCE, START, R17
	CMP  $8, R17
	BLT  extend
	SUB  $8, WINDOW, R16
	MOVD (R16)(R17), R17
	MOVD (R16)(START), R16
	EOR  R17, R16
	CLZ  R16, R16
	SUB  R16>>3, START
	CMP  ANCHOR, START
	CSEL LT, ANCHOR, START, START

extend:
	CMP  LAST, STOP
	BGT  done
	ADD  STOP, WINDOW, R16
	EQUAL_AT(DISTANCE)
	ADD  $32, STOP
	ADDS $1, R16
	BEQ  extend
	TRAILING_ZEROS(R16, R16)
	SUB  $32, STOP
	ADD  R16>>1, STOP
	CMP  LAST, STOP
	BGT  done
	CBZ  R26, emit

	// widen. R19 is where the chain starts, R20 its links, and R21 the candidate. It is
	// the long chain if the match has room for it, and else the short.
	SUB  $(const_longBytes-1), STOP, R19
	MOVD chains_shortBytes(CHAINS), R16
	SUB  R16, STOP, R16
	CMP  START, R19
	CSINC GE, R19, R16, R19
	CSEL GE, R25, LINKS, R20
	CMP  START, R19
	BLT  emit
	MOVD R19, R21

wider:
	// R22 is the other distance, R23 what it gains at the end, and R24 where it begins.
	CBZ  R26, emit
	SUB  $1, R26
	FOLLOW(R21, R20)
	SUB  R21, R19, R22
	SUB  R22, STOP, R16
	MOVD (WINDOW)(R16), R16
	MOVD (WINDOW)(STOP), R17
	EOR  R17, R16
	ORR  $(1<<(8*const_mostGain)), R16
	TST  $0xff, R16
	BNE  wider
	TRAILING_ZEROS(R16, R23)
	LSR  $3, R23
	MOVD STOP, R24

back:
	SUB  $32, R24, R16
	CMP  R22, R16
	BLT  wider
	ADD  WINDOW, R16
	EQUAL_AT(R22)
	MVN  R16, R16
	CLZ  R16, R17
	SUB  R17>>1, R24
	CMP  ANCHOR, R24
	CSEL LT, ANCHOR, R24, R24
	CCMP GT, R16, $0, $0
	BEQ  back

	// It is worth what it gains at the end, less its literals and its offset's extra cost.
	SUB  R24, START, R16
	ADD  R16<<1, R16
	ADD  R23<<1, R16
	ADD  $const_repeatCodes, R22, R17
	CLZW R17, R17
	ADD  R16<<1, R17, R16
	ADD  $const_repeatCodes, DISTANCE, R17
	CLZW R17, R17
	CMP  REPEAT0, DISTANCE
	CCMP NE, DISTANCE, REPEAT1, $4
	CCMP NE, DISTANCE, REPEAT2, $4
	MOVD $const_repeatScore, R23
	CSEL EQ, R23, R17, R17
	CMP  R17, R16
	BLE  wider
	MOVD R24, START
	MOVD R22, DISTANCE
	B    extend

emit:
	SUB  START, STOP, R20
	CMP  $const_minMatch, R20
	BLT  none
	SUB  ANCHOR, START, R19
	ADD  ANCHOR, WINDOW, R16
	MOVD LITERALS, R17
	ADD  R19, LITERALS

copy:
	FLDPQ.P 32(R16), (F0, F1)
	FSTPQ.P (F0, F1), 32(R17)
	CMP     LITERALS, R17
	BLO     copy
	ADD_SEQUENCE(R19, R20, DISTANCE)
	MOVD    STOP, ANCHOR
	MOVD    STOP, POS
	B       search

none:
	ADD $1, POS
	B   search

done:
	MOVD p+8(FP), R16
	CLOSE_PARSE
	MOVD ANCHOR, newAnchor+48(FP)
	MOVD POS, newPos+56(FP)
	RET
