package engine

import (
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
	TransactionTimeout, MaxPollInterval              time.Duration
	OffsetReset                                      string

	// Globals has the global tables, by topic.
	Globals map[string]*Global

	// These make the clients.
	Properties  *config.Config
	ClientOpts  []kgo.Opt
	Codecs      *codec.Set
	Partitioner kgo.Partitioner
	NewClient   func(role string, opts []kgo.Opt) (*kgo.Client, error)

	Counters *Counters
	// OnStateChange may be nil.
	OnStateChange func(from, to string)

	clientLog, fetchErrorLog task.Throttle
}
