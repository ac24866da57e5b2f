package task

import (
	"math"
	"time"
)

// NoTime is the stream time of a task that has seen no record.
const NoTime = math.MinInt64

// StreamTime returns the latest timestamp that the task has read, or zero.
func (t *Task) StreamTime() time.Time {
	if t.streamTime == NoTime {
		return time.Time{}
	}
	return time.UnixMilli(t.streamTime)
}

// Resume is told a stream time that was committed with one of the inputs, or zero.
func (t *Task) Resume(streamTime time.Time) {
	if !streamTime.IsZero() {
		t.streamTime = max(t.streamTime, streamTime.UnixMilli())
	}
}
