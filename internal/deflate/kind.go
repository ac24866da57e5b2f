package deflate

const (
	// memory is about how many of the latest studies make up a kind's averages.
	memory = 16

	// A code is reconsidered when it has grown maxDrift worse for the average
	// batch, and after every reviewPeriod studies. A new one must gain minGain.
	maxDrift     = 0.015
	reviewPeriod = 4 * memory
	minGain      = 0.005

	// maxShareDrift is how many bits a byte the shares may move unannounced.
	maxShareDrift = 0.1

	// A code gives way while the batches studied lose more than this share to
	// codes of their own, and returns once they lose less than returnRegret.
	maxRegret    = 0.12
	returnRegret = 0.09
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

	// What the class's menu holds.
	code       Code
	model      byteShares
	worthwhile bool

	knownWaste float32 // code's waste when it was last considered
}

// learn takes in a batch of a class whose distances are at most window. It
// reports whether the class's menu must change.
func (k *kind) learn(shares *byteShares, h *Histogram, window int) (changed bool) {
	k.studies++
	weight := 1 / float32(min(k.studies, memory))
	blend(k.shares[:], shares[:], weight)
	blend(k.litLen[:], h.LitLen[:], weight)
	blend(k.dist[:], h.Dist[:], weight)

	// The averages improve quickly at first, so reconsider as the studies double.
	young := k.studies <= memory
	if young && k.studies&(k.studies-1) == 0 ||
		!young && (k.studies%reviewPeriod == 0 || k.waste()-k.knownWaste > maxDrift*k.codeBits) {
		changed = k.reconsider(window)
	}

	// Regret has the shorter memory, so that a code gives way soon.
	weight = 1 / float32(min(k.studies, memory/4))
	k.codeBits += weight * (float32(k.code.blockBits(h)) - k.codeBits)
	k.idealBits += weight * (float32(h.idealBits()) - k.idealBits)
	limit := float32(returnRegret)
	if k.worthwhile || young {
		limit = maxRegret
	}
	if worthwhile := k.codeBits <= k.idealBits*(1+limit); worthwhile != k.worthwhile {
		k.worthwhile, changed = worthwhile, true
	}

	if changed || k.shares.divergence(&k.model, 0) > maxShareDrift {
		k.model, changed = k.shares, true
	}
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

// reconsider fits a code to the average batch, and reports whether it adopted it.
func (k *kind) reconsider(window int) (adopted bool) {
	var (
		weights Histogram
		fitted  Code
	)
	dists := distSymbol(window) + 1
	smooth(weights.LitLen[:], k.litLen[:], learnedLitLenLimit)
	smooth(weights.Dist[:dists], k.dist[:dists], learnedDistLimit)
	fitted.build(&weights, learnedLitLenLimit, learnedDistLimit)

	best := &fitted
	if fixed := fixedCode(); k.averageBits(fixed) < k.averageBits(best) {
		best = fixed
	}
	if adopted = k.studies == 1 || k.averageBits(best) < k.averageBits(&k.code)*(1-minGain); adopted {
		k.code = *best
	}
	k.knownWaste = k.waste()
	return adopted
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
