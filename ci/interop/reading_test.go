package interop

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/internal/bench/workload"
	"github.com/kpress-go/kpress/internal/codectest"
)

var update = flag.Bool("update", false, "record codec/testdata/java afresh")

// What Java's codec makes of a frame.
const (
	whole   = "whole"
	short   = "short" // part of the content, and no error
	refused = "refused"
)

// javaVerdicts lists the wire vectors that Java does not read whole.
var javaVerdicts = map[string]string{
	"gzip/bad-hcrc":          refused,
	"gzip/bad-crc":           refused,
	"gzip/no-trailer":        refused,
	"gzip/zlib-wrapper":      refused,
	"snappy/chunk-len-0":     refused,
	"snappy/length-then-EOF": refused,
	"snappy/s2-repeat":       refused,
	"lz4/linked-flag":        refused,
	"lz4/block-sum-wrong":    refused,
	"lz4/dict-id":            refused,
	"lz4/reserved-bit":       refused,
	"lz4/magic0-HC-in-v2":    refused,
	"lz4/two-frames":         short,
	"lz4/skippable-first":    refused,
	"lz4/no-endmark":         refused,
	"lz4/empty-stored-block": short,
	"zstd/window-2^28":       refused,
	"zstd/window-2^30":       refused,
	"zstd/trailing-junk":     refused,
	"zstd/bad-checksum":      refused,
	"zstd/size-wrong":        refused,
	"zstd/truncated":         refused,
}

// A read of this vector returns no bytes, which Java's record parser takes for the end.
const refusedByBrokerOnly = "lz4/empty-compressed-block"

// Java skips these two checks, so the broker stores batches that kpress refuses.
var uncheckedByJava = []string{"lz4/size-wrong", "lz4/content-sum-wrong"}

func verdict(got []byte, err error, content []byte) string {
	switch {
	case err != nil:
		return refused
	case bytes.Equal(got, content):
		return whole
	case bytes.HasPrefix(content, got):
		return short
	}
	return fmt.Sprintf("other bytes: %x", got)
}

// decoders returns a Codec for each provider that decompresses typ.
func decoders(t *testing.T, typ codec.Type) map[string]*codec.Codec {
	t.Helper()
	all := make(map[string]*codec.Codec)
	for _, provider := range providers(t, typ, codec.Decompression) {
		all[provider] = newSet(t, typ, provider, unset).Producer()
	}
	return all
}

// Whatever the broker stores, kpress reads, unless a checksum or size is wrong.
func TestWireVectors(t *testing.T) {
	java, log := startJudge(t), newLog(t)
	for _, typ := range types {
		ours := decoders(t, typ)
		for _, v := range codectest.Vectors(typ) {
			want, listed := javaVerdicts[v.Name]
			if !listed {
				want = whole
			}
			content, err := java.decompress(t, typ, v.Batch)
			if got := verdict(content, err, v.Payload); got != want {
				t.Errorf("%s: Java's verdict is %q (error %v), want %q", v.Name, got, err, want)
			}
			refusal := log.offer(t, typ, v.Batch, 2)
			if (refusal == nil) != (want == whole && v.Name != refusedByBrokerOnly) {
				t.Errorf("%s: Java's verdict is %q, but the broker's answer is %v", v.Name, want, refusal)
			}
			mustRead := refusal == nil && !slices.Contains(uncheckedByJava, v.Name)
			for provider, c := range ours {
				content, err := c.Decompress(nil, v.Batch)
				if err := v.Check(content, err); err != nil {
					t.Errorf("%s: %v", provider, err)
				} else if mustRead && !bytes.Equal(content, v.Payload) {
					t.Errorf("%s: the broker stores it, but %s refuses it", v.Name, provider)
				}
			}
		}
	}
}

// mutations returns frame with each bit flipped, cut at each byte, and followed by filler.
func mutations(frame []byte) map[string][]byte {
	all := make(map[string][]byte)
	for i := range frame {
		for bit := range 8 {
			flipped := bytes.Clone(frame)
			flipped[i] ^= 1 << bit
			all[fmt.Sprintf("byte %d of %d, bit %d flipped", i, len(frame), bit)] = flipped
		}
		all[fmt.Sprintf("cut to %d of %d bytes", i+1, len(frame))] = frame[:i+1]
	}
	for n := 1; n <= 32; n++ {
		for _, b := range []byte{0x00, 0xff} {
			all[fmt.Sprintf("followed by %d of %#x", n, b)] = slices.Concat(frame, bytes.Repeat([]byte{b}, n))
		}
	}
	return all
}

// oneBatch returns a small batch and the number of its records.
func oneBatch() ([]byte, int32) {
	events := workload.Events(1, 900)
	return events.Batches(maxBatchBytes)[0], int32(len(events.Records))
}

// Where Java gets the records out of a damaged frame, so must kpress. Where it
// gets something else, kpress must get the same or an error. The frames have no
// checksum or size that Java skips.
func TestDamagedFrames(t *testing.T) {
	java := startJudge(t)
	content, _ := oneBatch()
	for _, typ := range types {
		ours := decoders(t, typ)
		frames := map[string][]byte{
			"Java":   java.compress(t, typ, unset, content)[0],
			"kpress": mustCompress(t, ours["go"], content),
		}
		for writer, frame := range frames {
			t.Run(typ.String()+"/"+writer, func(t *testing.T) {
				for change, damaged := range mutations(frame) {
					want, err := java.decompress(t, typ, damaged)
					if err != nil || len(want) != len(content) {
						continue // the broker refuses it
					}
					mustRead := bytes.Equal(want, content) && !hasOddEnding(typ, damaged)
					for provider, c := range ours {
						got, err := c.Decompress(nil, damaged)
						if !bytes.Equal(got, want) && (err == nil || mustRead) {
							t.Errorf("%s: Java reads %d bytes, but %s %d others, error %v", change, len(want), provider, len(got), err)
						}
					}
				}
			})
		}
	}
}

// hasOddEnding finds the two endings that no encoder writes, that Java's C
// libraries overlook, and that docs/compatibility.md says kpress may refuse.
func hasOddEnding(typ codec.Type, frame []byte) bool {
	if typ == codec.Zstd { // a compressed block of no bytes
		return bytes.HasSuffix(frame, []byte{0x05, 0, 0})
	}
	const endMark = 4
	for literals := 5; typ == codec.LZ4 && literals < 15; literals++ { // a match length with no match
		if token := frame[len(frame)-endMark-literals-1]; int(token>>4) == literals && token&0xf != 0 {
			return true
		}
	}
	return false
}

// After a whole frame, Java overlooks some frames that are cut short. kpress
// cannot tell that from a batch that has lost records, and refuses it.
func TestSecondFrameCutShort(t *testing.T) {
	java, log := startJudge(t), newLog(t)
	content, count := oneBatch()
	for _, typ := range []codec.Type{codec.Gzip, codec.LZ4, codec.Zstd} {
		frame := java.compress(t, typ, unset, content)[0]
		damaged := slices.Concat(frame, frame[:12])
		if err := log.offer(t, typ, damaged, count); err != nil {
			t.Errorf("%v: the broker refuses it (%v), unlike what docs/compatibility.md says", typ, err)
		}
		for provider, c := range decoders(t, typ) {
			if _, err := c.Decompress(nil, damaged); !errors.Is(err, codec.ErrCorrupt) {
				t.Errorf("%v, %s: got error %v, want ErrCorrupt", typ, provider, err)
			}
		}
	}
}

// TestRecordedFrames checks that Java reads the frames in codec/testdata/java as
// codec's tests expect kpress to. With -update, Java first writes them.
func TestRecordedFrames(t *testing.T) {
	java, dir := startJudge(t), filepath.Join(harness.Root(), "codec", "testdata", "java")
	recorded := func(name string, fresh func() []byte) []byte {
		path := filepath.Join(dir, name)
		if *update {
			if err := os.WriteFile(path, fresh(), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	records := recorded("records.bin", func() []byte {
		batch, _ := oneBatch()
		return batch
	})
	check := func(typ codec.Type, l level, magic, copies int) {
		java, content := judge{java.jvm, magic}, bytes.Repeat(records, copies)
		name := fmt.Sprintf("%v_%v_magic%d_x%d.bin", typ, l, magic, copies)
		frame := recorded(name, func() []byte { return java.compress(t, typ, l, content)[0] })
		if got, err := java.decompress(t, typ, frame); err != nil || !bytes.Equal(got, content) {
			t.Errorf("%s: Java read %d of %d bytes, error %v", name, len(got), len(content), err)
		}
	}
	for _, typ := range types {
		for _, l := range append(kafkaLevels(typ), unset) {
			check(typ, l, currentMagic, 1)
		}
		check(typ, unset, currentMagic, 0)
		check(typ, unset, currentMagic, 160) // more than one block or chunk of any codec
	}
	check(codec.LZ4, unset, 0, 1) // with the mistaken header checksum of that format
}
