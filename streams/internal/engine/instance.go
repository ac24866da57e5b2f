package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/kpress-go/kpress/streams/internal/admin"
	"github.com/kpress-go/kpress/streams/internal/graph"
)

// The values of streams.State that an instance has.
const (
	stateStopped   = "stopped"
	stateJoining   = "joining"
	stateRestoring = "restoring"
	stateRunning   = "running"
	stateStuck     = "stuck"
	stateStopping  = "stopping"
)

// An Instance runs one engine after another. A function that does not return ends
// an engine, so that the group gives its tasks to others. The next engine starts
// when that function has returned.
type Instance struct {
	engine atomic.Pointer[Engine]
}

// Engine returns the present engine, or nil outside Run.
func (in *Instance) Engine() *Engine { return in.engine.Load() }

// Run works until ctx ends or something fails that waiting would not mend.
func (in *Instance) Run(ctx context.Context, cfg *Config, plan *graph.Plan) error {
	changes := make(chan struct{}, 1)
	changed := func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	done := make(chan struct{})
	var listener sync.WaitGroup
	if cfg.OnStateChange != nil {
		listener.Go(func() { in.report(cfg.OnStateChange, changes, done) })
	}
	defer listener.Wait()
	defer close(done)
	defer in.engine.Store(nil)

	var backoff admin.Backoff
	for first := true; ; first = false {
		e := newEngine(ctx, cfg, plan, changed)
		in.engine.Store(e)
		changed()
		err := e.run(ctx)
		switch {
		case errors.Is(err, errUnstuck):
			cfg.Logger.Info("streams: the function has returned")
		case err != nil && !first && e.running == nil && !admin.IsFatal(err):
			// Once started, an instance outlasts the loss of brokers.
			cfg.Logger.Warn("streams: starting again", "error", err)
		default:
			return err
		}
		if !backoff.Wait(ctx) {
			return nil
		}
	}
}

// report calls listen for each change of state, the last of them once done is closed.
func (in *Instance) report(listen func(from, to string), changes, done <-chan struct{}) {
	last := stateStopped
	for ended := false; !ended; {
		select {
		case <-changes:
		case <-done:
			ended = true
		}
		if now := in.State(); now != last {
			listen(last, now)
			last = now
		}
	}
}

// State returns what the instance is doing.
func (in *Instance) State() string {
	e := in.Engine()
	switch {
	case e == nil:
		return stateStopped
	case e.life.stuck() != nil:
		return stateStuck
	case e.life.ctx.Err() != nil:
		return stateStopping
	case e.loading.Load():
		return stateRestoring
	}
	_, assignment := e.Assignment()
	if len(assignment.Shares) == 0 {
		return stateJoining
	}
	for _, slot := range assignment.Own().Active {
		if !e.Ready(slot.Task) {
			return stateRestoring
		}
	}
	return stateRunning
}
