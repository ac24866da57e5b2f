package encoder

import (
	"bytes"
	"slices"
	"sync"
	"testing"

	reference "github.com/klauspost/compress/zstd"

	"github.com/kpress-go/kpress/internal/codectest"
)

// someLevels has each kind of search and of table.
var someLevels = []Level{Default, Exact, ForLevel(6), ForLevel(13)}

// frameReaders are decoders that share no code with the encoder. A build with
// the tag czstd adds libzstd, which Java and librdkafka use.
var frameReaders = map[string]func(frame []byte, size int) ([]byte, error){
	"klauspost": func(frame []byte, _ int) ([]byte, error) { return klauspostReader().DecodeAll(frame, nil) },
}

var klauspostReader = sync.OnceValue(func() *reference.Decoder {
	d, _ := reference.NewReader(nil, reference.WithDecoderMaxWindow(windowSize))
	return d
})

// checkFrame fails unless frame is within the bound, and every reader gets batch from it.
func checkFrame(tb testing.TB, frame, batch []byte) {
	tb.Helper()
	if most := len(batch) + 10 + 3*(len(batch)/blockSize+1); len(frame) > most {
		tb.Fatalf("%d bytes became %d; the most is %d", len(batch), len(frame), most)
	}
	for name, read := range frameReaders {
		if got, err := read(frame, len(batch)); err != nil || !bytes.Equal(got, batch) {
			tb.Fatalf("%s read %d bytes for %d, error %v", name, len(got), len(batch), err)
		}
	}
}

func encodeAndCheck(tb testing.TB, e Level, batch []byte) []byte {
	tb.Helper()
	frame, kept := bytes.CutPrefix(e.Append([]byte("kept"), batch), []byte("kept"))
	if !kept {
		tb.Fatal("dst was overwritten")
	}
	checkFrame(tb, frame, batch)
	return frame
}

func TestEncodesEverySize(t *testing.T) {
	sizes := codectest.Sizes(1<<10, 16<<10, blockSize, blockSize+256, blockSize+38, 2*blockSize)
	memory := codectest.NewGuarded(t, slices.Max(sizes))
	eachSearch(func(string) {
		for _, e := range []Level{Default, ForLevel(13)} {
			for _, size := range sizes {
				for _, batch := range [][]byte{codectest.Mixed(uint64(size), size), codectest.Text(1, size), codectest.Random(1, size), make([]byte, size)} {
					for _, edge := range codectest.Edges {
						encodeAndCheck(t, e, memory.Copy(edge, batch))
					}
				}
			}
		}
	})
}

func TestEncodesEveryKind(t *testing.T) {
	eachSearch(func(string) {
		for _, kind := range slices.Concat(codectest.Kinds(), codectest.TrickyKinds()) {
			for _, size := range []int{60, 700, 5000, 40_000, 150_000} {
				for _, batch := range kind.Batches(1, 2, size) {
					for _, level := range someLevels {
						encodeAndCheck(t, level, batch)
					}
				}
			}
		}
	})
}

// The reader refuses a window wider than ours, and an offset beyond it.
func TestLargeBatchKeepsToItsWindow(t *testing.T) {
	eachSearch(func(search string) {
		for _, size := range []int{windowSize, windowSize + 1, windowSize + 20, 2*windowSize + 5000} {
			batch := codectest.Repetitive(1, size)
			if size > 2*windowSize {
				copy(batch[size-3000:], codectest.Random(1, 3000))
				copy(batch[100:], codectest.Random(1, 3000))
			}
			for _, level := range []Level{Default, ForLevel(6)} {
				if frame := encodeAndCheck(t, level, batch); len(frame) > size/50 {
					t.Errorf("%s search: %d bytes became %d", search, size, len(frame))
				}
			}
		}
	})
}

// A raw block teaches the reader no offsets and no tables, though the encoder may
// have found matches in it.
func TestRawBlocksBetweenCompressedOnes(t *testing.T) {
	eachSearch(func(string) {
		for seed := range uint64(8) {
			e := someLevels[seed%4]
			noise := codectest.Random(seed, blockSize)
			copy(noise[100:108], noise[20+seed:])
			tail := bytes.Repeat(codectest.Random(seed+100, int(80-seed)), 20) // the same distance again
			text := codectest.Text(seed, blockSize)
			encodeAndCheck(t, e, slices.Concat(text, noise, tail, text, make([]byte, blockSize), noise, text))
			encodeAndCheck(t, e, slices.Concat(noise, tail, text))
		}
	})
}

func TestOneLargeRecordAmongSmallOnes(t *testing.T) {
	for _, size := range []int{1000, 16_000, 300_000} {
		usual := codectest.Orders.Batches(1, 2, size)
		for _, odd := range [][]byte{codectest.Random(1, size/5), make([]byte, size/5), usual[0][:size/5]} {
			encodeAndCheck(t, Default, slices.Concat(usual[0][:size-len(odd)-20], odd, usual[1][:20]))
		}
	}
}

func TestPooledMemoryDecidesNothing(t *testing.T) {
	encode := func(f *frameWriter, c *chains, l Level, batch []byte) []byte {
		if f.chains = nil; l.effort.depth > 0 {
			f.chains = c
		}
		f.begin(l, len(batch))
		return f.appendBlocks(nil, batch, 0, true)
	}
	eachSearch(func(search string) {
		used, usedChains := new(frameWriter), new(chains)
		for seed := range uint64(60) {
			level, batch := someLevels[seed%4], codectest.Mixed(seed, 1<<(seed*7%19)+int(seed))
			if seed%5 == 0 { // a block that is not searched, and so not linked
				batch = append(make([]byte, blockSize), batch...)
			}
			if !bytes.Equal(encode(used, usedChains, level, batch), encode(new(frameWriter), new(chains), level, batch)) {
				t.Fatalf("%s search: %d bytes came out differently after other batches", search, len(batch))
			}
		}
	})
}

func TestChainsLeadToNoLinkOfAnotherBatch(t *testing.T) {
	// Zeros that end a block go on into a run, which is not linked, and then come again.
	zeros := make([]byte, blockSize)
	batch := slices.Concat(zeros, codectest.Text(1, 1000), zeros[:100], codectest.Text(2, blockSize-1103), zeros[:3],
		zeros, zeros[:100], codectest.Text(3, 1000))
	stale := [2]uint32{linkCount, linkCount}
	eachSearch(func(search string) {
		f := &frameWriter{chains: new(chains)}
		links := f.chains.links[:len(batch)]
		for pos := range links {
			links[pos] = stale
		}
		f.begin(ForLevel(9), len(batch))
		f.appendBlocks(nil, batch, 0, true)
		for pos, link := range links {
			if link != stale && (links[link[shortChain]] == stale || links[link[longChain]] == stale) {
				t.Fatalf("%s search: position %d leads to %v, which were never linked", search, pos, link)
			}
		}
	})
}

func TestOneRepeatedByteTakesFourBytesForEachBlock(t *testing.T) {
	for _, size := range []int{2, 1 << 10, 3*blockSize + 2} {
		for _, level := range someLevels {
			frame := encodeAndCheck(t, level, bytes.Repeat([]byte{7}, size))
			if want := len(appendFrameHeader(nil, size)) + 4*((size-1)/blockSize+1); len(frame) != want {
				t.Errorf("%d bytes became %d, want %d", size, len(frame), want)
			}
		}
	}
}

func TestEncoderIsSafeForConcurrentUse(t *testing.T) {
	var wg sync.WaitGroup
	kinds := codectest.Kinds()
	batches, frames := make([][][]byte, len(kinds)), make([][][]byte, len(kinds))
	for i, kind := range kinds {
		wg.Go(func() {
			batches[i] = append(kind.Batches(1, 100, 700), kind.Batches(1, 2, 70_000)...)
			for _, batch := range batches[i] {
				frames[i] = append(frames[i], someLevels[i%len(someLevels)].Append(nil, batch))
			}
		})
	}
	wg.Wait()
	for i := range kinds {
		for j, frame := range frames[i] {
			checkFrame(t, frame, batches[i][j])
		}
	}
}

func TestEncoderDoesNotAllocate(t *testing.T) {
	if codectest.Instrumented {
		t.Skip("instrumented code allocates")
	}
	for _, size := range []int{1000, 200_000} {
		batch, dst := codectest.Text(1, size), make([]byte, 0, size/2)
		for _, e := range someLevels {
			e.Append(dst, batch)
			if n := codectest.Allocations(20, func() { e.Append(dst, batch) }); n != 0 {
				t.Errorf("%v allocations for %d bytes", n, size)
			}
		}
	}
}

// FuzzEncoder sends a series of batches through the encoder. Each byte of script
// makes a batch from data: the low bits choose a size, the high bits a place.
func FuzzEncoder(f *testing.F) {
	f.Add([]byte("\x00\x01\x02\x13\x23\x33"), []byte("a"))
	f.Add([]byte("\x07\x17\x27\x37\x47\xf7\x0f"), codectest.Orders.Bytes(1, 600))
	f.Add([]byte("\x05\x15\xe5\xf5\x0d\x8d\x0e"), codectest.Mixed(1, 900))
	sizes := [16]int{0, 9, 40, 60, 120, 250, 500, 1010, 2000, 4090, 9000, 16380, 32760, 65530, 65570, 140_000}
	f.Fuzz(func(t *testing.T, script, data []byte) {
		if len(data) == 0 {
			return
		}
		eachSearch(func(string) {
			for i, step := range script[:min(len(script), 12)] {
				place := int(step >> 4)
				size := sizes[step&15] + place
				batch := slices.Clone(data[len(data)*place/16:])
				for round := 0; len(batch) < size; round++ {
					batch = append(batch, data...)
					batch[len(batch)-1-round%len(data)*7%len(data)] += byte(round * place)
				}
				encodeAndCheck(t, someLevels[(i+len(data))%len(someLevels)], batch[:size])
			}
		})
	})
}
