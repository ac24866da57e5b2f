package config

import "strings"

// A nameList holds names with spaces between. One that ends in a dot stands for
// all that start with it. ci/interop checks these lists against the definitions
// of Java and librdkafka.
type nameList string

func (list nameList) has(name string) bool {
	for listed := range strings.FieldsSeq(string(list)) {
		if name == listed || strings.HasSuffix(listed, ".") && strings.HasPrefix(name, listed) {
			return true
		}
	}
	return false
}

// hasNoEffect reports whether name is a key of another client that kpress can
// safely pass over, and so is no one's mistake.
func hasNoEffect(name string) bool {
	return javaKeys.has(name) || streamsKeys.has(name) || librdkafkaKeys.has(name) || harmlessSecurityKeys.has(name)
}

const javaKeys nameList = `
	auto.commit.interval.ms bootstrap.controllers bootstrap.resolve.timeout.ms buffer.memory.allocation.strategy
	check.crcs client.dns.lookup default.api.timeout.ms enable.auto.commit enable.metrics.push exclude.internal.topics
	group.instance.id group.protocol group.remote.assignor interceptor.classes internal. key.deserializer
	key.serializer max.poll.records metadata.cluster.check.enable metadata.max.idle.ms metadata.recovery.
	metric.reporters metrics. partition.assignment.strategy partitioner.adaptive.partitioning.enable
	partitioner.availability.timeout.ms partitioner.class partitioner.rack.aware receive.buffer.bytes reconnect.backoff.
	send.buffer.bytes share. socket.connection.setup.timeout.max.ms transaction.two.phase.commit.enable
	transactional.id value.deserializer value.serializer`

const streamsKeys nameList = `
	acceptable.recovery.lag allow.os.group.write.access buffered.records.per.partition built.in.metrics.version
	default.deserialization.exception.handler default.dsl.store default.interactive.query.isolation.level default.list.
	default.production.exception.handler default.timestamp.extractor deserialization.exception.handler dsl.store.
	enable.transactional.statestores ensure.explicit.internal.resource.naming global.consumer. log.summary.interval.ms
	max.task.idle.ms max.warmup.replicas poll.ms probing.rebalance.interval.ms processing.exception.handler
	processing.exception.handler.global.enabled processor.wrapper.class production.exception.handler rack.aware.
	rocksdb.config.setter state.cleanup. statestore.uncommitted.max.bytes task.assignor.class task.timeout.ms topology.
	upgrade.from window.size.ms windowed.inner.class.serde windowstore.changelog.additional.retention.ms`

const librdkafkaKeys nameList = `
	api.version. auto.commit.enable batch.num.messages broker.address. broker.version.fallback builtin.features
	consume.callback.max.messages coordinator.query.interval.ms debug delivery.report.only.error
	enable.auto.offset.store enable.gapless.guarantee enable.partition.eof enable.random.seed enabled_events
	fetch.error.backoff.ms fetch.queue.backoff.ms group.protocol.type log.connection.close log.queue log.thread.name
	log_level message.copy.max.bytes offset.store. plugin.library.paths produce.offset.report
	queue.buffering.backpressure.threshold queued. queuing.strategy receive.message.max.bytes socket.blocking.max.ms
	socket.keepalive.enable socket.max.fails socket.nagle.disable socket.receive.buffer.bytes socket.send.buffer.bytes
	socket.timeout.ms statistics.interval.ms sticky.partitioning.linger.ms topic.blacklist
	topic.metadata.propagation.max.ms topic.metadata.refresh.fast. topic.metadata.refresh.sparse`

// harmlessSecurityKeys tune a client's own machinery, matter only to brokers, or
// belong to Kerberos, which sasl.mechanism refuses.
const harmlessSecurityKeys nameList = `
	sasl.kerberos. sasl.login.refresh.buffer.seconds sasl.login.refresh.min.period.seconds
	sasl.login.refresh.window.jitter sasl.oauthbearer.allow.unverified. sasl.oauthbearer.clock.skew.seconds
	sasl.oauthbearer.expected. sasl.oauthbearer.jwks. sasl.oauthbearer.jwt.validator.class
	sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name ssl.keymanager.algorithm
	ssl.secure.random.implementation ssl.trustmanager.algorithm`

// isTopicSetting reports whether name is "topic." and a setting of Kafka's
// topics. Files often keep a program's own keys there too, such as topic.name,
// and a broker would refuse those.
func isTopicSetting(name string) bool {
	setting, ok := strings.CutPrefix(name, topicPrefix)
	return ok && topicSettings.has(setting)
}

const topicSettings nameList = `
	cleanup.policy compression. delete.retention.ms errors.deadletterqueue. file.delete.delay.ms flush.
	follower.replication.throttled.replicas index.interval.bytes leader.replication.throttled.replicas local.retention.
	max.compaction.lag.ms max.decompressed.message.bytes max.message.bytes message.downconversion.enable
	message.format.version message.timestamp.
	min.cleanable.dirty.ratio min.compaction.lag.ms min.insync.replicas preallocate remote. retention. segment.
	unclean.leader.election.enable confluent. redpanda.`
