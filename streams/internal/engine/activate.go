package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kpress-go/kpress/streams/internal/group"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// runActive restores the task and runs it on its thread, until ctx ends or the thread
// removes it.
func (r *runner) runActive(ctx context.Context, role group.Role) error {
	if !r.member.Hold(r.id, role) {
		<-ctx.Done()
		return nil
	}
	defer r.member.Release(r.id)

	if err := r.openStores(); err != nil {
		return err
	}
	var stores []*state.Store
	for _, part := range r.stores {
		stores = append(stores, part.Store)
	}
	a := &activeTask{
		Task:   task.New(r.life.ctx, &r.cfg.Config, r.sub, r.id.Partition, stores),
		stores: r.stores, session: role.Session, topics: r.topics,
	}
	a.Limits = r.limits
	// Offsets come first. Once they are stable no former owner can commit, so the
	// changelogs then hold all the state that goes with them.
	var epochs []int64
	for _, in := range a.Inputs {
		meta, err := locator{r.cfg, r.topics}.locate(ctx, in)
		if err != nil {
			return err
		}
		a.Resume(in, meta)
		epochs = append(epochs, meta.Epoch)
		a.positions = append(a.positions, r.cfg.Counters.track(in.TP, false, in.Position, in.End))
		defer r.cfg.Counters.untrack(in.TP)
	}
	// A failure must not skip to a later position than auto.offset.reset has chosen by the time.
	a.epoch = slices.Min(epochs)
	if err := r.commitInputs(ctx, a, slices.DeleteFunc(slices.Clone(a.Inputs), func(in *task.Input) bool { return in.Position == in.Committed })); err != nil {
		return err
	}
	th, began := r.threads[role.Thread], r.cfg.Now()
	if err := r.restore(ctx, th.restorer, a.epoch, func() (follow bool) { return false }); err != nil {
		return err
	}
	if err := r.mend(ctx, a.Task); err != nil {
		return err
	}
	if err := a.Restored(ctx); err != nil {
		return err
	}
	// Before any output, Kafka gets an offset for every input, with today's topics and epoch.
	// But the old epoch is what shows a write to be late, so it stays until those are overwritten.
	epoch := r.nextEpoch(slices.Max(epochs))
	mending := slices.ContainsFunc(r.stores, func(part *store) bool { return len(part.overwritten) > 0 })
	if !mending {
		a.epoch = epoch
	}
	if err := r.commitInputs(ctx, a, a.Inputs); err != nil {
		return err
	}
	a.Committed()
	if a.epoch = epoch; mending {
		a.CommitAllInputs()
	}
	if len(r.stores) > 0 {
		r.cfg.Logger.Info("streams: restored", "task", r.id.String(), "records", r.replayed, "took", r.cfg.Now().Sub(began).Round(time.Millisecond))
	}
	for {
		r.setServing(group.Active)
		err := th.runTask(ctx, a)
		if !errors.Is(err, errForeignWrites) {
			return err
		}
		if err := r.reassert(ctx, th.restorer); err != nil {
			return err
		}
	}
}

// commitInputs commits for a task that is not on its thread.
func (r *runner) commitInputs(ctx context.Context, a *activeTask, inputs []*task.Input) error {
	return r.topics.fitMetadata(func(detail int32) error {
		return r.member.Commit(ctx, r.admin.Kafka(), a.session, nil, a.offsets(inputs, detail))
	})
}
