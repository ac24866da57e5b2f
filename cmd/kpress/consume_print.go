package main

import (
	"bufio"
	"encoding/json"
	"io"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A recordPrinter writes records in the form that the flags ask for. Errors
// wait for flush.
type recordPrinter struct {
	out      *bufio.Writer
	flags    *consumeFlags
	terminal bool
	json     *json.Encoder
	err      error
}

func newRecordPrinter(w io.Writer, flags *consumeFlags) *recordPrinter {
	p := &recordPrinter{out: bufio.NewWriterSize(w, 64<<10), flags: flags, terminal: terminalWidth(w) > 0}
	p.json = json.NewEncoder(p.out)
	p.json.SetEscapeHTML(false)
	return p
}

func (p *recordPrinter) print(r *kgo.Record) {
	if p.flags.json {
		if err := p.json.Encode(newJSONRecord(r)); err != nil {
			p.err = err
		}
		return
	}
	if p.flags.keySeparator != "" {
		p.field(r.Key)
		_, _ = p.out.WriteString(p.flags.keySeparator)
	}
	p.field(r.Value)
	_ = p.out.WriteByte('\n')
}

func (p *recordPrinter) field(data []byte) {
	switch {
	case data == nil:
		_, _ = p.out.WriteString(p.flags.nullMarker)
	case p.terminal:
		_, _ = p.out.WriteString(printable(string(data)))
	default:
		_, _ = p.out.Write(data)
	}
}

func (p *recordPrinter) flush() error {
	if err := p.out.Flush(); err != nil {
		return err
	}
	return p.err
}

type jsonRecord struct {
	Topic     string       `json:"topic"`
	Partition int32        `json:"partition"`
	Offset    int64        `json:"offset"`
	Timestamp string       `json:"timestamp"`
	Key       any          `json:"key"`
	Value     any          `json:"value"`
	Headers   []jsonHeader `json:"headers,omitempty"`
}

type jsonHeader struct {
	Key   string `json:"key"`
	Value any    `json:"value"`
}

func newJSONRecord(r *kgo.Record) jsonRecord {
	out := jsonRecord{
		Topic: r.Topic, Partition: r.Partition, Offset: r.Offset,
		Timestamp: r.Timestamp.UTC().Format(time.RFC3339Nano),
		Key:       jsonBytes(r.Key), Value: jsonBytes(r.Value),
	}
	for _, h := range r.Headers {
		out.Headers = append(out.Headers, jsonHeader{h.Key, jsonBytes(h.Value)})
	}
	return out
}

// jsonBytes returns null, a string, or {"base64": ...} for bytes that are not UTF-8.
func jsonBytes(data []byte) any {
	switch {
	case data == nil:
		return nil
	case utf8.Valid(data):
		return string(data)
	default:
		return map[string][]byte{"base64": data}
	}
}
