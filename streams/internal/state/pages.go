package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
)

// bbolt trusts the sizes and page numbers in its file: one wrong bit can make it
// allocate without end, or hand out a page that is in use. Its own Tx.Check trusts
// them too, in a goroutine where a fault cannot be caught. So the pages are
// checked here, with plain reads, before bbolt sees them.
//
// The layout is version 2 of bbolt's, in the host's byte order.
const (
	boltMagic = 0xED0CDAED

	pageHeaderSize   = 16 // id 8, flags 2, count 2, overflow 4
	elementSize      = 16 // in a branch: position 4, key size 4, child 8; in a leaf: flags, position, key size, value size, 4 each
	bucketHeaderSize = 16 // root page 8, sequence 8
	metaSize         = 64

	branchPage    = 0x01
	leafPage      = 0x02
	freelistPage  = 0x10
	bucketElement = 0x01
)

var native = binary.NativeEndian

// A boltMeta is one of the two roots of a file. The valid one with the higher
// transaction id is in force.
type boltMeta struct {
	Magic, Version, PageSize, Flags uint32
	Root, Sequence, Freelist        uint64
	Pages, TxID, Checksum           uint64
}

// A pageChecker visits each page of a file at most once.
type pageChecker struct {
	file     *os.File
	pageSize uint64
	claimed  []bool
	pending  []uint64 // the tree's pages that are yet to be read
	buf      []byte
}

func damagef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// checkPages returns [ErrDamaged] unless every page lies in the file and has one
// use, and every entry lies in its page. A missing or empty file passes.
func checkPages(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	meta, err := currentMeta(file)
	if err != nil {
		return err
	}
	if meta.Pages > uint64(info.Size())/uint64(meta.PageSize) {
		return damagef("it has been cut short")
	}
	c := &pageChecker{file: file, pageSize: uint64(meta.PageSize), claimed: make([]bool, meta.Pages), pending: []uint64{meta.Root}}
	err = errors.Join(c.claim(0, 2), c.checkFreelist(meta.Freelist))
	for err == nil && len(c.pending) > 0 {
		last := len(c.pending) - 1
		id := c.pending[last]
		c.pending = c.pending[:last]
		var page []byte
		if page, err = c.read(id); err == nil && !c.checkNode(page, false) {
			err = damagef("page %d has an entry that does not fit", id)
		}
	}
	return err
}

// currentMeta tries each page size for the place of the second page.
func currentMeta(file *os.File) (best boltMeta, err error) {
	for at := uint32(0); at <= 16<<20; at = max(2*at, 1024) {
		var raw [metaSize]byte
		if _, err := file.ReadAt(raw[:], int64(at)+pageHeaderSize); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return best, err
		}
		var m boltMeta
		_, _ = binary.Decode(raw[:], native, &m) // cannot fail: raw has the size of m
		sum := fnv.New64a()
		_, _ = sum.Write(raw[:metaSize-8])
		valid := m.Magic == boltMagic && m.Checksum == sum.Sum64() && m.PageSize >= 1024 && (at == 0 || at == m.PageSize)
		if valid && (best.Magic == 0 || m.TxID > best.TxID) {
			best = m
		}
		if best.Magic != 0 && at >= best.PageSize {
			break
		}
	}
	if best.Magic == 0 {
		return best, damagef("it has no valid meta page")
	}
	return best, nil
}

func (c *pageChecker) claim(first, n uint64) error {
	if total := uint64(len(c.claimed)); first >= total || n > total-first {
		return damagef("page %d runs past the end of the file", first)
	}
	for id := first; id < first+n; id++ {
		if c.claimed[id] {
			return damagef("page %d is used twice", id)
		}
		c.claimed[id] = true
	}
	return nil
}

// read claims a page with its overflow pages, and returns them until the next call.
func (c *pageChecker) read(id uint64) ([]byte, error) {
	c.buf = c.buf[:0]
	if err := c.readMore(id, 1); err != nil {
		return nil, err
	}
	if native.Uint64(c.buf) != id {
		return nil, damagef("page %d has another's number", id)
	}
	if overflow := native.Uint32(c.buf[12:]); overflow > 0 {
		if err := c.readMore(id+1, uint64(overflow)); err != nil {
			return nil, err
		}
	}
	return c.buf, nil
}

func (c *pageChecker) readMore(first, n uint64) error {
	if err := c.claim(first, n); err != nil {
		return err
	}
	// A page holds a few records at most, and the list of free pages 8 bytes for each.
	if n*c.pageSize > 1<<30 {
		return damagef("page %d is too long", first)
	}
	had := len(c.buf)
	c.buf = append(c.buf, make([]byte, n*c.pageSize)...)
	_, err := c.file.ReadAt(c.buf[had:], int64(first*c.pageSize))
	return err
}

func (c *pageChecker) checkFreelist(id uint64) error {
	page, err := c.read(id)
	if err != nil {
		return err
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeaderSize:]
	if count == 0xFFFF { // the real count comes first
		count, ids = native.Uint64(ids), ids[8:]
	}
	if native.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return damagef("page %d is not a list of free pages", id)
	}
	for i := range count {
		if err := c.claim(native.Uint64(ids[8*i:]), 1); err != nil {
			return err
		}
	}
	return nil
}

// checkNode reports whether a branch or a leaf is sound, and queues its children.
// An inline one is a small bucket that is stored in its parent's value.
func (c *pageChecker) checkNode(page []byte, inline bool) bool {
	if len(page) < pageHeaderSize {
		return false
	}
	flags, count := native.Uint16(page[8:]), int(native.Uint16(page[10:]))
	isBranch := flags == branchPage && count > 0 && !inline
	if !isBranch && flags != leafPage || pageHeaderSize+count*elementSize > len(page) {
		return false
	}
	for i := range count {
		e := page[pageHeaderSize+i*elementSize:] // positions count from here
		field := func(n int) uint64 { return uint64(native.Uint32(e[4*n:])) }
		if isBranch {
			if field(0)+field(1) > uint64(len(e)) {
				return false
			}
			c.pending = append(c.pending, native.Uint64(e[8:]))
			continue
		}
		start := field(1) + field(2)
		end := start + field(3)
		if end > uint64(len(e)) || field(0)&bucketElement != 0 && (inline || !c.checkBucket(e[start:end])) {
			return false
		}
	}
	return true
}

func (c *pageChecker) checkBucket(value []byte) bool {
	if len(value) < bucketHeaderSize {
		return false
	}
	if root := native.Uint64(value); root != 0 {
		c.pending = append(c.pending, root)
		return true
	}
	return c.checkNode(value[bucketHeaderSize:], true)
}
