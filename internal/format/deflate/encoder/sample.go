package encoder

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/kpress-go/kpress/internal/kernel/entropy"
)

// Encrypted and compressed data, as it is or in base64, has no matches to find.
// A sample tells so in a tenth of the time of a search.

// How many bits a byte an encoder passes up, at most, to spare itself the work.
const (
	levelTolerance = 0.12 // half of the 3% that a level may lose to zlib
	// defaultTolerance lets Kafka's framing pass around encrypted records of 100 bytes.
	defaultTolerance = 0.28
)

// shortestSampled is the size under which a sample says too little.
const shortestSampled = 128

// A verdict is what a sample says of a batch.
type verdict int

const (
	worthSearching verdict = iota
	noise
	base64Noise
)

func judge(batch []byte, tolerance float32) verdict {
	var counts [256]uint32
	if len(batch) < shortestSampled || !sampleBytes(&counts, batch) {
		return worthSearching
	}
	var samples, pairs uint64
	for _, n := range &counts {
		samples += uint64(n)
		pairs += uint64(n) * uint64(n-1)
	}
	// Evenly spread bytes of this many values would be equal as often.
	values := float32(samples*(samples-1)) / float32(pairs+1)
	// A code of the batch's own must also pay for a header of 50 bytes or so.
	header := min(400/float32(len(batch)), 1)

	// The number of values understates the entropy, but is quicker to find.
	gain := tolerance + header
	if values*(1+gain*math.Ln2) >= 256 || values >= 100 && entropyOf(&counts, samples) >= 8-gain {
		if anchorsRepeat(batch, noiseRandomBits) {
			return worthSearching
		}
		return noise
	}
	if tolerance*float32(len(batch)) >= base64HeaderLoss && values*(1+header/4) >= leastBase64Values &&
		float32(spent(base64Table().lengths[:], counts[:])) <= (maxBase64Bits+header/2)*float32(samples) &&
		!anchorsRepeat(batch, base64RandomBits) {
		return base64Noise
	}
	return worthSearching
}

// entropyOf returns the bits a byte that an ideal code would spend on the data
// that was sampled. A sample looks less even than its source, by a known amount.
func entropyOf(counts *[256]uint32, samples uint64) float32 {
	bits, distinct := entropy.Bits(counts[:])
	return (bits + float32(distinct)/(2*math.Ln2)) / float32(samples)
}

const seenBits = 10

// seenHashes holds the latest hash for each value of the top seenBits.
type seenHashes [1 << seenBits]uint32

// add enters hash, and reports whether it was there already.
func (s *seenHashes) add(hash uint32) (repeated bool) {
	entry := &s[hash>>(32-seenBits)]
	repeated, *entry = *entry == hash, hash
	return repeated
}

// sampleBytes counts the four bytes at some positions of batch. It gives up, and
// returns false, if more than one in 512 starts six bytes that it has seen before.
// Shorter repeats, as in Kafka's framing, save next to nothing.
//
// The positions are close enough to find a header that is 3% of each record. The
// data decide the steps, so that they cannot keep missing it in records of one size.
func sampleBytes(counts *[256]uint32, batch []byte) bool {
	spread := 256
	switch {
	case len(batch) <= 2<<10:
		spread = 16
	case len(batch) <= 8<<10:
		spread = 32
	case len(batch) <= 64<<10:
		spread = 64
	case len(batch) <= 256<<10:
		spread = 128
	}
	var seen seenHashes
	allowed := len(batch) / (4 + spread/2) / 512
	for pos := 0; pos < len(batch)-7; {
		v := binary.LittleEndian.Uint64(batch[pos : pos+8])
		if seen.add(uint32(v * (0x9e3779b97f4b << 16) >> 32)) {
			if allowed--; allowed < 0 {
				return false
			}
		}
		counts[byte(v)]++
		counts[byte(v>>8)]++
		counts[byte(v>>16)]++
		counts[byte(v>>24)]++
		pos += 4 + int(v)&(spread-1)
	}
	return true
}

// Each byte is in some of these classes, which are counted in classBits each.
const (
	printable = 1 << (classBits * iota)
	ofBase64
	aboveASCII
	control
	digit
)

const classBits = 12

var byteClasses = func() (classes [256]uint64) {
	for b := range classes {
		switch {
		case b > 127:
			classes[b] = aboveASCII
		case b >= '0' && b <= '9':
			classes[b] = printable + ofBase64 + digit
		case strings.ContainsRune(base64SixBits+base64SevenBits, rune(b)):
			classes[b] = printable + ofBase64
		case b >= ' ' && b <= '~':
			classes[b] = printable
		default:
			classes[b] = control
		}
	}
	return classes
}()

// A kind is what a batch seems to be.
type kind int

const (
	binaryData kind = iota
	words           // ASCII with few digits
	figures         // ASCII with more
	mixedText
	wideText // in which most letters take two bytes or three
)

func (k kind) isASCII() bool { return k == words || k == figures }

// IsBinary reports whether batch seems to be neither text nor noise. The higher
// levels search such data much harder, to keep up with zlib.
func IsBinary(batch []byte) bool {
	k, mayBeNoise := classify(batch)
	return k == binaryData && (!mayBeNoise || judge(batch, levelTolerance) == worthSearching)
}

// classify returns batch's kind, and whether it may be noise, plain or in base64. It
// takes a tenth of the time of judge.
func classify(batch []byte) (k kind, mayBeNoise bool) {
	if len(batch) < 2 {
		return words, false
	}
	var sum uint64
	pairs := min(32+len(batch)/2048, 512)
	for i := range uint32(pairs) {
		// Steps of the golden ratio spread evenly, whatever the size of the records.
		two := batch[uint64(i*goldenRatio)*uint64(len(batch)-1)>>32:]
		sum += byteClasses[two[1]] + byteClasses[two[0]]
	}
	// atLeast reports whether that many sixteenths of the bytes are in the class.
	atLeast := func(sixteenths int, class uint64) bool { return 8*int(sum/class%(1<<classBits)) >= sixteenths*pairs }
	switch {
	case atLeast(12, printable): // which leaves room for Kafka's framing around short records
		k = words
		if atLeast(2, digit) {
			k = figures
		}
	case atLeast(2, control):
		k = binaryData
	case atLeast(8, aboveASCII):
		k = wideText
	default:
		k = mixedText
	}
	return k, atLeast(4, aboveASCII) || atLeast(15, ofBase64)
}
