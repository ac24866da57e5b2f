package streams

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
)

// An App is one instance of a streams application. Instances with the same
// application id share its tasks. Its methods are safe for concurrent use.
type App struct {
	settings *settings
	plan     *plan
	started  atomic.Bool
	running  atomic.Pointer[runtime]

	statsMu sync.Mutex
	stats   Stats
}

// Stats counts records since an instance was made. The first three count only
// what has been committed, in sources and repartition topics alike.
type Stats struct {
	Processed    int64
	Skipped      int64
	DeadLettered int64
	// Restored counts the changelog records replayed, for active and standby tasks.
	Restored int64
}

// New checks a topology and its settings, without using the network or the disk.
// Its errors wrap [ErrConfig].
func New(t *Topology, opts ...Option) (*App, error) {
	s, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if s.applicationID == "" {
		return nil, fmt.Errorf("%w: application.id is required", ErrConfig)
	}
	if s.supplier == nil {
		name, _ := s.config.DefaultClientSupplier()
		if s.supplier, err = supplierNamed(cmp.Or(name, defaultSupplier)); err != nil {
			return nil, err
		}
	}
	if s.codecs == nil {
		opts := slices.Concat(s.config.CodecOptions(), []codec.Option{codec.WithLogger(s.logger)}, s.codecOpts)
		if s.codecs, err = codec.NewSet(s.compression, opts...); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrConfig, err)
		}
	}
	p, err := newPlan(t, s)
	if err != nil {
		return nil, err
	}
	var producerOpts []kgo.Opt
	if s.guarantee == ExactlyOnce {
		producerOpts = append(producerOpts, kgo.TransactionalID(s.applicationID))
	}
	if err := kgo.ValidateOpts(s.clientOptions(RoleProducer, s.applicationID, producerOpts...)...); err != nil {
		if strings.Contains(err.Error(), "no seed brokers") {
			err = errors.New("no brokers; use WithBrokers or set bootstrap.servers")
		}
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return &App{settings: s, plan: p}, nil
}

// Run processes records until ctx ends, then commits, leaves the group and
// returns nil. It may be called once.
//
// It returns an error if it cannot start, or meets one that waiting would not
// mend, such as a [*RecordError]. Once started, it outlasts the loss of brokers
// and of its place in the group.
func (a *App) Run(ctx context.Context) error {
	if a.started.Swap(true) {
		return errors.New("streams: Run was already called; make a new App")
	}
	r := newRuntime(ctx, a)
	a.running.Store(r)
	if err := r.start(); err != nil && ctx.Err() == nil {
		r.fail(err)
	}
	<-r.ctx.Done()
	r.stop()
	a.running.Store(nil)
	return r.failure()
}

// Stats returns the instance's counters.
func (a *App) Stats() Stats {
	a.statsMu.Lock()
	defer a.statsMu.Unlock()
	return a.stats
}

func (a *App) count(more Stats) {
	a.statsMu.Lock()
	defer a.statsMu.Unlock()
	a.stats.Processed += more.Processed
	a.stats.Skipped += more.Skipped
	a.stats.DeadLettered += more.DeadLettered
	a.stats.Restored += more.Restored
}
