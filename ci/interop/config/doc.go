// Package config tests package config against Java, librdkafka and a real broker.
package config
