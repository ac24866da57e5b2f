package config

import (
	"math"
	"slices"
	"time"

	"github.com/kpress-go/kpress/codec"
)

// A key is a known setting. docs/configuration.md describes each.
type key struct {
	name    string
	parse   parser   // nil for a secret, which only the loader holds
	aliases []string // mostly librdkafka's names
}

func (k key) names() []string { return append([]string{k.name}, k.aliases...) }

func define(name string, parse parser, aliases ...string) key { return key{name, parse, aliases} }
func secret(name string, aliases ...string) key               { return key{name, nil, aliases} }

func keyByName(name string) (key, bool) {
	i := slices.IndexFunc(keys, func(k key) bool { return k.name == name || slices.Contains(k.aliases, name) })
	if i < 0 {
		return key{}, false
	}
	return keys[i], true
}

const (
	ms      = time.Millisecond
	forever = math.MaxInt32 * ms
	gib     = 1 << 30

	// hostnameCheckKey is the one key whose empty value has a meaning.
	hostnameCheckKey = "ssl.endpoint.identification.algorithm"
)

// The ranges are those that franz-go takes, so that the error names the key.
var keys = []key{
	define("bootstrap.servers", brokerList, "metadata.broker.list"),
	define("client.id", textUpTo(256)),
	define("client.rack", textUpTo(512)),
	define("request.timeout.ms", millis(100*ms, forever)),
	define("socket.connection.setup.timeout.ms", millis(ms, forever)),
	define("connections.max.idle.ms", millis(100*ms, 15*time.Minute)),
	define("metadata.max.age.ms", millis(time.Second, time.Hour)),
	define("retry.backoff.ms", millis(ms, forever)),
	define("retry.backoff.max.ms", millis(ms, forever)),
	define("allow.auto.create.topics", boolean),

	define("acks", oneOf("all", "-1", "0", "1"), "request.required.acks"),
	define("enable.idempotence", boolean),
	define("linger.ms", millis(0, time.Minute), "queue.buffering.max.ms"),
	define("batch.size", integer(0, gib)),
	define("max.request.size", integer(1024, gib), "message.max.bytes"),
	define("buffer.memory", integer(1024, math.MaxInt)),
	define("max.block.ms", millis(0, math.MaxInt64)),
	define("delivery.timeout.ms", millis(0, math.MaxInt64), "message.timeout.ms"),
	define("retries", integer(0, math.MaxInt32), "message.send.max.retries"),
	define("max.in.flight.requests.per.connection", integer(1, math.MaxInt32), "max.in.flight"),

	define("compression.type", oneOf("none", "gzip", "snappy", "lz4", "zstd"), "compression.codec"),
	define("compression.gzip.level", level(codec.Gzip)),
	define("compression.lz4.level", level(codec.LZ4)),
	define("compression.zstd.level", level(codec.Zstd)),
	define("compression.gzip.service", provider(codec.Gzip), "compression.gzip.provider"),
	define("compression.snappy.service", provider(codec.Snappy), "compression.snappy.provider"),
	define("compression.lz4.service", provider(codec.LZ4), "compression.lz4.provider"),
	define("compression.zstd.service", provider(codec.Zstd), "compression.zstd.provider"),
	define("compression.service.required", boolean, "compression.provider.required"),
	define("compression.allowed.providers", providerList),
	define("compression.max.decompressed.bytes", integer(1, gib)),

	define("group.id", text),
	define("auto.offset.reset", offsetReset),
	define("isolation.level", oneOf("read_uncommitted", "read_committed")),
	define("fetch.min.bytes", integer(1, gib)),
	define("fetch.max.bytes", integer(1, gib)),
	define("max.partition.fetch.bytes", integer(1, gib)),
	define("fetch.max.wait.ms", millis(10*ms, forever), "fetch.wait.max.ms"),
	define("session.timeout.ms", millis(100*ms, forever)),
	define("heartbeat.interval.ms", millis(ms, forever)),
	define("max.poll.interval.ms", millis(100*ms, forever)),

	define("security.protocol", oneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")),
	define("ssl.truststore.type", storeType),
	define("ssl.truststore.location", text, "ssl.ca.location"),
	secret("ssl.truststore.certificates", "ssl.ca.pem"),
	define("ssl.keystore.type", storeType),
	define("ssl.keystore.location", text),
	define("ssl.certificate.location", text),
	define("ssl.key.location", text),
	secret("ssl.keystore.certificate.chain", "ssl.certificate.pem"),
	secret("ssl.keystore.key", "ssl.key.pem"),
	define("ssl.protocol", oneOf("TLS", "TLSv1.2", "TLSv1.3")),
	define("ssl.enabled.protocols", tlsVersions),
	define(hostnameCheckKey, hostnameCheck),
	define("enable.ssl.certificate.verification", boolean),
	define("sasl.mechanism", oneOf("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"), "sasl.mechanisms"),
	secret("sasl.jaas.config"),
	secret("sasl.username"),
	secret("sasl.password"),

	define("application.id", topicName),
	define("application.server", hostPort),
	define("state.dir", text),
	define("num.stream.threads", integer(1, 1024)),
	define("num.standby.replicas", integer(0, math.MaxInt16)),
	define("processing.guarantee", oneOf("at_least_once", "exactly_once_v2")),
	define("commit.interval.ms", millis(0, math.MaxInt64)),
	define("transaction.timeout.ms", millis(100*ms, forever)),
	define("statestore.cache.max.bytes", integer(0, math.MaxInt), "cache.max.bytes.buffering"),
	define("repartition.purge.interval.ms", millis(0, math.MaxInt64)),
	define("replication.factor", replicationFactor),
	define("default.client.supplier", text),
	define("default.key.serde", text),
	define("default.value.serde", text),
	define("errors.policy", oneOf("stop", "skip", "dead_letter")),
	define("errors.dead.letter.queue.topic.name", topicName),
}

const (
	convertStore = "kpress reads PEM only; convert a PKCS12 store with `openssl pkcs12 -in STORE -nodes -out FILE.pem`, " +
		"and a JKS store to PKCS12 first with `keytool -importkeystore`"
	decryptKey = "kpress cannot read an encrypted key; decrypt it with `openssl pkey -in KEY -out PLAIN.pem`"
)

// unsupported holds the security settings for which there is better advice than
// the nearest key.
var unsupported = map[string]string{
	"ssl.truststore.password": "a PEM store has no password, and " + convertStore,
	"ssl.keystore.password":   "a PEM store has no password, and " + convertStore,
	"ssl.key.password":        decryptKey,
	"ssl.cipher.suites":       "kpress cannot limit cipher suites; it uses Go's, and ssl.enabled.protocols=TLSv1.3 narrows them",
	"config.providers":        "kpress expands no ${...}; pass secrets in variables such as KPRESS_SASL_PASSWORD",
}

// javaOnly holds keys that are common in Java's files and are no one's mistake.
var javaOnly = []string{
	"key.serializer", "value.serializer", "key.deserializer", "value.deserializer",
	"partitioner.class", "interceptor.classes", "metric.reporters", "client.dns.lookup",
	"send.buffer.bytes", "receive.buffer.bytes", "reconnect.backoff.ms", "reconnect.backoff.max.ms",
	"enable.auto.commit", "auto.commit.interval.ms", "max.poll.records", "transactional.id",
	"default.deserialization.exception.handler", "deserialization.exception.handler", "processing.exception.handler",
}
