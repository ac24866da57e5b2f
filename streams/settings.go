package streams

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/codec"
	"github.com/kpress-go/kpress/config"
	"github.com/kpress-go/kpress/streams/internal/assign"
)

// errorPolicy has the values of errors.policy. Any other stops the application.
type errorPolicy string

const (
	skipOnError       errorPolicy = "skip"
	deadLetterOnError errorPolicy = "dead_letter"
)

type settings struct {
	config     *config.Config
	clientOpts []kgo.Opt
	supplier   ClientSupplier
	codecs     *codec.Set
	logger     *slog.Logger
	// These make the codecs if none are given.
	compression codec.Type
	codecOpts   []codec.Option

	applicationID, clientID, server, stateDir            string
	threadCount, standbys, replicationFactor, cacheBytes int
	guarantee                                            Guarantee
	commitInterval, purgeInterval                        time.Duration
	sessionTimeout, transactionTimeout                   time.Duration
	offsetReset                                          string

	defaultKeySerde, defaultValueSerde any
	errorPolicy                        errorPolicy
	deadLetterTopic                    string
	badRecordLog, clientLog            throttle
}

func newSettings(opts []Option) (*settings, error) {
	// The first pass finds the config, which the other options then override.
	var first settings
	for _, opt := range opts {
		opt(&first)
	}
	c := cmp.Or(first.config, &config.Config{})
	s := settingsFrom(c.Streams())
	s.clientID, s.compression = c.ClientID(), c.Compression()
	for _, opt := range opts {
		opt(s)
	}
	s.config, s.logger = c, cmp.Or(s.logger, slog.Default())
	if s.commitInterval == 0 {
		s.commitInterval = 30 * time.Second
		if s.guarantee == ExactlyOnce {
			s.commitInterval = 100 * time.Millisecond
		}
	}
	if s.errorPolicy != deadLetterOnError {
		s.deadLetterTopic = ""
	}
	errs := s.check()
	var err error
	if name, ok := c.DefaultKeySerde(); ok && s.defaultKeySerde == nil {
		s.defaultKeySerde, err = serdeNamed("default.key.serde", name)
		errs = append(errs, err)
	}
	if name, ok := c.DefaultValueSerde(); ok && s.defaultValueSerde == nil {
		s.defaultValueSerde, err = serdeNamed("default.value.serde", name)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return s, nil
}

func settingsFrom(c config.Streams) *settings {
	s := &settings{
		applicationID:      c.ApplicationID,
		server:             c.ApplicationServer,
		stateDir:           cmp.Or(c.StateDir, filepath.Join(os.TempDir(), "kpress-streams")),
		threadCount:        cmp.Or(c.Threads, 1),
		standbys:           c.StandbyReplicas,
		replicationFactor:  cmp.Or(c.ReplicationFactor, -1),
		cacheBytes:         cmp.Or(c.CacheBytes, 10<<20),
		commitInterval:     c.CommitInterval,
		purgeInterval:      cmp.Or(c.PurgeInterval, 30*time.Second),
		sessionTimeout:     cmp.Or(c.SessionTimeout, 45*time.Second),
		transactionTimeout: cmp.Or(c.TransactionTimeout, 10*time.Second),
		offsetReset:        c.AutoOffsetReset,
		errorPolicy:        errorPolicy(c.ErrorPolicy),
		deadLetterTopic:    c.DeadLetterTopic,
	}
	if c.ExactlyOnce {
		s.guarantee = ExactlyOnce
	}
	return s
}

func (s *settings) check() (errs []error) {
	want := func(ok bool, setting string, got any, rule string) {
		if !ok {
			errs = append(errs, fmt.Errorf("%s is %v, want %s", setting, got, rule))
		}
	}
	want(s.threadCount >= 1 && s.threadCount <= assign.MaxThreads, "num.stream.threads", s.threadCount, fmt.Sprint("1 to ", assign.MaxThreads))
	want(s.standbys >= 0, "num.standby.replicas", s.standbys, "0 or more")
	want(s.replicationFactor == -1 || s.replicationFactor >= 1 && s.replicationFactor <= math.MaxInt16,
		"replication.factor", s.replicationFactor, "-1, or 1 to 32767")
	want(s.cacheBytes >= 0, "statestore.cache.max.bytes", s.cacheBytes, "0 or more")
	want(s.guarantee == AtLeastOnce || s.guarantee == ExactlyOnce, "processing.guarantee", s.guarantee, "AtLeastOnce or ExactlyOnce")
	want(s.commitInterval > 0, "commit.interval.ms", s.commitInterval, "more than 0")
	want(s.purgeInterval > 0, "repartition.purge.interval.ms", s.purgeInterval, "more than 0")
	want(s.sessionTimeout >= 100*time.Millisecond, "session.timeout.ms", s.sessionTimeout, "100ms or more")
	want(s.heartbeatInterval() < s.sessionTimeout, "heartbeat.interval.ms", s.heartbeatInterval(), "less than session.timeout.ms")
	want(s.guarantee != ExactlyOnce || s.transactionTimeout > s.commitInterval,
		"transaction.timeout.ms", s.transactionTimeout, fmt.Sprintf("more than commit.interval.ms (%v)", s.commitInterval))
	want(s.stateDir != "", "state.dir", "empty", "a directory")
	want(s.errorPolicy != deadLetterOnError || s.deadLetterTopic != "", "the dead-letter topic", "empty", "a name")
	if s.server != "" {
		host, port, err := net.SplitHostPort(s.server)
		want(err == nil && host != "" && port != "", "application.server", fmt.Sprintf("%q", s.server), "host:port")
	}
	return errs
}

func (s *settings) heartbeatInterval() time.Duration {
	return cmp.Or(s.config.Streams().HeartbeatInterval, min(3*time.Second, s.sessionTimeout/10))
}

func (s *settings) topicOf(src *source) string {
	if src.upstream == nil {
		return src.name
	}
	return s.applicationID + "-" + src.name + "-repartition"
}

func (s *settings) changelogOf(store string) string {
	return s.applicationID + "-" + store + "-changelog"
}
