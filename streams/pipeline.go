package streams

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/internal/partition"
)

// A Context tells a processor which record it is working for, and gives it its
// task's stores. It is valid only during the call, and in its goroutine.
type Context struct {
	run    context.Context
	task   TaskID
	stores []*storePart

	in  *kgo.Record
	out []*kgo.Record
	// err is the first failure for this record.
	err error
	// storeErr is a failure that is not the record's fault, even if the processor ignores it.
	storeErr error
	records  recordArena
}

// Context returns a context that ends when the application stops. A record that
// fails after that is not subject to the error policy, and is read again later.
func (c *Context) Context() context.Context { return c.run }

// Task returns the id of the task.
func (c *Context) Task() TaskID { return c.task }

// Position returns where the task read the record that led to this call.
func (c *Context) Position() (topic string, partition int32, offset int64) {
	return c.in.Topic, c.in.Partition, c.in.Offset
}

// ok notes err, and reports whether work on the record may go on.
func (c *Context) ok(err error) bool {
	if err != nil && c.err == nil {
		c.err = err
	}
	return c.err == nil
}

func (c *Context) send(topic string, key, value []byte, timestamp time.Time, headers []kgo.RecordHeader) {
	r := c.records.new(key, value)
	r.Topic, r.Partition, r.Timestamp, r.Headers = topic, partition.Any, timestamp, headers
	c.out = append(c.out, r)
}

// sentRecords holds zeroed records that a broker has accepted. Allocating each
// anew would be most of the garbage collector's work.
var sentRecords = sync.Pool{New: func() any { return new(kgo.Record) }}

// A recordArena makes records whose bytes are allocated in blocks.
type recordArena struct{ bytes []byte }

// new copies key and value, since a processor may reuse their memory.
func (a *recordArena) new(key, value []byte) *kgo.Record {
	r := sentRecords.Get().(*kgo.Record)
	r.Key, r.Value = a.clone(key), a.clone(value)
	return r
}

func (a *recordArena) clone(b []byte) []byte {
	const block = 8 << 10
	if len(b) == 0 || len(b) > block/8 {
		return slices.Clone(b)
	}
	if len(b) > len(a.bytes) {
		a.bytes = make([]byte, block)
	}
	n := copy(a.bytes, b)
	b, a.bytes = a.bytes[:n:n], a.bytes[n:]
	return b
}

// A pipeline is one task's operations.
type pipeline struct {
	Context
	settings *settings
	inputs   []func(*kgo.Record) // as in the sub-topology
}

func newPipeline(b *builder, sub *subtopology, id TaskID, stores []*storePart) *pipeline {
	p := &pipeline{Context: Context{run: context.Background(), task: id, stores: stores}, settings: b.settings}
	b.ctx = &p.Context
	for _, in := range sub.inputs {
		p.inputs = append(p.inputs, in.build(b))
	}
	return p
}

// process runs one record, counts it in stats, and returns the records to send,
// which are valid until the next call. A record has all of its effects or none.
func (p *pipeline) process(input int, r *kgo.Record, stats *Stats) ([]*kgo.Record, error) {
	p.in, p.out, p.err, p.storeErr = r, p.out[:0], nil, nil
	for _, s := range p.stores {
		s.Mark()
	}
	p.call(input, r)
	if p.err == nil && p.storeErr == nil {
		stats.Processed++
		return p.out, nil
	}

	p.out = p.out[:0]
	for _, s := range p.stores {
		s.Undo()
	}
	if p.storeErr != nil {
		return nil, p.storeErr
	}
	if err := p.run.Err(); err != nil {
		return nil, err
	}
	err := &RecordError{r.Topic, r.Partition, r.Offset, p.err}
	switch p.settings.errorPolicy {
	case skipOnError:
		stats.Skipped++
	case deadLetterOnError:
		stats.DeadLettered++
		p.send(p.settings.deadLetterTopic, r.Key, r.Value, r.Timestamp, deadLetterHeaders(r, p.err))
	default:
		return nil, err
	}
	// A flood of bad records must not become a flood of log lines.
	p.settings.badRecordLog.do(func() { p.settings.logger.Warn("streams: setting a bad record aside", "error", err) })
	return p.out, nil
}

func (p *pipeline) call(input int, r *kgo.Record) {
	defer func() {
		if v := recover(); v != nil {
			p.ok(fmt.Errorf("panic: %v\n%s", v, debug.Stack()))
		}
	}()
	p.inputs[input](r)
}

// deadLetterHeaders adds the headers of Java's dead-letter records (KIP-1034).
func deadLetterHeaders(r *kgo.Record, cause error) []kgo.RecordHeader {
	const maxMessage = 2 << 10
	message := cause.Error()
	message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	return append(slices.Clip(r.Headers),
		kgo.RecordHeader{Key: "__streams.errors.message", Value: []byte(message)},
		kgo.RecordHeader{Key: "__streams.errors.topic", Value: []byte(r.Topic)},
		kgo.RecordHeader{Key: "__streams.errors.partition", Value: strconv.AppendInt(nil, int64(r.Partition), 10)},
		kgo.RecordHeader{Key: "__streams.errors.offset", Value: strconv.AppendInt(nil, r.Offset, 10)},
	)
}
