package streams

import (
	"errors"
	"fmt"
)

// Errors that this package wraps.
var (
	// ErrConfig reports a mistake in the settings or the topology.
	ErrConfig = errors.New("streams: invalid configuration")
	// ErrTopics reports a topic that is missing or has the wrong number of partitions.
	ErrTopics = errors.New("streams: topics do not fit the topology")
	// ErrAssignment reports that the group's leader could not give this instance tasks.
	ErrAssignment = errors.New("streams: assignment failed")
	// ErrNotRunning reports a call before [App.Run] or after it has returned.
	ErrNotRunning = errors.New("streams: not running")
	// ErrUnknownStore reports a store that the topology does not use.
	ErrUnknownStore = errors.New("streams: unknown store")
	// ErrNotAvailable reports state that this instance does not have at present.
	ErrNotAvailable = errors.New("streams: not available on this instance")
)

// A RecordError reports a record that could not be deserialized, or for which
// an operation failed or panicked.
type RecordError struct {
	Topic     string
	Partition int32
	Offset    int64
	Err       error
}

// Error names the record and the cause.
func (e *RecordError) Error() string {
	return fmt.Sprintf("streams: topic %s, partition %d, offset %d: %v", e.Topic, e.Partition, e.Offset, e.Err)
}

// Unwrap returns the cause.
func (e *RecordError) Unwrap() error { return e.Err }
