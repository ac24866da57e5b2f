package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams/internal/assign"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// A runtime is what the goroutines of a running App share.
type runtime struct {
	*settings
	plan  *plan
	count func(Stats)

	// ctx ends when work is to stop, and io when the last commit is given up.
	ctx, io          context.Context
	cancel, cancelIO context.CancelFunc
	cancelGroup      context.CancelFunc

	instance assign.Instance
	dir      *state.Dir // nil without a store on disk
	admin    admin
	member   *member
	threads  []*thread

	workers, taskWorkers sync.WaitGroup
	fetchErrorLog        throttle

	mu        sync.Mutex
	err       error
	purgeable map[TopicPartition]int64
}

func newRuntime(ctx context.Context, a *App) *runtime {
	r := &runtime{settings: a.settings, plan: a.plan, count: a.count}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.io, r.cancelIO = context.WithCancel(context.WithoutCancel(ctx))
	r.member = &member{runtime: r, held: map[assign.Task]int{}, tasks: map[assign.Task]*task{}}
	return r
}

// fail stops the application. The first error is Run's.
func (r *runtime) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.err = err
	}
	r.cancel()
}

func (r *runtime) failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}

func (r *runtime) start() (err error) {
	processID := uuid.NewString()
	if r.plan.usesDisk() {
		path := filepath.Join(r.stateDir, r.applicationID)
		if r.dir, err = state.Lock(path); err != nil {
			return fmt.Errorf("streams: state.dir %s: %w", path, err)
		}
		processID = r.dir.ProcessID
	}
	r.member.mu.Lock() // LocalMetadata may be reading
	r.instance = assign.Instance{
		ProcessID: processID, Host: r.server, Threads: r.threadCount,
		ClientID: cmp.Or(r.clientID, r.applicationID+"-"+processID),
	}
	r.member.mu.Unlock()

	if r.admin.client, err = r.newClient(RoleAdmin, r.instance.ClientID); err != nil {
		return err
	}
	// A client leaves missing topics out of its subscription, so they come first.
	if err := r.prepareTopics(); err != nil {
		return err
	}
	for i := range r.instance.Threads {
		if err := r.addThread(i); err != nil {
			return err
		}
	}
	for _, th := range r.threads {
		r.workers.Go(th.run)
		r.workers.Go(th.restorer.run)
	}
	r.workers.Go(r.purgeLoop)
	r.findState()
	return r.join()
}

func (r *runtime) prepareTopics() error {
	_, err := r.admin.prepare(r.ctx, r.plan, r.replicationFactor)
	if err == nil {
		_, err = r.admin.await(r.ctx, newTopicPatience, true, r.plan.sinks...)
	}
	if err != nil && !errors.Is(err, ErrTopics) {
		err = fmt.Errorf("streams: %w", err)
	}
	return err
}

func (r *runtime) addThread(index int) (err error) {
	th := &thread{runtime: r, index: index, name: threadName(r.instance, index), mailbox: newMailbox(), inputs: map[TopicPartition]*input{}}
	th.restorer = &restorer{runtime: r, mailbox: newMailbox(), replays: map[TopicPartition]*replay{}}
	r.threads = append(r.threads, th)
	if th.consumer, err = r.newClient(RoleConsumer, th.name); err != nil {
		return err
	}
	th.restorer.client, err = r.newClient(RoleRestoreConsumer, th.name)
	return err
}

// findState tracks the tasks that have files, for the leader to prefer this instance.
func (r *runtime) findState() {
	if r.dir == nil {
		return
	}
	entries, _ := os.ReadDir(r.dir.Path) // without the list, stores are still found when opened
	r.member.mu.Lock()
	defer r.member.mu.Unlock()
	for _, entry := range entries {
		var id assign.Task
		_, err := fmt.Sscanf(entry.Name(), "%d_%d", &id.Sub, &id.Partition)
		if err == nil && entry.IsDir() && id.Sub >= 0 && id.Sub < len(r.plan.subs) && taskID(id).String() == entry.Name() {
			r.member.track(id).hasState.Store(true)
		}
	}
}

func (r *runtime) join() error {
	// Closing a client waits for a join that is under way, unless its context ends.
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.ctx))
	r.cancelGroup = cancel
	cl, err := r.newClient(RoleGroup, r.instance.ClientID,
		kgo.WithContext(ctx), kgo.ConsumerGroup(r.applicationID), kgo.ConsumeTopics(slices.Concat(r.plan.sources()...)...),
		kgo.Balancers(r.member), kgo.WithHooks(r.member), kgo.DisableAutoCommit())
	if err != nil {
		return err
	}
	if cl != r.member.client {
		cl.Close()
		return fmt.Errorf("%w: the client supplier must make its clients with the options that it is given", ErrConfig)
	}
	// The client has no partitions, but queues its errors for a poll. The hook has seen them.
	r.workers.Go(func() {
		for r.ctx.Err() == nil && !cl.PollFetches(r.ctx).IsClientClosed() {
			continue
		}
	})
	return nil
}

func (r *runtime) stop() {
	defer r.cancelIO()
	defer time.AfterFunc(stopTimeout, r.cancelIO).Stop()
	r.workers.Wait()

	// Taking the lock orders this after any track that saw a live context.
	r.member.mu.Lock()
	client := r.member.client
	r.member.mu.Unlock()
	if r.cancelGroup != nil {
		giveUp := time.AfterFunc(leaveTimeout, r.cancelGroup)
		if client != nil {
			client.Close()
		}
		giveUp.Stop()
		r.cancelGroup()
	}
	r.taskWorkers.Wait()

	if r.admin.client != nil {
		ctx, cancel := context.WithTimeout(r.io, leaveTimeout)
		r.purge(ctx)
		cancel()
		r.admin.client.Close()
	}
	for _, th := range r.threads {
		for _, cl := range []*kgo.Client{th.consumer, th.restorer.client} {
			if cl != nil {
				r.workers.Go(cl.Close)
			}
		}
	}
	r.workers.Wait()
	if r.dir != nil {
		if err := r.dir.Unlock(); err != nil {
			r.fail(fmt.Errorf("streams: unlocking state.dir: %w", err))
		}
	}
}

// consumed notes committed positions, before which repartition topics can be purged.
func (r *runtime) consumed(inputs []*input) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, in := range inputs {
		if in.writer == nil {
			continue
		}
		if r.purgeable == nil {
			r.purgeable = map[TopicPartition]int64{}
		}
		r.purgeable[in.tp] = in.committed
	}
}

func (r *runtime) purgeLoop() {
	tick := time.NewTicker(r.purgeInterval)
	defer tick.Stop()
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-tick.C:
			r.purge(r.ctx)
		}
	}
}

func (r *runtime) purge(ctx context.Context) {
	r.mu.Lock()
	offsets := r.purgeable
	r.purgeable = nil
	r.mu.Unlock()
	if len(offsets) == 0 {
		return
	}
	// What is left now goes with the next purge of the same partition. An offset
	// is out of range if a later owner has purged further.
	if err := r.admin.purge(ctx, offsets); err != nil && ctx.Err() == nil && !errors.Is(err, kerr.OffsetOutOfRange) {
		r.logger.Warn("streams: purging repartition topics", "error", err)
	}
}
