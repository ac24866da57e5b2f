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
// an operation failed or panicked. For a timer or a window that closed, Topic is its
// store's changelog and Offset is -1; so it is for a tick, with one of its task's topics.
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

// Retryable marks an error that may pass, such as a time-out of another service. If a
// function or a serde returns it, wrapped or not, the error policy does not apply: the
// record's effects are undone, and its task tries it again after a delay that doubles
// from 100 ms to 30 s. Other tasks go on meanwhile. Retryable(nil) is nil.
func Retryable(err error) error {
	if err == nil {
		return nil
	}
	return task.RetryableError{Err: err}
}

// exportError turns a task's failed step into a *RecordError.
func exportError(err error) error {
	if failed, ok := errors.AsType[*task.RecordError](err); ok {
		return (*RecordError)(failed)
	}
	return err
}
