package streams

import (
	"time"

	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/task"
)

// Stats are an instance's figures since it was made. Records of sources and of
// repartition topics count alike.
type Stats struct {
	// Processed, Skipped and DeadLettered count records once they are committed.
	Processed    int64
	Skipped      int64
	DeadLettered int64
	// Restored counts the changelog records replayed, for active and standby tasks.
	Restored int64
	// Late counts the committed records that came after a window of theirs had closed.
	Late int64
	// Future counts the committed records dated too far ahead: see [WithMaxTimeAhead].
	Future int64
	// Misplaced counts the committed records of tables whose keys belong in another
	// partition: see [Topology.SetPartitioner].
	Misplaced int64
	// Retried counts the attempts that failed with a [Retryable] error.
	Retried int64

	// A [TestDriver] leaves the rest zero.

	// Handled counts records at once, and again if their work is redone.
	// Rate is its growth in a second, over the last ten.
	Handled int64
	Rate    float64
	// Commits counts those that succeeded, and CommitTime is how long they took in all.
	Commits    int64
	CommitTime time.Duration
	// Rollbacks counts how often a thread has dropped its uncommitted work.
	Rollbacks int64
	// Lag is how many offsets of its input the instance has yet to process.
	Lag int64
	// RestoreLag is how many offsets of changelogs it has yet to replay.
	RestoreLag int64
}

func exportStats(s task.Stats) Stats {
	return Stats{
		Processed: s.Processed, Skipped: s.Skipped, DeadLettered: s.DeadLettered, Restored: s.Restored,
		Late: s.Late, Future: s.Future, Misplaced: s.Misplaced, Retried: s.Retried,
	}
}

// Stats returns the instance's figures. It makes no request.
func (a *App) Stats() Stats {
	now := a.counters.Load()
	s := exportStats(now.Stats)
	s.Handled, s.Rate = now.Handled, now.Rate
	s.Commits, s.CommitTime, s.Rollbacks = now.Commits, now.CommitTime, now.Rollbacks
	for _, lag := range now.Inputs {
		s.Lag += lag
	}
	for _, lag := range now.Changelogs {
		s.RestoreLag += lag
	}
	return s
}

// Lags returns the Lag and the RestoreLag of [Stats] for each partition: the inputs of
// the active tasks, and the changelogs that are being replayed. It makes no request,
// so the end of an input may be five seconds old.
func (a *App) Lags() (inputs, changelogs map[TopicPartition]int64) {
	export := func(lags map[graph.TopicPartition]int64) map[TopicPartition]int64 {
		exported := make(map[TopicPartition]int64, len(lags))
		for tp, lag := range lags {
			exported[TopicPartition(tp)] = lag
		}
		return exported
	}
	now := a.counters.Load()
	return export(now.Inputs), export(now.Changelogs)
}

// These are states of an instance, beside [StateJoining], [StateRestoring] and [StateRunning].
const (
	// StateStuck is an instance that has given up its tasks, and waits for a function to return.
	StateStuck State = "stuck"
	// StateStopping is an instance that makes its last commit and leaves the group.
	StateStopping State = "stopping"
	// StateStopped is an instance before [App.Run] and after it.
	StateStopped State = "stopped"
)

// State returns what the instance is doing. It is [StateRunning] when it has its place
// in the group, and has restored all its active tasks.
func (a *App) State() State { return State(a.instance.State()) }

// WithStateListener calls listen when [App.State] changes, one call at a time and
// for the last time before [App.Run] returns. A state that passes quickly, or during
// a call, may be left out.
func WithStateListener(listen func(from, to State)) Option {
	return func(s *settings) {
		s.OnStateChange = nil
		if listen != nil {
			s.OnStateChange = func(from, to string) { listen(State(from), State(to)) }
		}
	}
}
