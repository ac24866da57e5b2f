package engine

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// Config holds an instance's settings. Package streams declares the key, the default
// and the rule of each, and has checked them.
type Config struct {
	task.Config

	ApplicationID, ClientID, Server, StateDir        string
	Threads, Standbys, ReplicationFactor, CacheBytes int
	ExactlyOnce                                      bool
	CommitInterval, PurgeInterval                    time.Duration
	SessionTimeout, HeartbeatInterval                time.Duration
	TransactionTimeout                               time.Duration
	OffsetReset                                      string

	// These make the clients.
	Properties  *config.Config
	ClientOpts  []kgo.Opt
	Codecs      *codec.Set
	Partitioner kgo.Partitioner
	NewClient   func(role string, opts []kgo.Opt) (*kgo.Client, error)

	// Counters receives the counts of the work that has been committed.
	Counters *Counters

	clientLog, fetchErrorLog task.Throttle
}

// Counters are an instance's totals. They are safe for concurrent use.
type Counters struct {
	mu    sync.Mutex
	stats task.Stats
}

// Add adds to the totals.
func (c *Counters) Add(more task.Stats) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stats.Add(more)
}

// Load returns the totals.
func (c *Counters) Load() task.Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}
