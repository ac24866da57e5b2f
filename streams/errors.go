package streams

import (
	"errors"

	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/group"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// Errors that this package wraps.
var (
	// ErrConfig reports a mistake in the settings or the topology.
	ErrConfig = graph.ErrConfig
	// ErrTopics reports a topic that is missing or has the wrong number of partitions.
	ErrTopics = graph.ErrTopics
	// ErrAssignment reports that the group's leader could not give this instance tasks.
	ErrAssignment = group.ErrAssignment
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
func (e *RecordError) Error() string { return (*task.RecordError)(e).Error() }

// Unwrap returns the cause.
func (e *RecordError) Unwrap() error { return e.Err }

// exportError turns a task's failed step into a *RecordError.
func exportError(err error) error {
	if failed, ok := errors.AsType[*task.RecordError](err); ok {
		return (*RecordError)(failed)
	}
	return err
}
