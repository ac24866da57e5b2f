package sample

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
)

// rateWindow takes in both the busy and the quiet hours.
const rateWindow = 24 * time.Hour

// A Rate is the mean pace of a topic's writers, by the records' timestamps.
type Rate struct {
	BytesPerSecond float64 // uncompressed; zero if the timestamps do not tell
	Span           time.Duration
	Until          time.Time
}

// measureRate counts the offsets of the day before the sample's newest record.
// Offsets count what compaction has since removed, as a rate of writing should.
func measureRate(ctx context.Context, admin *kadm.Client, s *Sample, logs map[int32]span) (Rate, error) {
	var until int64
	for _, r := range s.Records {
		until = max(until, r.UnixMilli)
	}
	until = min(until, time.Now().UnixMilli()) // a record may be dated ahead
	firsts, err := admin.ListOffsetsAfterMilli(ctx, max(until-rateWindow.Milliseconds(), 0), s.Name)
	if err := errors.Join(err, firsts.Error()); err != nil {
		return Rate{}, err
	}
	var offsets int64
	since := until
	for p, log := range logs {
		if first, ok := firsts.Lookup(s.Name, p); ok && first.Offset < log.end && first.Timestamp >= 0 {
			offsets += log.end - first.Offset
			since = min(since, first.Timestamp)
		}
	}
	rate := Rate{Span: time.Duration(until-since) * time.Millisecond, Until: time.UnixMilli(until)}
	if rate.Span > 0 {
		rate.BytesPerSecond = float64(offsets) * s.bytesPerOffset / rate.Span.Seconds()
	}
	return rate, nil
}
