package streams

import (
	"context"

	"github.com/kpress-go/kpress/streams/internal/task"
)

// A Context tells a processor which record it is working for, and gives it its
// task's stores. It is valid only during the call, and in its goroutine.
type Context struct {
	task   *task.Task
	stores []storePart
}

// Context returns a context that ends when the application stops. A record that
// fails after that is not subject to the error policy, and is read again later.
func (c *Context) Context() context.Context { return c.task.Context() }

// Task returns the id of the task.
func (c *Context) Task() TaskID { return TaskID{c.task.Sub.ID, c.task.Partition} }

// Position returns where the task read the record that led to this call.
func (c *Context) Position() (topic string, partition int32, offset int64) {
	r := c.task.Record()
	return r.Topic, r.Partition, r.Offset
}

// ok notes err, and reports whether work on the record may go on.
func (c *Context) ok(err error) bool { return c.task.OK(err) }
