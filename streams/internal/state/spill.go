package state

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
)

// A long restore sorts on disk first. Keys come from the changelog in no order,
// and writing them to a B+tree batch by batch would rewrite most of it each time.

// A run is a sorted part of the spill file. Each entry is the key's length, the
// value's length plus one (zero deletes), the key and the value.
type run struct{ start, end int64 }

type entry struct {
	key   string
	value []byte
}

func (d *disk) spillPath() string { return d.path + ".spill" }

func (d *disk) spill(recent map[string][]byte) (err error) {
	if d.spillFile == nil {
		if d.spillFile, err = os.OpenFile(d.spillPath(), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
	}
	var r run
	if len(d.runs) > 0 {
		r.start = d.runs[len(d.runs)-1].end
	}
	r.end = r.start
	w := bufio.NewWriterSize(io.NewOffsetWriter(d.spillFile, r.start), 64<<10)
	var buf []byte
	for _, key := range slices.Sorted(maps.Keys(recent)) {
		value, size := recent[key], uint64(0)
		if value != nil {
			size = uint64(len(value)) + 1
		}
		buf = binary.AppendUvarint(binary.AppendUvarint(buf[:0], uint64(len(key))), size)
		buf = append(append(buf, key...), value...)
		_, _ = w.Write(buf) // Flush reports the error
		r.end += int64(len(buf))
	}
	if err := w.Flush(); err != nil {
		return err
	}
	d.runs = append(d.runs, r)
	return nil
}

func (d *disk) dropRuns() {
	if d.spillFile != nil {
		// A file left behind is removed by the next open.
		_ = d.spillFile.Close()
		_ = os.Remove(d.spillPath())
	}
	d.spillFile, d.runs = nil, nil
}

// A cursor walks sorted entries.
type cursor struct {
	head entry
	rank int                   // later data has a higher one
	read func() (entry, error) // io.EOF at the end
}

func (d *disk) readRun(r run) func() (entry, error) {
	in := bufio.NewReader(io.NewSectionReader(d.spillFile, r.start, r.end-r.start))
	limit := uint64(r.end - r.start)
	return func() (entry, error) {
		keySize, err := binary.ReadUvarint(in)
		if err != nil {
			return entry{}, err
		}
		size, err := binary.ReadUvarint(in)
		if err != nil || keySize > limit || size > limit {
			return entry{}, fmt.Errorf("%w: bad entry in %s", ErrDamaged, d.spillPath())
		}
		buf := make([]byte, keySize+max(size, 1)-1)
		if _, err := io.ReadFull(in, buf); err != nil {
			return entry{}, fmt.Errorf("%w: short entry in %s", ErrDamaged, d.spillPath())
		}
		e := entry{key: string(buf[:keySize])}
		if size > 0 {
			e.value = buf[keySize:]
		}
		return e, nil
	}
}

func readMap(m map[string][]byte) func() (entry, error) {
	keys := slices.Sorted(maps.Keys(m))
	return func() (entry, error) {
		if len(keys) == 0 {
			return entry{}, io.EOF
		}
		key := keys[0]
		keys = keys[1:]
		return entry{key, m[key]}, nil
	}
}

// A merger is a heap of cursors that yields the latest value of each key, in order.
type merger []*cursor

func (d *disk) merge(recent map[string][]byte) (*merger, error) {
	var readers []func() (entry, error)
	for _, r := range d.runs {
		readers = append(readers, d.readRun(r))
	}
	m := new(merger)
	for rank, read := range append(readers, readMap(recent)) {
		switch head, err := read(); {
		case err == nil:
			heap.Push(m, &cursor{head, rank, read})
		case !errors.Is(err, io.EOF):
			return nil, err
		}
	}
	return m, nil
}

func (m *merger) next() (e entry, ok bool, err error) {
	if len(*m) == 0 {
		return entry{}, false, nil
	}
	e = (*m)[0].head
	for len(*m) > 0 && (*m)[0].head.key == e.key {
		c := (*m)[0]
		switch c.head, err = c.read(); {
		case err == nil:
			heap.Fix(m, 0)
		case errors.Is(err, io.EOF):
			heap.Pop(m)
		default:
			return entry{}, false, err
		}
	}
	return e, true, nil
}

func (m *merger) Len() int      { return len(*m) }
func (m *merger) Swap(i, j int) { (*m)[i], (*m)[j] = (*m)[j], (*m)[i] }
func (m *merger) Push(c any)    { *m = append(*m, c.(*cursor)) }

func (m *merger) Less(i, j int) bool {
	a, b := (*m)[i], (*m)[j]
	return cmp.Or(cmp.Compare(a.head.key, b.head.key), cmp.Compare(b.rank, a.rank)) < 0
}

func (m *merger) Pop() any {
	c := (*m)[len(*m)-1]
	*m = (*m)[:len(*m)-1]
	return c
}
