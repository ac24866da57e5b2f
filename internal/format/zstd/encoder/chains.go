package encoder

const (
	// A position is linked to the last before it that began with the same few bytes,
	// and to the last with the same longBytes. Records repeat in long stretches, so
	// the second chain gains more than a fourfold walk of the first.
	longBytes = 16

	maxHeadBits = 17
	// The links are kept for up to this many positions. A candidate may lie further back,
	// but its chain ends there.
	linkCount = 1 << 19
	linkStep  = 4
	// A stretch is the positions that skim links at once.
	stretch = 16

	shortChain, longChain = 0, 1

	linkMultiplier = 0x9e3779b97f4a7c15
)

// An effort says how hard the search of chains tries.
type effort struct {
	positions int // at which a match may begin, from the first that has one
	depth     int // candidates from each chain at each of them
	widenings int // candidates that go on past the end of the match
}

// chains finds matches among all earlier positions of a window.
type chains struct {
	effort effort
	skims  bool
	large  bool // the batch is larger than nearSize

	shortBytes int
	shortField uint // the lowest bit of the short hash in a product, and above it the number of bits
	longShift  uint
	linkMask   int

	// Parts of keys, for the assembly to load.
	leastKey, lateness int64
	repeatKeys         [3]int64

	short, long [1 << maxHeadBits]uint32 // the latest position of each hash
	links       [linkCount][2]uint32
}

// reset empties the chains for a window of a batch of the given size.
func (c *chains) reset(l Level, size int) {
	c.effort, c.large = l.effort, size > nearSize
	c.skims = !l.optimizes(size) // it costs 0.1% in bytes, and saves an optimizer no time
	if l.optimizes(size) {
		c.effort = effort{positions: 1, depth: 1, widenings: 3} // for prices and hints, more gains 0.1%
	}
	// A search that follows only one link needs only those of its block, which then stay
	// in the cache. That gains 5% on 1 MiB.
	c.linkMask = linkCount - 1
	if c.effort.depth == 1 && c.effort.widenings == 1 {
		c.linkMask = blockSize - 1
	}
	// Small batches have time for a sparser table, and need it more.
	headBits := min(max(bits32(size)-maxHeadBits+l.tableBits, min(bits32(size)+1, 12)), l.tableBits)
	c.shortBytes, c.longShift = 4, uint(64-headBits)
	shortBits := headBits
	if c.large {
		// Most data is slow to fill the short table. One that starts at a quarter of the
		// size saves 5 to 9% of the time, for 0.1 to 0.4% more bytes.
		c.shortBytes, shortBits = 5, max(headBits-2, 14)
	}
	c.setShortBits(shortBits)
	c.leastKey, c.lateness = leastScore<<32, -6<<32+1<<24
	for i := range c.repeatKeys {
		c.repeatKeys[i] = int64(repeatScore-i)<<32 + keyZero
	}
	clear(c.short[:1<<shortBits])
	clear(c.long[:1<<headBits])
	c.links[0] = [2]uint32{}
}

func (c *chains) linksOf(pos int) *[2]uint32 { return &c.links[pos&c.linkMask&(linkCount-1)] }

func (c *chains) setShortBits(n int) { c.shortField = uint(8*c.shortBytes - n | n<<8) }
func (c *chains) shortBits() int     { return int(c.shortField >> 8) }

// findMatches parses the block window[start:end] into p. Its recent distances may
// reach into src, which lies before window.
func (c *chains) findMatches(p *parse, src []byte, start, end int) {
	origin := start &^ (windowSize - 1)
	c.linkBlock(src[origin:], start-origin, end-origin)
	p.clear()
	// The format's first recent distance is up to 8.
	at := cursor{src: src, origin: origin, anchor: start, pos: max(start, origin+8), end: end}
	c.search(p, &at)
	p.addLiterals(src[at.anchor:end])
	for n := c.shortBits(); n < 64-int(c.longShift) && p.fillsTables(); n++ {
		doubleTable(c.short[:2<<n])
		c.setShortBits(n + 1)
	}
}

// linkBlock links the positions from start to end, which lie in one turn of the links.
func (c *chains) linkBlock(window []byte, start, end int) {
	if c.skims {
		skimmed := start + max(min(end, len(window)-longBytes)-start, 0)&^(stretch-1)
		c.skim(window, start, skimmed)
		start = skimmed
	}
	whole := start + max(min(end, len(window)-longBytes)-start, 0)&^(linkStep-1)
	c.link(window[start:], start, whole)
	var padded [2*longBytes + 2*linkStep]byte
	copy(padded[:], window[whole:])
	c.linkGeneric(padded[:], whole, end)
}

// skipRun stands for linkBlock at a run. A stretch may lead into its first positions,
// whose links must not be those of another batch.
func (c *chains) skipRun(start int) {
	for k := range stretch {
		*c.linksOf(start + k) = [2]uint32{}
	}
}

// linkGeneric links the positions from pos to end, whose bytes start data.
func (c *chains) linkGeneric(data []byte, pos, end int) {
	const mask = 1<<maxHeadBits - 1
	shift, shortShift, shortMask := c.longShift&63, c.shortField&63, uint64(1<<c.shortBits()-1)&mask
	for ; pos < end && len(data) >= longBytes; pos, data = pos+1, data[1:] {
		product := load64(data, 0) * linkMultiplier
		short, long := &c.short[product>>shortShift&shortMask], &c.long[(product+load64(data, 8))*linkMultiplier>>shift&mask]
		link := c.linksOf(pos)
		link[shortChain], link[longChain] = *short, *long
		*short, *long = uint32(pos), uint32(pos)
	}
}

// skimGeneric links whole stretches. One that repeats an earlier one is linked to that, and
// stays out of the tables: they have its bytes already, and filling them takes half the time.
func (c *chains) skimGeneric(window []byte, pos, end int) {
	for ; pos < end; pos += stretch {
		here := (*[stretch + longBytes]byte)(window[pos:])
		head := &c.long[(load64(here[:], 0)*linkMultiplier+load64(here[:], 8))*linkMultiplier>>(c.longShift&63)]
		earlier := *head
		if pos == 0 || *here != [stretch + longBytes]byte(window[earlier:]) {
			c.linkGeneric(here[:], pos, pos+stretch)
			continue
		}
		*head = uint32(pos)
		for k := range stretch {
			*c.linksOf(pos + k) = [2]uint32{earlier + uint32(k), earlier + uint32(k)}
		}
	}
}

// follow returns the candidate before the given one, or the same if there is none.
func (c *chains) follow(chain, candidate int) int {
	return min(int(c.linksOf(candidate)[chain&1]), candidate)
}
