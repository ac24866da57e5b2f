package learn

import "math"

const (
	// averaged is about how many of the latest samples make up a kind's averages.
	averaged = 16

	// A code is fitted anew when it has grown maxDrift worse for the average
	// batch, and after every refitPeriod samples. The new one must gain minGain.
	maxDrift    = 0.015
	refitPeriod = 4 * averaged
	minGain     = 0.005

	// maxShareDrift is how far a kind's byte frequencies may move, in bits a
	// byte, before batches are compared with the new ones.
	maxShareDrift = 0.1

	// A table is dropped while sampled batches come out more than maxLoss larger
	// than with tables of their own. It is used again below returnLoss.
	maxLoss    = 0.12
	returnLoss = 0.09
)

// A Model is a format's part in learning one kind of batch: the average counts
// of its symbols, and a code fitted to them. It is called by one goroutine at a time.
type Model[H, T any] interface {
	// Add moves the averages towards h by the given share of the way.
	Add(h *H, weight float32)
	// Refit fits a code to the averages. It adopts the code, and returns true, if
	// that would spend fewer than the given bits on the average batch.
	Refit(bits float32) (adopted bool)
	// AverageBits returns what the code and an ideal one spend on the average batch.
	AverageBits() (code, ideal float32)
	// BatchBits returns the size of h's batch under the code, and an estimate of
	// its size under a code of its own. Both include the header.
	BatchBits(h *H) (learned, own float32)
	// Table returns the code in the form that the encoder needs. The table must
	// cover any batch of the kind's size, and never change.
	Table() *T
}

// A kind is the recent history of batches that resemble each other.
type kind[H, T any] struct {
	model      Model[H, T]
	samples    uint64
	lastSample uint64 // by its class's count

	// Moving averages over the samples.
	shares               byteShares
	learnedBits, ownBits float32

	table           *T // nil until the model's latest code is needed
	worthwhile      bool
	publishedShares byteShares
	knownWaste      float32 // the code's waste at the last refit
}

// learn takes in a sample, and reports whether the class's snapshot must change.
func (k *kind[H, T]) learn(shares *byteShares, h *H) (changed bool) {
	k.samples++
	weight := 1 / float32(min(k.samples, averaged))
	Blend(k.shares[:], shares[:], weight)
	k.model.Add(h, weight)

	// The averages improve quickly at first, so refit whenever the samples double.
	young := k.samples <= averaged
	if young && k.samples&(k.samples-1) == 0 ||
		!young && (k.samples%refitPeriod == 0 || k.waste()-k.knownWaste > maxDrift*k.learnedBits) {
		changed = k.refit()
	}

	// Average the loss over fewer batches, to drop a stale table quickly.
	weight = 1 / float32(min(k.samples, averaged/4))
	learned, own := k.model.BatchBits(h)
	k.learnedBits += weight * (learned - k.learnedBits)
	k.ownBits += weight * (own - k.ownBits)
	limit := float32(returnLoss)
	if k.worthwhile || young {
		limit = maxLoss
	}
	if worthwhile := k.learnedBits <= k.ownBits*(1+limit); worthwhile != k.worthwhile {
		k.worthwhile, changed = worthwhile, true
	}

	if changed || k.shares.divergence(&k.publishedShares, 0) > maxShareDrift {
		k.publishedShares, changed = k.shares, true
	}
	return changed
}

func (k *kind[H, T]) refit() (adopted bool) {
	toBeat := float32(math.MaxFloat32)
	if k.samples > 1 {
		bits, _ := k.model.AverageBits()
		toBeat = bits * (1 - minGain)
	}
	if adopted = k.model.Refit(toBeat); adopted {
		k.table = nil
	}
	k.knownWaste = k.waste()
	return adopted
}

// waste returns how many bits more than an ideal one the code spends on the average batch.
func (k *kind[H, T]) waste() float32 {
	code, ideal := k.model.AverageBits()
	return code - ideal
}

// tableToUse returns nil if the kind's batches do better with tables of their own.
func (k *kind[H, T]) tableToUse() *T {
	if !k.worthwhile {
		return nil
	}
	if k.table == nil {
		k.table = k.model.Table()
	}
	return k.table
}

// Blend moves a moving average towards sample by the given share of the way.
func Blend[N uint32 | float32](average []float32, sample []N, weight float32) {
	for i, n := range sample {
		// Round tiny values to zero: arithmetic on denormal numbers is slow.
		const tiny = 1e-9
		if average[i] += weight * (float32(n) - average[i]); average[i] < tiny {
			average[i] = 0
		}
	}
}
