// Package streamsmetrics exports the figures of a streams application to Prometheus.
// It is a package apart so that streams does not link Prometheus's client, and package
// metrics, which exports the codecs' counters, links no Kafka client.
//
// Each metric's name starts with kpress_streams_:
//
//	records_total{outcome}        committed records: processed, skipped or dead_lettered
//	handled_total                 records, committed or not; its rate is the throughput
//	late_records_total            records that came after a window of theirs had closed
//	future_records_total          records dated too far ahead
//	misplaced_records_total       records of tables whose keys belong in another partition
//	retries_total                 failures marked with streams.Retryable
//	commit_seconds                a summary of the commits that succeeded
//	rollbacks_total               times that a thread dropped its uncommitted work
//	lag{topic,partition}          offsets of an input that are yet to be processed
//	restored_records_total        changelog records replayed
//	restore_lag{topic,partition}  offsets of a changelog that are yet to be replayed
//	state{state}                  1 for the instance's state, and 0 for the others
package streamsmetrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kpress-go/kpress/streams"
)

// NewCollector returns a collector that reads app's figures at each scrape. For several
// applications, register a collector for each through prometheus.WrapRegistererWith.
func NewCollector(app *streams.App) prometheus.Collector { return collector{app} }

type collector struct{ app *streams.App }

func desc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("kpress_streams_"+name, help, labels, nil)
}

var (
	records    = desc("records_total", "Records whose outcome has been committed.", "outcome")
	handled    = desc("handled_total", "Records handled, committed or not.")
	late       = desc("late_records_total", "Records that came after a window of theirs had closed.")
	future     = desc("future_records_total", "Records dated too far ahead.")
	misplaced  = desc("misplaced_records_total", "Records of tables whose keys belong in another partition.")
	retries    = desc("retries_total", "Failures after which a record is tried again.")
	commits    = desc("commit_seconds", "Time taken by the commits that succeeded.")
	rollbacks  = desc("rollbacks_total", "Times that a thread dropped its uncommitted work.")
	lag        = desc("lag", "Offsets of an input that are yet to be processed.", "topic", "partition")
	restored   = desc("restored_records_total", "Changelog records replayed, for active and standby tasks.")
	restoreLag = desc("restore_lag", "Offsets of a changelog that are yet to be replayed.", "topic", "partition")
	state      = desc("state", "1 for the state that the instance is in.", "state")
)

var states = []streams.State{
	streams.StateJoining, streams.StateRestoring, streams.StateRunning, streams.StateStuck, streams.StateStopping, streams.StateStopped,
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{records, handled, late, future, misplaced, retries, commits, rollbacks, lag, restored, restoreLag, state} {
		out <- d
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	if c.app == nil {
		return
	}
	count := func(d *prometheus.Desc, n int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(n), labels...)
	}
	gauge := func(d *prometheus.Desc, n int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(n), labels...)
	}
	s := c.app.Stats()
	count(records, s.Processed, "processed")
	count(records, s.Skipped, "skipped")
	count(records, s.DeadLettered, "dead_lettered")
	count(handled, s.Handled)
	count(late, s.Late)
	count(future, s.Future)
	count(misplaced, s.Misplaced)
	count(retries, s.Retried)
	count(rollbacks, s.Rollbacks)
	count(restored, s.Restored)
	out <- prometheus.MustNewConstSummary(commits, uint64(s.Commits), s.CommitTime.Seconds(), nil)

	inputs, changelogs := c.app.Lags()
	for d, lags := range map[*prometheus.Desc]map[streams.TopicPartition]int64{lag: inputs, restoreLag: changelogs} {
		for tp, n := range lags {
			gauge(d, n, tp.Topic, strconv.Itoa(int(tp.Partition)))
		}
	}
	now := c.app.State()
	for _, st := range states {
		if st == now {
			gauge(state, 1, string(st))
		} else {
			gauge(state, 0, string(st))
		}
	}
}
