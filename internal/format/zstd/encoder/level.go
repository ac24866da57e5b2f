package encoder

// MaxLevel is the highest of Kafka's levels that the encoder serves. Above it,
// libzstd searches for the cheapest parse at every size, and this package does not.
const MaxLevel = 15

// A Level says how hard the encoder tries.
type Level struct {
	// tableBits limits the search's tables, which smaller batches do not fill.
	tableBits int
	// effort is for the search of chains. If it is zero, the quick search runs.
	effort effort
	// quickIfLarge runs level 3 past nearSize, where that is smaller than libzstd's level 4.
	quickIfLarge bool
	// optimalDepth, if not zero, has an optimizer parse batches up to nearSize again.
	// libzstd does the like at these levels and sizes.
	optimalDepth int
	// exact is set to give each block the best of several codes, each priced in full.
	exact bool
}

func (l Level) optimizes(size int) bool { return l.optimalDepth > 0 && size <= nearSize }

// The settings for no level.
var (
	// Default is as fast as can be without writing more than franz-go's default.
	Default = Level{tableBits: 15}
	// Exact is slower than Default, and a little smaller than it or level 3.
	Exact = Level{tableBits: 17, exact: true}
)

// levels are Kafka's, from 1 up. Each reaches about the size of libzstd's at that level.
// BenchmarkZstdLevels in package bench measures both.
var levels = [MaxLevel]Level{
	{tableBits: 14},
	{tableBits: 16},
	{tableBits: 17},
	{tableBits: 15, effort: effort{positions: 1, depth: 1, widenings: 1}, quickIfLarge: true},
	{tableBits: 15, effort: effort{positions: 2, depth: 1, widenings: 1}},
	{tableBits: 16, effort: effort{positions: 3, depth: 1, widenings: 1}},
	{tableBits: 16, effort: effort{positions: 3, depth: 1, widenings: 2}},
	{tableBits: 17, effort: effort{positions: 3, depth: 1, widenings: 2}},
	{tableBits: 17, effort: effort{positions: 3, depth: 1, widenings: 3}},
	{tableBits: 17, effort: effort{positions: 3, depth: 1, widenings: 6}},
	{tableBits: 17, effort: effort{positions: 3, depth: 2, widenings: 6}},
	{tableBits: 17, effort: effort{positions: 3, depth: 2, widenings: 8}, exact: true},
	{tableBits: 17, effort: effort{positions: 3, depth: 2, widenings: 10}, exact: true, optimalDepth: 4},
	{tableBits: 17, effort: effort{positions: 3, depth: 2, widenings: 12}, exact: true, optimalDepth: 8},
	{tableBits: 17, effort: effort{positions: 3, depth: 3, widenings: 12}, exact: true, optimalDepth: 16},
}

// ForLevel returns the setting for one of Kafka's levels up to MaxLevel. As in libzstd,
// 0 means 3. The negative levels get level 1: a quicker one would cost a fifth more bytes.
func ForLevel(level int) Level {
	if level == 0 {
		level = 3
	}
	return levels[min(max(level, 1), MaxLevel)-1]
}
