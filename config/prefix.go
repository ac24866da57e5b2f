package config

import (
	"slices"
	"strings"
)

// A Client is a kind of client that a file can address by a prefix, as in Kafka
// Streams: producer.linger.ms wins over linger.ms for producers.
type Client string

// The clients. The prefix of each is its value and a dot. Both kinds of
// consumer also read the keys that start with "consumer.".
const (
	Admin           Client = "admin"
	Producer        Client = "producer"
	Consumer        Client = "main.consumer"
	RestoreConsumer Client = "restore.consumer" // reads changelogs for package streams
)

var clients = []Client{Admin, Producer, Consumer, RestoreConsumer}

const (
	consumerPrefix = "consumer."
	topicPrefix    = "topic."
)

// prefixes returns the prefixes that c reads. The last one wins.
func (c Client) prefixes() []string {
	if c == Consumer || c == RestoreConsumer {
		return []string{consumerPrefix, string(c) + "."}
	}
	return []string{string(c) + "."}
}

// For returns the settings of one kind of client: c's, with the keys that have
// that client's prefix laid over them. Methods that concern only producers or
// only consumers, such as [Config.ProducerOpts], do this by themselves.
func (c *Config) For(client Client) *Config {
	if own, ok := c.clients[client]; ok {
		return own
	}
	return c
}

// splitPrefix returns the client's prefix that name starts with, if any, and the rest.
func splitPrefix(name string) (prefix, rest string) {
	for _, client := range clients {
		for _, prefix := range client.prefixes() {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				return prefix, rest
			}
		}
	}
	// kcat's files put "topic." before librdkafka's settings for each topic.
	switch rest, ok := strings.CutPrefix(name, topicPrefix); {
	case ok && rest == "auto.offset.reset":
		return consumerPrefix, rest
	case ok && slices.Contains(kcatTopicKeys, rest):
		return string(Producer) + ".", rest
	}
	return "", name
}

var kcatTopicKeys = []string{
	"acks", "request.required.acks", "request.timeout.ms", "message.timeout.ms", "delivery.timeout.ms",
	"partitioner", "compression.codec", "compression.level",
}
