package acceltest

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/kpress-go/kpress/accel"
)

// readNarrowly decodes packed into room without any of kpress's framing code,
// and refuses every form that some Kafka client cannot read.
func readNarrowly(t accel.Type, room, packed []byte) ([]byte, error) {
	switch t {
	case accel.Gzip:
		return readOneMember(room, packed)
	case accel.Snappy:
		// Unlike s2, this decoder knows no extensions of the format.
		return snappy.Decode(room[:cap(room)], packed)
	case accel.LZ4:
		return readLZ4AsJava(room, packed)
	default:
		return readZstd(room, packed)
	}
}

func readAll(room []byte, r io.Reader) ([]byte, error) {
	out := bytes.NewBuffer(room)
	_, err := out.ReadFrom(r)
	return out.Bytes(), err
}

func readOneMember(room, packed []byte) ([]byte, error) {
	in := bytes.NewReader(packed)
	r, err := gzip.NewReader(in)
	if err != nil {
		return nil, err
	}
	r.Multistream(false)
	out, err := readAll(room, r)
	switch {
	case err != nil:
		return nil, err
	case packed[3] != 0:
		return nil, errors.New("the header has optional fields")
	case in.Len() > 0:
		return nil, errors.New("librdkafka drops what follows the first member")
	}
	return out, nil
}

func readLZ4AsJava(room, packed []byte) ([]byte, error) {
	const independent, blockSums, contentSize, contentSum = 0x20, 0x10, 0x08, 0x04
	if len(packed) < 11 || string(packed[:4]) != "\x04\x22\x4d\x18" || packed[4]&independent == 0 {
		return nil, errors.New("the Java client needs a frame of independent blocks")
	}
	extra := func(flag byte, n int64) int64 {
		if packed[4]&flag == 0 {
			return 0
		}
		return n
	}
	for at := 7 + extra(contentSize, 8); at+4 <= int64(len(packed)); {
		size := int64(binary.LittleEndian.Uint32(packed[at:]) &^ (1 << 31))
		if size == 0 {
			if at+4+extra(contentSum, 4) == int64(len(packed)) {
				return readAll(room, lz4.NewReader(bytes.NewReader(packed)))
			}
			break
		}
		at += 4 + size + extra(blockSums, 4)
	}
	return nil, errors.New("the first empty block, where Java stops, is not at the end")
}

func readZstd(room, packed []byte) ([]byte, error) {
	var h zstd.Header
	if err := h.Decode(packed); err != nil {
		return nil, err
	}
	window := h.WindowSize
	if h.SingleSegment {
		window = h.FrameContentSize
	}
	if h.Skippable || h.DictionaryID != 0 || window > 8<<20 {
		return nil, fmt.Errorf("want a plain frame with a window of at most 8 MiB, got %+v", h)
	}
	d, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer d.Close()
	out, err := d.DecodeAll(packed, room)
	if err == nil && (!h.HasFCS || h.FrameContentSize != uint64(len(out))) {
		err = errors.New("want one frame that declares its size, or librdkafka has to guess it")
	}
	return out, err
}
