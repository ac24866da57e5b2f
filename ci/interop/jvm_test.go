package interop

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strconv"
	"testing"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

// A message is a request to a Java program or its reply: see testdata/Wire.java.
type message [][]byte

func (m *message) add(fields ...[]byte) { *m = append(*m, fields...) }

func (m *message) addText(fields ...string) {
	for _, field := range fields {
		m.add([]byte(field))
	}
}

func (m *message) take() []byte {
	field := (*m)[0]
	*m = (*m)[1:]
	return field
}

// A jvm is a running Java program that answers one message at a time.
type jvm struct {
	in  *bufio.Writer
	out *bufio.Reader
}

func startJVM(tb testing.TB, class string, args ...string) *jvm {
	tb.Helper()
	cmd := harness.CompileJava(tb, "testdata/"+class+".java", "testdata/Wire.java").Command(tb, args...)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	return &jvm{bufio.NewWriter(in), bufio.NewReader(out)}
}

// call returns the reply to request, or the exception that Java threw. Losing
// the JVM is never an answer, so it ends the test.
func (j *jvm) call(tb testing.TB, request message) (message, error) {
	tb.Helper()
	if err := j.write(request); err != nil {
		tb.Fatalf("writing to Java: %v", err)
	}
	reply, err := j.read()
	if err != nil {
		tb.Fatalf("reading from Java: %v", err)
	}
	if thrown := reply.take(); len(thrown) > 0 {
		return nil, errors.New(string(thrown))
	}
	return reply, nil
}

func (j *jvm) mustCall(tb testing.TB, request message) message {
	tb.Helper()
	reply, err := j.call(tb, request)
	if err != nil {
		tb.Fatalf("Java's %s: %v", request[0], err)
	}
	return reply
}

func (j *jvm) write(m message) error {
	wire := binary.BigEndian.AppendUint32(nil, uint32(len(m)))
	for _, field := range m {
		length := int32(len(field))
		if field == nil {
			length = -1
		}
		wire = append(binary.BigEndian.AppendUint32(wire, uint32(length)), field...)
	}
	_, err := j.in.Write(wire)
	return errors.Join(err, j.in.Flush())
}

func (j *jvm) read() (message, error) {
	var count, length int32
	if err := binary.Read(j.out, binary.BigEndian, &count); err != nil {
		return nil, err
	}
	var m message
	for range count {
		if err := binary.Read(j.out, binary.BigEndian, &length); err != nil {
			return nil, err
		}
		var field []byte
		if length >= 0 {
			field = make([]byte, length)
		}
		if _, err := io.ReadFull(j.out, field); err != nil {
			return nil, err
		}
		m.add(field)
	}
	return m, nil
}

// A level is a compression level in some client's numbers, or unset.
type level int

const unset level = -1 << 31

func (l level) String() string {
	if l == unset {
		return "default"
	}
	return "level" + l.setting()
}

// setting returns l as the text of a setting, which is empty if l is unset.
func (l level) setting() string {
	if l == unset {
		return ""
	}
	return strconv.Itoa(int(l))
}
