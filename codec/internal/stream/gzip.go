package stream

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

type gzipMembers struct {
	in      *bufio.Reader
	decoder gzip.Reader
}

func (g *gzipMembers) next(first bool) (io.Reader, error) {
	if err := startFrame(g.in, "\x1f\x8b", first); err != nil {
		return nil, err
	}
	switch err := g.decoder.Reset(g.in); {
	case errors.Is(err, io.EOF):
		return nil, errTruncated
	case err != nil:
		return nil, err
	}
	g.decoder.Multistream(false)
	return &g.decoder, nil
}
