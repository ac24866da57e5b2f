// Package learn keeps entropy tables from one batch to the next, for any format.
//
// Building tables takes most of the time that other encoders spend on a small
// batch, yet one producer's batches all need nearly the same ones. A [Learner]
// sorts batches into kinds, asks for the symbol counts of a few, and keeps a
// table for each kind. The format's [Model] says what symbols and tables are.
package learn

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

const (
	// Batches are classed by powers of two, since size decides which distances
	// occur and how much a header may cost.
	smallestClass = 7

	// maxKinds is how many kinds of data a class keeps apart.
	maxKinds = 4

	// A new kind's batches are sampled often, then ever less, down to one in
	// samplePeriod. Above ampleClass that comes sooner, as one sample tells more.
	// Of the batches that have no table, one in misfitPeriod is sampled.
	ampleClass   = 13
	samplePeriod = 128
	misfitPeriod = 8

	// A new kind may replace one that got none of the last idleSamples samples.
	idleSamples = 128
)

// A Learner decides which table an encoder should use for a batch, and when it
// should count a batch's symbols so that the tables follow the data. H holds
// such counts, and T is a table. A Learner is safe for concurrent use, and no
// call waits for another.
type Learner[H, T any] struct {
	newModel func(size int) Model[H, T]
	classes  []class[H, T]
	seeded   *rand.Rand // nil outside tests
}

// New returns a Learner that knows nothing yet. Batches of half of maxSize and
// more, which is a power of two, form its largest class. It calls newModel for
// each new kind, with the size that the kind's batches do not exceed.
func New[H, T any](maxSize int, newModel func(size int) Model[H, T]) *Learner[H, T] {
	return &Learner[H, T]{newModel: newModel, classes: make([]class[H, T], bits.Len(uint(maxSize))-smallestClass)}
}

// Seed makes the choice of batches to sample repeatable, for tests. The Learner
// is then no longer safe for concurrent use.
func (l *Learner[H, T]) Seed(seed uint64) { l.seeded = rand.New(rand.NewPCG(seed, 0)) }

// A class is what has been learned of batches of about one size.
type class[H, T any] struct {
	published atomic.Pointer[snapshot[T]]
	periods   [maxKinds]atomic.Uint32 // between samples

	learning sync.Mutex // only ever tried; guards the rest
	samples  uint64
	kinds    [maxKinds]*kind[H, T]
}

// A snapshot is what batches need of a class. It is replaced, never changed.
type snapshot[T any] struct {
	models byteModels
	tables [maxKinds]*T // nil where a kind does better without one
}

// classOf returns the class of batch, and the log2 of that class's largest size.
func (l *Learner[H, T]) classOf(batch []byte) (c *class[H, T], sizeLog int) {
	i := min(max(bits.Len(uint(len(batch)))-smallestClass, 0), len(l.classes)-1)
	return &l.classes[i], i + smallestClass
}

// Choose returns the table for batch, or nil if none fits and the batch needs
// one of its own. If sample is set, the caller should count the batch's symbols
// and call Learn.
func (l *Learner[H, T]) Choose(batch []byte) (table *T, sample bool) {
	if len(batch) == 0 {
		return nil, false
	}
	c, _ := l.classOf(batch)
	s := c.published.Load()
	if s == nil {
		return nil, true
	}
	period := uint32(misfitPeriod)
	if i, fits := s.models.nearest(batch); fits && s.tables[i] != nil {
		table, period = s.tables[i], c.periods[i].Load()
	}
	if l.seeded != nil {
		return table, l.seeded.Uint32N(period) == 0
	}
	// Chance, unlike a counter, writes to no shared memory and cannot fall into
	// step with topics that take turns.
	return table, rand.Uint32N(period) == 0
}

// Learn takes in h, the symbols that the encoder found in batch, which is not
// empty. Of a batch longer than the Learner's maxSize, pass any part of that size.
func (l *Learner[H, T]) Learn(batch []byte, h *H) {
	c, sizeLog := l.classOf(batch)
	if !c.learning.TryLock() {
		return
	}
	defer c.learning.Unlock()
	c.samples++

	var shares byteShares
	shares.measure(batch)
	i, ok := c.nearest(&shares, min(len(batch), shareSamples))
	if !ok {
		if i, ok = c.vacancy(); !ok {
			return
		}
		c.kinds[i] = &kind[H, T]{model: l.newModel(1 << sizeLog)}
	}
	k := c.kinds[i]
	k.lastSample = c.samples
	changed := k.learn(&shares, h)
	age := uint32(min(k.samples, samplePeriod))
	c.periods[i].Store(min(age*age<<max(sizeLog-ampleClass, 0), samplePeriod))
	if !changed {
		return
	}

	next := new(snapshot[T])
	if s := c.published.Load(); s != nil {
		*next = *s
	}
	next.models.set(i, &k.publishedShares)
	next.tables[i] = k.tableToUse()
	c.published.Store(next)
}

// nearest returns the kind that a sample of the given number of bytes belongs to.
func (c *class[H, T]) nearest(shares *byteShares, size int) (nearest int, ok bool) {
	least := float32(maxDivergence)
	for i, k := range c.kinds {
		if k == nil {
			continue
		}
		if d := shares.divergence(&k.shares, 1/float32(size)); d < least {
			nearest, least, ok = i, d, true
		}
	}
	return nearest, ok
}

// vacancy returns a place for a new kind, unless all are in use.
func (c *class[H, T]) vacancy() (i int, ok bool) {
	for i, k := range c.kinds {
		if k == nil || c.samples-k.lastSample > idleSamples {
			return i, true
		}
	}
	return 0, false
}
