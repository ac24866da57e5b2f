//go:build (amd64 || arm64) && !purego && !noasm && gc

package encoder

import (
	"bytes"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/kpress-go/kpress/internal/codectest"
	"github.com/kpress-go/kpress/internal/format/zstd"
)

// eachSearch runs f with the assembly, if this CPU has it, and without.
func eachSearch(f func(name string)) {
	if encodeInAssembly {
		f("vector")
		withoutAssembly(func() { f("plain") })
	} else {
		f("plain")
	}
}

func needEncoderAssembly(t *testing.T) {
	t.Helper()
	if !encodeInAssembly {
		t.Skip("this CPU runs only plain Go")
	}
}

// scanTwin does exactly what scanNarrow and scanWide do, a byte at a time.
func scanTwin(m *matcher, input *byte, anchor, pos, last, end int) (newAnchor, newPos int) {
	src, p := unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(input), -margin)), margin+last+scanReach), &m.parse
	// The latest distance may reach into the window before.
	at := func(pos int) byte { return *(*byte)(unsafe.Add(unsafe.Pointer(input), pos)) }
	visit := func(pos int) (distance int) {
		hash := load64(src, margin+pos) * m.multiplier >> m.hashShift
		if m.isWide {
			distance, m.wide[hash] = pos-int(m.wide[hash]), uint32(pos)
		} else {
			distance, m.narrow[hash] = pos-int(m.narrow[hash]), uint16(pos)
		}
		return distance
	}
	reach := func(pos, distance, limit int) int {
		for pos < limit && at(pos) == at(pos-distance) {
			pos++
		}
		return pos
	}

	w := map[string]int{"amd64": 1, "arm64": 2}[runtime.GOARCH] // bits of a span for each byte

	p.literalCount -= pos - anchor
	for pos <= last {
		// Candidates are compared by their spans: bits for each byte of a match, and one for the next.
		var (
			start, stop, distance int
			best                  uint64
		)
		try := func(k, d int, wins func(span uint64) bool) {
			to := reach(pos+k, d, pos+32)
			if span := uint64(2)<<(w*(to-pos)) - 1<<(w*k); k == 0 || wins(span) {
				start, stop, distance, best = pos+k, to, d, span
			}
		}
		for k, lead := range []int{0, 0, 1, 2} {
			try(k, visit(pos+k), func(span uint64) bool { return span>>(w*lead) > best })
		}
		if m.isWide {
			try(2, int(p.repeats[1]), func(span uint64) bool { return span > best>>w })
		}
		latest := int(p.repeats[0])
		try(4, latest, func(span uint64) bool {
			for k := 1; k <= 2; k++ {
				if span < 1<<(w*9) && best>>(w*k)&1 != 0 && at(pos+k) != at(pos+k-latest) {
					return span > best
				}
			}
			return span >= 1<<(w*7) && span > best>>(w*(int(m.streak|9)-7))
		})
		if stop-max(start, pos+1) < minMatch {
			if pos += 4; pos-anchor > skipAfter {
				skip := int(at(pos))
				if pos-anchor <= leapAfter {
					skip %= 32
				}
				if pos+skip > last {
					break
				}
				pos += skip
			}
			continue
		}
		for from := pos; stop == from+32 && stop < last; {
			visit(stop - 8)
			from, stop = stop, reach(stop, distance, stop+32)
		}
		stop = min(stop, end)
		for earliest := max(start-8, anchor); start > earliest && at(start-1) == at(start-1-distance); {
			start--
		}
		p.addLiterals(src[margin+anchor : margin+start])
		if m.streak = (m.streak<<1 | 1) & 31; distance != latest {
			m.streak = 0
		}
		p.add(start-anchor, stop-start, uint32(distance))
		visit(stop - 2)
		pos, anchor = stop, stop
	}
	p.addLiterals(src[margin+anchor : margin+pos])
	return anchor, pos
}

func twinBatches() (batches [][]byte) {
	for _, size := range codectest.Sizes(blockSize, blockSize+scanReach) {
		batches = append(batches, codectest.Mixed(uint64(size), size), make([]byte, size), codectest.Alphabet(0, 2).Bytes(1, size))
	}
	for _, kind := range slices.Concat(codectest.Kinds(), codectest.TrickyKinds()) {
		batches = append(batches, kind.Bytes(1, 5000), kind.Bytes(1, 150_000))
	}
	// Numbers fill the tables of a large batch, which then grow.
	return append(batches, codectest.Alphabet('0', 10).Bytes(1, nearSize+1), codectest.Mixed(1, windowSize+100_000))
}

func TestScanAgreesWithItsTwin(t *testing.T) {
	needEncoderAssembly(t)
	memory, want := codectest.NewGuarded(t, 2*windowSize), new(matcher)
	for _, edge := range codectest.Edges {
		got := codectest.GuardedValue[matcher](t, edge)
		for _, batch := range twinBatches() {
			src := memory.Copy(edge, batch)
			got.parse.repeats, want.parse.repeats = zstd.InitialOffsets, zstd.InitialOffsets
			for start := 0; start < len(src); start += blockSize {
				if start%windowSize == 0 {
					got.reset(ForLevel(len(src)%4), len(src))
					want.reset(ForLevel(len(src)%4), len(src))
				}
				gotAt, wantAt := got.begin(src, start, min(start+blockSize, len(src))), want.begin(src, start, min(start+blockSize, len(src)))
				scan := scanNarrow
				if got.isWide {
					scan = scanWide
				}
				got.scanWith(&gotAt, scan)
				want.scanWith(&wantAt, scanTwin)
				entries := 1 << (64 - got.hashShift)
				sameTable := got.isWide && slices.Equal(got.wide[:entries], want.wide[:entries]) || !got.isWide && slices.Equal(got.narrow[:entries], want.narrow[:entries])
				if got.streak != want.streak || gotAt.pos != wantAt.pos || gotAt.anchor != wantAt.anchor || !sameTable || !sameParse(&got.parse, &want.parse) {
					t.Fatalf("%d bytes, block at %d: the twins differ", len(src), start)
				}
			}
		}
	}
}

func sameParse(a, b *parse) bool {
	return a.repeats == b.repeats && slices.Equal(a.Sequences(), b.Sequences()) && bytes.Equal(a.Literals(), b.Literals())
}

// withoutAssembly runs f as on other CPUs.
func withoutAssembly(f func()) {
	encodeInAssembly = false
	defer func() { encodeInAssembly = true }()
	f()
}

func TestChainsAgreeWithTheirTwin(t *testing.T) {
	needEncoderAssembly(t)
	memory, want, wantParse := codectest.NewGuarded(t, 2*windowSize), new(chains), new(parse)
	for _, edge := range codectest.Edges {
		got, gotParse := codectest.GuardedValue[chains](t, edge), codectest.GuardedValue[parse](t, edge)
		for i, batch := range twinBatches() {
			src, level := memory.Copy(edge, batch), ForLevel(4+(i+len(batch))%10)
			gotParse.repeats, wantParse.repeats = zstd.InitialOffsets, zstd.InitialOffsets
			for start := 0; start < len(src); start += blockSize {
				if start%windowSize == 0 {
					got.reset(level, len(src))
					want.reset(level, len(src))
				}
				end := min(start+blockSize, len(src))
				got.findMatches(gotParse, src, start, end)
				withoutAssembly(func() { want.findMatches(wantParse, src, start, end) })
				if heads := 1 << (64 - got.longShift); !sameParse(gotParse, wantParse) ||
					!slices.Equal(got.links[start&got.linkMask:][:end-start], want.links[start&want.linkMask:][:end-start]) ||
					!slices.Equal(got.short[:1<<got.shortBits()], want.short[:1<<want.shortBits()]) || !slices.Equal(got.long[:heads], want.long[:heads]) {
					t.Fatalf("%d bytes, block at %d, %+v: the twins differ", len(src), start, level)
				}
			}
		}
	}
}
