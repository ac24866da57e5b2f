// Package interop holds the tests that set kpress against a real Apache Kafka
// and other clients. Run them with the script ci/interop/run.
package interop
