package encoder

import "math/bits"

// Candidates are ranked by a key. Its top half is a score in bits: 4 for each byte
// that the match reaches, less 6 for each literal before it, plus offsetScore. Below
// that lie the number of those literals, in 8 bits, and keyZero less the distance.
const (
	keyZero     = 1 << 23
	repeatScore = 32 // in place of offsetScore, for the latest distance
	// With leastScore, a match takes fewer bits than its literals would. Each point more
	// gains 1% on decimal numbers, and loses 0.1% on the rest.
	leastScore = 38

	// A candidate is measured for this many bytes, and the best then to its end.
	measured = 32
	// A recent distance is tried at this many positions.
	repeatReach = 4
	// What a wider match adds past this many bytes, the next match would have had too.
	mostGain = 5
)

// offsetScore falls by one with each bit that a distance takes.
func offsetScore(distance int) int { return bits.LeadingZeros32(uint32(distance + repeatCodes)) }

// searchGeneric parses the block from at.pos, and leaves the last literals to its caller.
func (c *chains) searchGeneric(p *parse, at *cursor) {
	src, origin, anchor, pos := at.src[:at.end:at.end], at.origin, at.anchor, at.pos
	for ; pos+4 <= len(src); pos++ {
		v, r := load32(src, pos), &p.repeats
		if v != load32(src, origin+int(c.linksOf(pos - origin)[shortChain])) &&
			min((v^load32(src, pos-int(r[0])))<<8, (v^load32(src, pos-int(r[1])))<<8, (v^load32(src, pos-int(r[2])))<<8) != 0 {
			continue
		}
		key := c.choose(r, src, origin, pos)
		if key < c.leastKey {
			continue
		}
		m := match{start: pos + int(uint32(key)>>24), distance: keyZero - int(key&(1<<24-1))}
		m.stop = matchEnd(src, m.start, m.distance)
		if m.start-m.distance-origin >= 8 { // a hash that another had overwritten may have hidden its start
			m.start = max(m.start-equalBefore(src, m.start, m.distance), anchor)
		}
		if m = c.widen(m, r, src, origin, anchor); m.stop-m.start >= minMatch {
			p.addMatch(src, anchor, m)
			anchor, pos = m.stop, m.stop-1
		}
	}
	at.anchor, at.pos = anchor, pos
}

// choose returns the best key among the matches that begin at pos or soon after.
func (c *chains) choose(repeats *[3]uint32, src []byte, origin, pos int) (best int64) {
	near := src[:min(pos+measured, len(src))]
	for i, distance := range repeats {
		if start, ok := firstOfThree(src, pos, int(distance)); ok {
			stop := matchEnd(near, start+minMatch, int(distance))
			best = max(best, c.repeatKeys[i]+int64(stop-pos)<<34+int64(start-pos)*c.lateness-int64(distance))
		}
	}
	for k := range min(c.effort.positions, len(src)-pos) {
		start := pos + k
		near := src[:min(start+measured, len(src))]
		for chain := range 2 {
			for candidate, left := start-origin, c.effort.depth; left > 0; left-- {
				next := c.follow(chain, candidate)
				if next == candidate {
					break
				}
				candidate = next
				distance := start - origin - candidate
				score := offsetScore(distance) - 2*k
				// One byte tells that most cannot match as far as they need to win.
				needed := start + max((int(best>>32)-score+3)>>2-1, 0)
				if needed >= len(near) {
					break
				}
				if near[needed] == near[needed-distance] {
					score += 4 * (matchEnd(near, start, distance) - start)
					best = max(best, int64(score)<<32+int64(k<<24+keyZero-distance))
				}
			}
		}
	}
	return best
}

// firstOfThree returns the first of repeatReach positions with a match at distance.
func firstOfThree(src []byte, pos, distance int) (start int, ok bool) {
	if pos+8 > len(src) {
		return pos, (load32(src, pos)^load32(src, pos-distance))<<8 == 0
	}
	const low7, highs = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080 >> (64 - 8*repeatReach)
	diff := load64(src, pos) ^ load64(src, pos-distance)
	diff |= diff>>8 | diff>>16
	zeros := ^(diff&low7 + low7 | diff) & highs
	return pos + bits.TrailingZeros64(zeros)/8, zeros != 0
}

// widen swaps m for any better match that goes on past its end. The chain of the
// bytes that end with the one that stopped m leads straight to those.
func (c *chains) widen(m match, repeats *[3]uint32, src []byte, origin, anchor int) match {
	for tries := c.effort.widenings; tries > 0 && m.stop < len(src); {
		chain, from := longChain, m.stop+1-longBytes
		if from < m.start {
			if chain, from = shortChain, m.stop+1-c.shortBytes; from < m.start {
				break
			}
		}
		for candidate := from - origin; tries > 0; {
			tries--
			candidate = c.follow(chain, candidate)
			if wider, ok := widerMatch(m, from-origin-candidate, repeats, src, origin, anchor); ok {
				m = match{wider.start, matchEnd(src, wider.stop, wider.distance), wider.distance}
				break
			}
		}
	}
	return m
}

// widerMatch returns the start of the match at distance around m's end, if that is the
// better one.
func widerMatch(m match, distance int, repeats *[3]uint32, src []byte, origin, anchor int) (_ match, ok bool) {
	if src[m.stop] != src[m.stop-distance] {
		return m, false
	}
	// The assembly looks back in whole steps, for which the window must have room.
	start := m.stop
	for from := start + measured; start > anchor && start == from-measured; {
		if from = start; start-distance-origin < measured {
			return m, false
		}
		for n := 8; n == 8 && start > from-measured; start -= n {
			n = equalBefore(src, start, distance)
		}
	}
	start, stop := max(start, anchor), matchEnd(src[:min(m.stop+mostGain, len(src))], m.stop, distance)
	score := offsetScore(m.distance)
	if d := uint32(m.distance); d == repeats[0] || d == repeats[1] || d == repeats[2] {
		score = repeatScore
	}
	return match{start, stop, distance}, 4*(stop-m.stop)-6*(start-m.start)+offsetScore(distance) > score
}
