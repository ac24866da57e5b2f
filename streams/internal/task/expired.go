package task

import (
	"errors"
	"slices"
	"time"

	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/state"
	"github.com/kpress-go/kpress/streams/internal/watermark"
)

// A CutLog is a changelog that has lost its first records, as earlier releases let
// those of windows do.
type CutLog struct {
	Start, End int64
	// Retention is the least age of the records that were lost.
	Retention time.Duration
	state.Coverage
}

// MendWindows has the next commit log the entries of a segmented store that log may lack.
// It returns false if the store may lack them too.
func (t *Task) MendWindows(store *graph.PlannedStore, log CutLog) (ok bool, err error) {
	i := slices.IndexFunc(t.windows, func(w *Windows) bool { return w.store == store })
	if i < 0 {
		return true, nil
	}
	w := t.windows[i]
	if err := w.refresh(); err != nil {
		return true, err
	}

	// No entry is dated much after it was written. Nor was it written after stream time had
	// closed the first entry that is left.
	lostUpTo := t.readWall() - log.Retention.Milliseconds() + t.cfg.MaxTimeAhead.Milliseconds()
	if log.Rebuilt && log.FirstSegment < lostUpTo {
		lostUpTo = min(lostUpTo, log.FirstSegment+w.Width-1+w.spec.Delay-1)
	}
	lostUpTo = state.Floor(lostUpTo, max(w.spec.Advance, 1))

	wholeFrom := log.Start
	if lostUpTo >= w.floor && lostUpTo > watermark.Before(w.expiry.clock.flow.lead, w.spec.Delay+w.spec.Retain) {
		if log.Rebuilt {
			return false, nil
		}
		wholeFrom = log.End
		err = w.RewriteRange(state.Range{To: string(state.AppendTime(nil, lostUpTo+1)), Bounded: true})
	}
	err = errors.Join(err, w.Rewrite(state.NoteKey))
	w.SetWhole(wholeFrom)
	return true, err
}
