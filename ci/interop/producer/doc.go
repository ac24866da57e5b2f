// Package producer tests kpress's producer, serdes and configuration against a
// real broker and Kafka's Java client.
package producer
