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
	// fallbackFor names a key of Java's that takes this one's value if it is unset.
	fallbackFor string
}

func (k key) names() []string { return append([]string{k.name}, k.aliases...) }

func define(name string, parse parser, aliases ...string) key {
	return key{name: name, parse: parse, aliases: aliases}
}

func secret(name string, aliases ...string) key { return define(name, nil, aliases...) }

func fallback(name string, parse parser, javaName string) key {
	return key{name: name, parse: parse, fallbackFor: javaName}
}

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

// A number's parser is given the least value that Java or librdkafka accepts,
// then the range that franz-go takes. ci/interop checks the first against both.
var keys = []key{
	define("bootstrap.servers", brokerList, "metadata.broker.list"),
	define("client.id", textUpTo(256)),
	define("client.rack", textUpTo(512)),
	define("request.timeout.ms", millis(0, 100*ms, forever)),
	define("socket.connection.setup.timeout.ms", millisOrNever(ms, forever)),
	define("connections.max.idle.ms", millisOrNever(100*ms, 15*time.Minute)),
	define("metadata.max.age.ms", millis(0, time.Second, time.Hour)),
	fallback("topic.metadata.refresh.interval.ms", millisOrNever(time.Second, time.Hour), "metadata.max.age.ms"),
	define("retry.backoff.ms", millis(0, ms, forever)),
	define("retry.backoff.max.ms", millis(0, ms, forever)),
	define("allow.auto.create.topics", boolean),

	define("acks", oneOf("all", "-1", "0", "1"), "request.required.acks"),
	define("enable.idempotence", boolean),
	define("linger.ms", linger, "queue.buffering.max.ms"),
	define("batch.size", nearestInteger(0, 0, gib)),
	define("max.request.size", nearestInteger(0, 1024, gib), "message.max.bytes"),
	define("buffer.memory", nearestInteger(0, 1024, math.MaxInt)),
	fallback("queue.buffering.max.kbytes", kibibytes, "buffer.memory"),
	define("queue.buffering.max.messages", integer(0, math.MaxInt32)),
	define("max.block.ms", millis(0, 0, math.MaxInt64)),
	define("delivery.timeout.ms", millis(0, 0, math.MaxInt64), "message.timeout.ms"),
	define("retries", integer(0, math.MaxInt32), "message.send.max.retries"),
	define("max.in.flight.requests.per.connection", integer(1, math.MaxInt32), "max.in.flight"),
	define("partitioner", partitioner),
	define("partitioner.ignore.keys", boolean),

	define("compression.type", oneOf("none", "gzip", "snappy", "lz4", "zstd"), "compression.codec"),
	define("compression.level", integer(-1, 12)),
	define("compression.gzip.level", level(codec.Gzip)),
	define("compression.lz4.level", level(codec.LZ4)),
	define("compression.zstd.level", level(codec.Zstd)),
	define("compression.gzip.service", provider(codec.Gzip), "compression.gzip.provider"),
	define("compression.snappy.service", provider(codec.Snappy), "compression.snappy.provider"),
	define("compression.lz4.service", provider(codec.LZ4), "compression.lz4.provider"),
	define("compression.zstd.service", provider(codec.Zstd), "compression.zstd.provider"),
	define("compression.service.required", boolean, "compression.provider.required"),
	define("compression.learning", boolean),
	define("compression.lz4.verify.checksum", boolean),
	define("compression.allowed.providers", providerList),
	define("compression.max.decompressed.bytes", integer(1, gib)),

	define("group.id", text),
	define("auto.offset.reset", offsetReset),
	define("isolation.level", oneOf("read_uncommitted", "read_committed")),
	define("fetch.min.bytes", nearestInteger(0, 0, gib)),
	define("fetch.max.bytes", nearestInteger(0, 1, gib)),
	define("max.partition.fetch.bytes", nearestInteger(0, 1, gib)),
	fallback("fetch.message.max.bytes", nearestInteger(1, 1, gib), "max.partition.fetch.bytes"),
	define("fetch.max.wait.ms", millis(0, 10*ms, forever), "fetch.wait.max.ms"),
	define("session.timeout.ms", millis(anyNumber, 100*ms, forever)),
	define("heartbeat.interval.ms", millis(anyNumber, ms, forever)),
	define("max.poll.interval.ms", millis(1, 100*ms, forever)),

	define("security.protocol", oneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")),
	define("ssl.truststore.type", storeType),
	define("ssl.truststore.location", text, "ssl.ca.location"),
	secret("ssl.truststore.certificates", "ssl.ca.pem"),
	secret("ssl.truststore.password"),
	define("ssl.keystore.type", storeType),
	define("ssl.keystore.location", text),
	secret("ssl.keystore.password"),
	secret("ssl.key.password"),
	define("ssl.certificate.location", text),
	define("ssl.key.location", text),
	secret("ssl.keystore.certificate.chain", "ssl.certificate.pem"),
	secret("ssl.keystore.key", "ssl.key.pem"),
	define("ssl.protocol", oneOf("TLS", "TLSv1.2", "TLSv1.3")),
	define("ssl.enabled.protocols", tlsVersions),
	define(hostnameCheckKey, hostnameCheck),
	define("enable.ssl.certificate.verification", boolean),
	define("sasl.mechanism", mechanismName, "sasl.mechanisms"),
	secret("sasl.jaas.config"),
	secret("sasl.username"),
	secret("sasl.password"),
	define("sasl.login.callback.handler.class", text),
	secret("sasl.oauthbearer.token.endpoint.url"), // a URL may hold a password
	define("sasl.oauthbearer.client.id", text, "sasl.oauthbearer.client.credentials.client.id"),
	secret("sasl.oauthbearer.client.secret", "sasl.oauthbearer.client.credentials.client.secret"),
	define("sasl.oauthbearer.scope", text),
	secret("sasl.oauthbearer.extensions"),
	define("sasl.oauthbearer.method", oneOf("oidc", "default")),
	define("sasl.oauthbearer.grant.type", oneOf("client_credentials")),
	define("sasl.oauthbearer.jwt.retriever.class", text),
	define("sasl.oauthbearer.header.urlencode", boolean),
	define("sasl.login.refresh.window.factor", refreshFactor),
	define("sasl.login.connect.timeout.ms", millisOrNever(ms, forever)),
	define("sasl.login.read.timeout.ms", millisOrNever(ms, forever)),
	define("sasl.login.retry.backoff.ms", millis(anyNumber, ms, forever)),
	define("sasl.login.retry.backoff.max.ms", millis(anyNumber, 0, forever)),
	define("https.ca.location", text),
	secret("https.ca.pem"),

	define("application.id", topicName),
	define("application.server", endpoint),
	define("state.dir", text),
	define("num.stream.threads", nearestInteger(anyNumber, 1, 1024)),
	define("num.standby.replicas", nearestInteger(anyNumber, 0, math.MaxInt16)),
	define("processing.guarantee", oneOf("at_least_once", "exactly_once_v2")),
	define("commit.interval.ms", millis(0, 0, math.MaxInt64)),
	define("transaction.timeout.ms", millis(anyNumber, 100*ms, forever)),
	define("statestore.cache.max.bytes", nearestInteger(0, 0, math.MaxInt), "cache.max.bytes.buffering"),
	define("repartition.purge.interval.ms", millis(0, 0, math.MaxInt64)),
	define("replication.factor", replicationFactor),
	define("default.client.supplier", supplierName),
	define("default.key.serde", text),
	define("default.value.serde", text),
	define("errors.policy", oneOf("stop", "skip", "dead_letter")),
	define("errors.dead.letter.queue.topic.name", topicName),
}
