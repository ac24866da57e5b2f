package task

import (
	"math"
	"time"
)

// A task keeps times in Unix milliseconds.
const (
	// NoTime is before any other time.
	NoTime = math.MinInt64
	// Never is after any other time.
	Never = math.MaxInt64
)

// A Schedule is a series of steps that come due at certain times: timers, ticks, or
// windows that close.
//
// Steps on stream time are taken in the order of their times, and before the record
// that carries stream time past them. Among equals, the schedule added first goes first.
type Schedule struct {
	WallClock bool
	// Topic stands for the input's in an error.
	Topic string
	// Next finds the earliest step, and returns its time or Never.
	Next func() (int64, error)
	// Take removes the step that Next found from its store, and returns a key and a value for
	// its dead letter. It is called again if the step is undone and then skipped.
	Take func() (key, value []byte)
	// Fire, if set, does the step's work.
	Fire func()
	// Done, if set, is called once the step stands. It may change what is in no store.
	Done func()

	// earliest is no later than the earliest step, so that most records cost a schedule
	// one comparison. It is exact if checked is the task's round.
	earliest int64
	checked  uint64
}

// AddSchedule gives the task a schedule, before its first step.
func (t *Task) AddSchedule(s *Schedule) *Schedule {
	s.earliest = NoTime
	if s.WallClock {
		t.onWallClock = append(t.onWallClock, s)
	} else {
		t.onStreamTime = append(t.onStreamTime, s)
	}
	return s
}

// Expect is told of a new step.
func (s *Schedule) Expect(at int64) { s.earliest = min(s.earliest, at) }

func soonest(schedules []*Schedule) (first *Schedule) {
	for _, s := range schedules {
		if first == nil || s.earliest < first.earliest {
			first = s
		}
	}
	return first
}

// due returns the schedule with the earliest step up to horizon, or nil.
func (t *Task) due(schedules []*Schedule, horizon int64) *Schedule {
	for {
		s := soonest(schedules)
		if s == nil || s.earliest > horizon {
			return nil
		}
		if s.checked == t.round {
			return s
		}
		at, err := s.Next()
		if err != nil {
			t.ready.err = err
			return s
		}
		s.earliest, s.checked = at, t.round
	}
}

// horizon returns how far stream time may move now. in has the next record, or is nil.
func (t *Task) horizon(in *Input) int64 {
	horizon := max(t.streamTime, t.target)
	switch {
	case in != nil && !t.tooFarAhead(in.head.time):
		return max(horizon, in.head.time)
	case in != nil || t.lagging || t.cfg.IdleTimeout == 0 || t.streamTime == NoTime:
		return horizon
	}
	now := t.cfg.Now().UnixMilli()
	if !t.idle {
		t.idle, t.idleOffset = true, t.streamTime-now-t.cfg.IdleTimeout.Milliseconds()
	}
	return max(horizon, now+t.idleOffset)
}

// Horizon returns the time up to which the steps of a clock are being taken.
func (t *Task) Horizon(wallClock bool) int64 {
	if wallClock {
		return t.cfg.Now().UnixMilli()
	}
	return t.ready.horizon
}

// WakeAfter returns how soon Ready must be called again, even if no record comes.
// ok is false if only a record can make the task ready.
func (t *Task) WakeAfter() (d time.Duration, ok bool) {
	if !t.retryAt.IsZero() {
		return t.retryAt.Sub(t.cfg.Now()), true
	}
	var at int64 = Never
	if s := soonest(t.onWallClock); s != nil {
		at = s.earliest
	}
	if s := soonest(t.onStreamTime); s != nil && t.idle && !t.lagging && s.earliest != Never {
		at = min(at, max(s.earliest, t.streamTime)-t.idleOffset)
	}
	if at == Never {
		return time.Second, t.waiting
	}
	// The limit lets the task notice that the wall clock has been set.
	now := t.cfg.Now().UnixMilli()
	return time.Duration(min(max(at, now)-now, 1000)) * time.Millisecond, true
}

func (t *Task) tooFarAhead(ms int64) bool {
	if ms > t.latestAllowed {
		t.latestAllowed = t.cfg.Now().Add(t.cfg.MaxTimeAhead).UnixMilli()
	}
	return ms > t.latestAllowed
}

// EventTime returns the time by which a record falls in a window. ok is false, and
// the record is counted, if that is too far ahead of the wall clock.
func (t *Task) EventTime(timestamp time.Time) (ms int64, ok bool) {
	if timestamp.IsZero() {
		timestamp = t.cfg.Now()
	}
	ms = timestamp.UnixMilli()
	if t.tooFarAhead(ms) {
		t.counts.future = true
		return ms, false
	}
	return ms, true
}

// Now returns the wall clock's time.
func (t *Task) Now() time.Time { return t.cfg.Now() }

// StreamTime returns the time that the task has reached, or zero.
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

// AdvanceTo makes stream time move on as if a record of that time had come.
func (t *Task) AdvanceTo(target time.Time) { t.target = max(t.target, target.UnixMilli()) }
