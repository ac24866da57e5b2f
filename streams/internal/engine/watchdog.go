package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// stuckWarning is how long a function may run before it is logged.
	stuckWarning = 30 * time.Second
	// stuckGrace is the wait for a function to return once its context has ended.
	stuckGrace = 2 * time.Second
)

// A stuckError reports a function that has run for longer than max.poll.interval.ms.
type stuckError struct {
	record *kgo.Record
	limit  time.Duration
}

func (e *stuckError) Error() string {
	return fmt.Sprintf("streams: topic %s, partition %d, offset %d: a function has not returned within max.poll.interval.ms (%v)",
		e.record.Topic, e.record.Partition, e.record.Offset, e.limit)
}

// A call identifies one call of the user's functions.
type call struct {
	record *kgo.Record // nil if there is none
	turn   int64       // tells attempts at one record apart
}

func (th *thread) currentCall() call {
	if a := th.current.Load(); a != nil {
		return call{a.Running(), th.turns.Load()}
	}
	return call{}
}

// watch looks in on the thread until it ends. Heartbeats go on by themselves, so a
// function that never returned would otherwise keep its tasks for ever.
func (th *thread) watch() {
	limit := th.cfg.MaxPollInterval
	tick := time.NewTicker(min(time.Second, limit/10))
	defer tick.Stop()
	var last call
	var since time.Time
	warned := false
	for {
		select {
		case <-th.mailbox.closed:
			return
		case <-tick.C:
		}
		now, c := th.cfg.Now(), th.currentCall()
		if c != last || c.record == nil {
			last, since, warned = c, now, false
			continue
		}
		switch running := now.Sub(since); {
		case running >= limit:
			th.life.giveUp(&stuckError{c.record, limit})
			time.AfterFunc(stuckGrace, func() { close(th.abandoned) })
			return
		case running >= min(stuckWarning, limit/2) && !warned:
			warned = true
			th.cfg.Logger.Warn("streams: a function has not returned", "topic", c.record.Topic, "partition", c.record.Partition,
				"offset", c.record.Offset, "after", running.Round(time.Millisecond), "max.poll.interval.ms", limit.Milliseconds())
		}
	}
}

// awaitThreads waits until each thread has made its last commit or is abandoned.
func (e *Engine) awaitThreads() {
	for _, th := range e.running {
		select {
		case <-th.mailbox.closed:
		case <-th.abandoned:
		}
	}
}

// closeWhenUnstuck waits for a stuck function, whose thread still uses its stores.
// If the application is to stop, it leaves the closing to a goroutine.
func (e *Engine) closeWhenUnstuck(ctx context.Context) error {
	e.cfg.Logger.Error("streams: this instance has given up its tasks until a function returns", "error", e.life.stuck())
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		e.close()
	}()
	for _, th := range e.running {
		select {
		case <-th.mailbox.closed:
		case <-ctx.Done():
		case <-e.life.failed:
		}
	}
	for _, th := range e.running {
		if th.currentCall().record != nil {
			return cmp.Or(e.life.failure(), e.life.stuck())
		}
	}
	<-closed
	return cmp.Or(e.life.failure(), errUnstuck)
}
