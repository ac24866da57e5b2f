package config

import "time"

// Streams holds the settings of package streams. A zero field is unset, and
// leaves that package's default.
type Streams struct {
	ApplicationID      string        // application.id
	ApplicationServer  string        // application.server, as host:port
	StateDir           string        // state.dir
	Threads            int           // num.stream.threads
	StandbyReplicas    int           // num.standby.replicas
	ExactlyOnce        bool          // processing.guarantee is exactly_once_v2
	CommitInterval     time.Duration // commit.interval.ms; 0 is read as 1 ms
	PurgeInterval      time.Duration // repartition.purge.interval.ms; 0 is read as 1 ms
	CacheBytes         int           // statestore.cache.max.bytes; 0 is read as 1
	ReplicationFactor  int           // replication.factor; -1 is the broker's default
	SessionTimeout     time.Duration // session.timeout.ms
	HeartbeatInterval  time.Duration // heartbeat.interval.ms
	TransactionTimeout time.Duration // transaction.timeout.ms
	AutoOffsetReset    string        // auto.offset.reset: "earliest", "latest" or "none"
	ErrorPolicy        string        // errors.policy: "stop", "skip" or "dead_letter"
	DeadLetterTopic    string        // errors.dead.letter.queue.topic.name
}

// Streams returns the settings of package streams.
func (c *Config) Streams() Streams {
	s := Streams{
		ApplicationID:      get[string](c, "application.id"),
		ApplicationServer:  get[string](c, "application.server"),
		StateDir:           get[string](c, "state.dir"),
		Threads:            get[int](c, "num.stream.threads"),
		StandbyReplicas:    get[int](c, "num.standby.replicas"),
		ExactlyOnce:        get[string](c, "processing.guarantee") == "exactly_once_v2",
		ReplicationFactor:  get[int](c, "replication.factor"),
		SessionTimeout:     get[time.Duration](c, "session.timeout.ms"),
		HeartbeatInterval:  get[time.Duration](c, "heartbeat.interval.ms"),
		TransactionTimeout: get[time.Duration](c, "transaction.timeout.ms"),
		AutoOffsetReset:    get[string](c, "auto.offset.reset"),
		ErrorPolicy:        get[string](c, "errors.policy"),
		DeadLetterTopic:    get[string](c, "errors.dead.letter.queue.topic.name"),
	}
	if d, ok := lookup[time.Duration](c, "commit.interval.ms"); ok {
		s.CommitInterval = max(d, ms)
	}
	if d, ok := lookup[time.Duration](c, "repartition.purge.interval.ms"); ok {
		s.PurgeInterval = max(d, ms)
	}
	if n, ok := lookup[int](c, "statestore.cache.max.bytes"); ok {
		s.CacheBytes = max(n, 1)
	}
	return s
}

// DefaultClientSupplier returns default.client.supplier, the name of a supplier
// registered with package streams. ok is false if it is unset.
func (c *Config) DefaultClientSupplier() (name string, ok bool) {
	return lookup[string](c, "default.client.supplier")
}

// DefaultKeySerde returns default.key.serde. ok is false if it is unset: no
// serde stands in for it.
func (c *Config) DefaultKeySerde() (name string, ok bool) {
	return lookup[string](c, "default.key.serde")
}

// DefaultValueSerde is like [Config.DefaultKeySerde] for default.value.serde.
func (c *Config) DefaultValueSerde() (name string, ok bool) {
	return lookup[string](c, "default.value.serde")
}

func (c *Config) checkStreams(l *loader) {
	s := c.Streams()
	if s.ErrorPolicy == "dead_letter" && s.DeadLetterTopic == "" {
		l.fail("errors.policy", "dead_letter needs errors.dead.letter.queue.topic.name")
	}
	if s.ExactlyOnce && !c.Idempotent() {
		l.fail("processing.guarantee", "exactly_once_v2 needs enable.idempotence=true, acks=all and retries above 0")
	}
}
