package main

import (
	"strconv"
	"strings"
	"time"
)

const startPointForms = "start, end, an offset, -N for N before the end, a time such as 2026-01-31T09:00:00Z, or an age such as 90m"

// A startPoint is where to begin: an offset, a distance from the end, or a time.
type startPoint struct {
	offset  int64
	fromEnd bool
	time    time.Time
}

// parseStartPoint reads --from. It also takes kcat's "beginning" and "s@MILLISECONDS".
func parseStartPoint(text string, now time.Time) (startPoint, error) {
	switch text {
	case "start", "beginning":
		return startPoint{}, nil
	case "end":
		return startPoint{fromEnd: true}, nil
	}
	digits, isMillis := strings.CutPrefix(text, "s@")
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		if isMillis {
			return startPoint{time: time.UnixMilli(n)}, nil
		}
		return startPoint{offset: n, fromEnd: n < 0}, nil
	}
	if age, err := time.ParseDuration(text); err == nil {
		return startPoint{time: now.Add(-age.Abs())}, nil
	}
	stamp := strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, stamp); err == nil {
			return startPoint{time: t}, nil
		}
	}
	for _, layout := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, stamp); err == nil {
			return startPoint{}, usagef("--from %q has no time zone; for UTC, write %s", text, t.Format(time.RFC3339))
		}
	}
	return startPoint{}, usagef("--from %q is not start, end or a whole number, nor a time such as 2026-01-31T09:00:00Z or an age such as 90m", text)
}
