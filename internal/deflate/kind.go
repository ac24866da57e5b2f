package deflate

const (
	// memory is about how many of the latest studies make up a kind's averages.
	memory = 32

	// A code is rebuilt when it has grown this much worse for the average batch.
	maxDrift = 0.015

	// A code gives way while the batches studied lose more than this share to
	// codes of their own, and returns when they lose less than half as much.
	maxRegret = 0.12
)

// A kind is the recent history of batches that resemble each other.
type kind struct {
	studies   uint64
	lastStudy uint64 // by its class's count

	// Moving averages over the batches studied.
	shares    byteShares
	litLen    [LitLenSymbols]float32
	dist      [DistSymbols]float32
	codeBits  float32 // under code
	idealBits float32 // under a code of their own

	code       Code
	builtWaste float32 // code's waste when it was built
	worthwhile bool
}

// learn takes in a batch of a class whose distances are at most window. It
// reports whether code or worthwhile has changed.
func (k *kind) learn(shares *byteShares, h *Histogram, window int) (changed bool) {
	k.studies++
	weight := 1 / float32(min(k.studies, memory))
	blend(k.shares[:], shares[:], weight)
	blend(k.litLen[:], h.LitLen[:], weight)
	blend(k.dist[:], h.Dist[:], weight)

	// The averages improve quickly at first, so rebuild as the studies double.
	young := k.studies <= memory
	if young && k.studies&(k.studies-1) == 0 {
		k.rebuild(window)
		changed = true
	}

	// Regret has the shorter memory, so that a code gives way soon.
	weight = 1 / float32(min(k.studies, memory/4))
	k.codeBits += weight * (float32(k.code.blockBits(h)) - k.codeBits)
	k.idealBits += weight * (float32(h.idealBits()) - k.idealBits)
	if !young && k.waste()-k.builtWaste > maxDrift*k.codeBits {
		k.rebuild(window)
		changed = true
	}

	limit := float32(maxRegret)
	if !k.worthwhile && !young {
		limit /= 2
	}
	worthwhile := k.codeBits <= k.idealBits*(1+limit)
	changed = changed || worthwhile != k.worthwhile
	k.worthwhile = worthwhile
	return changed
}

func blend[N uint32 | float32](average []float32, sample []N, weight float32) {
	for i, n := range sample {
		// What has faded is dropped: arithmetic on denormal numbers is slow.
		const faded = 1e-9
		if average[i] += weight * (float32(n) - average[i]); average[i] < faded {
			average[i] = 0
		}
	}
}

// rebuild fits the code to the average batch.
func (k *kind) rebuild(window int) {
	var weights Histogram
	dists := distSymbol(window) + 1
	smooth(weights.LitLen[:], k.litLen[:], learnedLitLenLimit)
	smooth(weights.Dist[:dists], k.dist[:dists], learnedDistLimit)
	k.code.build(&weights, learnedLitLenLimit, learnedDistLimit)
	if fixed := fixedCode(); k.averageBits(fixed) < k.averageBits(&k.code) {
		k.code = *fixed
	}
	k.builtWaste = k.waste()
}

// averageBits returns what c spends on the average batch, extra bits aside.
func (k *kind) averageBits(c *Code) float32 {
	return float32(c.headerBits) + spent(c.LitLen[:], k.litLen[:]) + spent(c.Dist[:], k.dist[:])
}

// waste returns how far the code is from the entropy of the average batch.
func (k *kind) waste() float32 {
	litLenBits, _ := entropy(k.litLen[:])
	distBits, _ := entropy(k.dist[:])
	return k.averageBits(&k.code) - litLenBits - distBits
}
