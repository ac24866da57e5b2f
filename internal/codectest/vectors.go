package codectest

import (
	"bytes"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strings"
)

//go:embed testdata/wire-vectors.tsv
var vectorTable string

// A Vector is a constructed batch that shows one oddity of a codec's format.
type Vector struct {
	Name    string
	Outcome string // "ok", "corrupt" or "either"
	Batch   []byte
	Payload []byte // what Batch decodes to, if it does
}

// Vectors returns the vectors of the codec t.
func Vectors(t fmt.Stringer) []Vector {
	var vectors []Vector
	var payload []byte
	for line := range strings.Lines(vectorTable) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Fields(line)
		data, err := hex.DecodeString(fields[2])
		switch {
		case err != nil:
			panic(err) // the table is compiled in
		case fields[0] == "payload":
			payload = data
		case strings.HasPrefix(fields[0], t.String()+"/"):
			vectors = append(vectors, Vector{fields[0], fields[1], data, payload})
		}
	}
	return vectors
}

// Check reports whether a decoder's result is one that v allows. Any error
// counts as a refusal.
func (v Vector) Check(got []byte, err error) error {
	switch {
	case err != nil && v.Outcome == "ok":
		return fmt.Errorf("%s: refused a valid batch: %w", v.Name, err)
	case err == nil && v.Outcome == "corrupt":
		return fmt.Errorf("%s: accepted a corrupt batch", v.Name)
	case err == nil && !bytes.Equal(got, v.Payload):
		return fmt.Errorf("%s: decoded %x, want %x", v.Name, got, v.Payload)
	}
	return nil
}
