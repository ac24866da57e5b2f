package interop

import (
	"strconv"
	"testing"

	"github.com/kpress-go/kpress/codec"
)

// A judge is Kafka's own Java codecs: see testdata/Judge.java.
type judge struct {
	*jvm
	magic int
}

func startJudge(tb testing.TB) judge {
	tb.Helper()
	return judge{startJVM(tb, "Judge"), currentMagic}
}

// currentMagic numbers the message format of today's batches.
const currentMagic = 2

// compress returns the frames that Java writes for batches.
func (j judge) compress(tb testing.TB, typ codec.Type, l level, batches ...[]byte) [][]byte {
	tb.Helper()
	var request message
	request.addText("compress", typ.String(), strconv.Itoa(j.magic), l.setting())
	request.add(batches...)
	return j.mustCall(tb, request)
}

func (j judge) decompress(tb testing.TB, typ codec.Type, frame []byte) ([]byte, error) {
	tb.Helper()
	var request message
	request.addText("decompress", typ.String(), strconv.Itoa(j.magic))
	request.add(frame)
	reply, err := j.call(tb, request)
	if err != nil {
		return nil, err
	}
	return reply.take(), nil
}

func mustCompress(tb testing.TB, c *codec.Codec, batch []byte) []byte {
	tb.Helper()
	frame, err := c.Compress(nil, batch)
	if err != nil {
		tb.Fatal(err)
	}
	return frame
}
