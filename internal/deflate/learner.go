package deflate

import (
	"math/bits"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

const (
	// Batches are classed by powers of two, since size decides which distances
	// occur and how much a header may cost. The largest class has no end.
	smallestClass = 7
	largestClass  = 15

	// maxKinds is how many kinds of data a class keeps apart.
	maxKinds = 4

	// A new kind's batches are studied often, then ever less, down to one in
	// studyPeriod; sooner above ampleClass, where one study tells more. Of those
	// that have no table, it is one in misfitPeriod.
	ampleClass   = 13
	studyPeriod  = 128
	misfitPeriod = 8

	// A kind gives its place to a new one once this many studies have passed it by.
	idleStudies = 128
)

// StudySize is the most that a study needs to see of a batch.
const StudySize = 1 << largestClass

// A Learner decides which code an encoder should use for a batch, and when it
// should count a batch's symbols so that the codes follow the data. T is the
// encoder's own form of a [Code]. A Learner is safe for concurrent use, and no
// call waits for another.
type Learner[T any] struct {
	compile func(*Code) *T
	classes [largestClass - smallestClass + 1]class[T]
}

// NewLearner returns a Learner that knows nothing yet. It calls compile for
// each code that it adopts; compile must not keep its argument.
func NewLearner[T any](compile func(*Code) *T) *Learner[T] {
	return &Learner[T]{compile: compile}
}

// A class is what has been learned of batches of about one size.
type class[T any] struct {
	menu    atomic.Pointer[menu[T]]
	periods [maxKinds]atomic.Uint32 // between studies

	studying sync.Mutex // only ever tried; guards the rest
	studies  uint64
	kinds    [maxKinds]*kind
}

// A menu holds a class's tables. It is replaced, never changed.
type menu[T any] struct {
	models byteModels
	tables [maxKinds]*T // nil where a kind does better without one
}

func classOf(batch []byte) int {
	return min(max(bits.Len(uint(len(batch))), smallestClass), largestClass)
}

// Choose returns the table for batch, or nil if none fits and the batch needs
// one of its own. A table has a code for every symbol that a batch of this size
// can need, whatever its content. If study is set, the caller should call Study.
func (l *Learner[T]) Choose(batch []byte) (table *T, study bool) {
	if len(batch) == 0 {
		return nil, false
	}
	c := &l.classes[classOf(batch)-smallestClass]
	m := c.menu.Load()
	if m == nil {
		return nil, true
	}
	period := uint32(misfitPeriod)
	if i, fits := m.models.nearest(batch); fits && m.tables[i] != nil {
		table, period = m.tables[i], c.periods[i].Load()
	}
	// Chance, unlike a counter, writes to no shared memory and cannot fall into
	// step with topics that take turns.
	return table, rand.Uint32N(period) == 0
}

// Study learns from h, the symbols that the encoder found in batch, which is
// not empty. Of a batch longer than StudySize, pass any part of that size.
func (l *Learner[T]) Study(batch []byte, h *Histogram) {
	size := classOf(batch)
	c := &l.classes[size-smallestClass]
	if !c.studying.TryLock() {
		return
	}
	defer c.studying.Unlock()
	c.studies++

	var shares byteShares
	shares.measure(batch)
	i, ok := c.place(&shares, min(len(batch), shareSamples))
	if !ok {
		return
	}
	k := c.kinds[i]
	k.lastStudy = c.studies
	changed := k.learn(&shares, h, 1<<size)
	age := uint32(min(k.studies, studyPeriod))
	c.periods[i].Store(min(age*age<<max(size-ampleClass, 0), studyPeriod))
	if !changed {
		return
	}

	next := new(menu[T])
	if m := c.menu.Load(); m != nil {
		*next = *m
	}
	next.models.set(i, &k.model)
	next.tables[i] = nil
	if k.worthwhile {
		next.tables[i] = l.compile(&k.code)
	}
	c.menu.Store(next)
}

// place returns the kind that a batch belongs to, starting a new one if it is
// like no other. It fails if all places are in use.
func (c *class[T]) place(shares *byteShares, samples int) (i int, ok bool) {
	nearest, least := -1, float32(maxDivergence)
	for i, k := range c.kinds {
		if k == nil {
			continue
		}
		if d := shares.divergence(&k.shares, 1/float32(samples)); d < least {
			nearest, least = i, d
		}
	}
	if nearest >= 0 {
		return nearest, true
	}
	for i, k := range c.kinds {
		if k == nil || c.studies-k.lastStudy > idleStudies {
			c.kinds[i] = new(kind)
			return i, true
		}
	}
	return 0, false
}
