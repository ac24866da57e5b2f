package deflate

import (
	"testing"

	"github.com/kpress-go/kpress/internal/deflate/learntest"
)

// teach sends the batches through e, and returns how many had a learned table.
func teach(e *Encoder, batches [][]byte) (learned int) {
	var out []byte
	for _, batch := range batches {
		if t, _ := e.learner.Choose(batch); t != nil {
			learned++
		}
		out = e.Append(out[:0], batch)
	}
	return learned
}

func TestTopicsInTurnKeepTheirTables(t *testing.T) {
	orders, readings := learntest.Orders.Batches(1, 300, 1000), learntest.Readings.Batches(1, 300, 1000)
	var mixed [][]byte
	for i := range orders {
		mixed = append(mixed, orders[i], readings[i])
	}
	e := NewEncoder()
	teach(e, mixed)
	if n := teach(e, mixed); n < len(mixed)*95/100 {
		t.Errorf("%d of %d batches had a learned table", n, len(mixed))
	}
}

func TestNewTopicTakesAnIdlePlace(t *testing.T) {
	e := NewEncoder()
	for i := range maxKinds {
		teach(e, learntest.Alphabet(128+32*i, 32).Batches(1, 200, 1000))
	}
	batches := learntest.Orders.Batches(1, 100, 1000)
	if n := teach(e, batches[:50]); n != 0 {
		t.Errorf("%d batches had a table while every place was in use", n)
	}
	for range 30 {
		teach(e, batches)
	}
	if n := teach(e, batches); n < 95 {
		t.Errorf("%d of 100 batches had a table long after", n)
	}
}

// Two topics with the same bytes are one kind, even if they need other symbols.
func TestTableGivesWayAndReturns(t *testing.T) {
	var topics [2]Histogram
	for sym := range 8 {
		topics[0].LitLen[sym], topics[1].LitLen[100+sym] = 500, 500
	}
	l, batch := NewLearner(newTable), learntest.Orders.Batches(1, 1, 4000)[0]
	for i, period := range []int{1, 2, 1} {
		for study := range 2 * reviewPeriod {
			l.Study(batch, &topics[study%period])
		}
		if table, _ := l.Choose(batch); (table != nil) != (period == 1) {
			t.Errorf("phase %d, with %d topics: having a table is %t", i, period, table != nil)
		}
	}
}

// The symbols stay the same while the raw bytes, all in matches, move away.
func TestTableFollowsItsBytes(t *testing.T) {
	var h Histogram
	for sym := range 100 {
		h.LitLen[sym] = 50
	}
	l := NewLearner(newTable)
	for first := range 64 {
		batch := learntest.Alphabet(first, 64).Batches(1, 1, 4000)[0]
		for range 10 {
			l.Study(batch, &h)
		}
		if table, _ := l.Choose(batch); table == nil {
			t.Fatalf("no table after the bytes moved by %d", first)
		}
	}
}

func TestSteadyDataIsRarelyStudied(t *testing.T) {
	compiled, studies := 0, 0
	e := &Encoder{NewLearner(func(c *Code) *table { compiled++; return newTable(c) })}
	batches := learntest.Orders.Batches(1, 500, 1000)
	for range 20 {
		teach(e, batches)
	}
	for _, batch := range batches {
		if _, study := e.learner.Choose(batch); study {
			studies++
		}
	}
	if compiled > 10 || studies > len(batches)/10 {
		t.Errorf("%d tables were built, and %d of %d batches studied", compiled, studies, len(batches))
	}
}

// If a batch waited for a study, this test would never end.
func TestNoBatchWaitsForAStudy(t *testing.T) {
	e, batches := NewEncoder(), learntest.Orders.Batches(1, 100, 1000)
	teach(e, batches[:4])
	for i := range e.learner.classes {
		e.learner.classes[i].studying.Lock()
	}
	if n := teach(e, batches); n < 90 {
		t.Errorf("%d of 100 batches had a learned table", n)
	}
}

func TestSmoothingShrinksHeaderAndBlock(t *testing.T) {
	k, m := new(kind), new(matcher)
	for _, batch := range learntest.Orders.Batches(1, memory, 1000) {
		var h Histogram
		h.count(m.tokenize(batch, 0, len(batch)))
		k.learn(new(byteShares), &h, 1024)
	}

	var (
		weights Histogram
		plain   Code
	)
	for sym, n := range k.litLen {
		weights.LitLen[sym] = 1 + uint32(n*memory)
	}
	for sym, n := range k.dist[:distSymbol(1024)+1] {
		weights.Dist[sym] = 1 + uint32(n*memory)
	}
	plain.build(&weights, maxCodeLength, maxCodeLength)
	if k.code.headerBits > plain.headerBits*9/10 || k.averageBits(&k.code) >= k.averageBits(&plain) {
		t.Errorf("header and block take %d and %v bits, against %d and %v without smoothing",
			k.code.headerBits, k.averageBits(&k.code), plain.headerBits, k.averageBits(&plain))
	}
}

// ISA-L relies on these limits, and both encoders on a code for every symbol.
func TestLearnedCodesCoverEverySymbol(t *testing.T) {
	for size := 1; size <= StudySize; size = size*3/2 + 1 {
		e := &Encoder{NewLearner(func(c *Code) *table {
			for sym, word := range c.LitLen[:LitLenSymbols] {
				if word.Len == 0 || word.Len > learnedLitLenLimit {
					t.Errorf("%d bytes: symbol %d has length %d", size, sym, word.Len)
				}
			}
			for sym, word := range c.Dist[:distSymbol(size)+1] {
				if word.Len == 0 || word.Len > learnedDistLimit {
					t.Errorf("%d bytes: distance symbol %d has length %d", size, sym, word.Len)
				}
			}
			return newTable(c)
		})}
		teach(e, learntest.Alphabet(0, 1).Batches(1, 2, size))
		teach(e, learntest.Orders.Batches(1, 4, size))
	}
}
