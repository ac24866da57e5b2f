package main

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// stuckAfter is how long a write may block once the command has been interrupted.
const stuckAfter = time.Second

var (
	errReaderGone  = errors.New("the reader of the output has exited")
	errOutputStuck = errors.New("the output is not being read")
)

// An output is standard output or error. Once its context has ended it gives up
// a write that blocks, so that a signal ends the command even if nothing reads.
type output struct {
	ctx context.Context
	w   io.Writer

	mu    sync.Mutex
	copy  []byte // of what is being written, as a write that is given up outlives its call
	stuck bool
}

func newOutput(ctx context.Context, w io.Writer) *output { return &output{ctx: ctx, w: w} }

func (o *output) Write(p []byte) (written int, err error) {
	const most = 64 << 10 // a pipe's usual capacity, so a slow reader is not taken for none
	o.mu.Lock()
	defer o.mu.Unlock()
	for written < len(p) && err == nil {
		var n int
		n, err = o.writeLocked(p[written:min(written+most, len(p))])
		written += n
	}
	if errors.Is(err, syscall.EPIPE) {
		err = errReaderGone
	}
	return written, err
}

func (o *output) writeLocked(p []byte) (int, error) {
	if o.stuck {
		return 0, errOutputStuck
	}
	o.copy = append(o.copy[:0], p...)
	var (
		n    int
		done = make(chan error, 1)
	)
	go func() {
		var err error
		n, err = o.w.Write(o.copy)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-o.ctx.Done():
	}
	select {
	case err := <-done:
		return n, err
	case <-time.After(stuckAfter):
		o.stuck = true
		return 0, errOutputStuck
	}
}

// fileOf returns the file that w writes to, or nil.
func fileOf(w io.Writer) *os.File {
	if o, ok := w.(*output); ok {
		w = o.w
	}
	f, _ := w.(*os.File)
	return f
}
