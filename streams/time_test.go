package streams_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/streams"
)

// origin is where the times of these tests count from, in seconds.
var origin = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return origin.Add(time.Duration(seconds) * time.Second) }
func sec(t time.Time) int      { return int(t.Sub(origin) / time.Second) }

// dated parses "key=value@seconds".
func dated(event string) text {
	pair, seconds, _ := strings.Cut(event, "@")
	key, value, _ := strings.Cut(pair, "=")
	return text{Key: key, Value: value, Timestamp: at(must(strconv.Atoi(seconds)))}
}

func show(records []text) string {
	var out []string
	for _, r := range records {
		out = append(out, fmt.Sprintf("%s=%s@%d", r.Key, r.Value, sec(r.Timestamp)))
	}
	return strings.Join(out, " ")
}

// play writes events to a topic, and returns what has reached "out", in the same form.
func play(t *testing.T, d *streams.TestDriver, topic, events string) string {
	t.Helper()
	for event := range strings.FieldsSeq(events) {
		noError(t, streams.NewTestTopic(d, topic, str, str).Write(dated(event)))
	}
	return output(d)
}

func output(d *streams.TestDriver) string {
	return show(must(streams.NewTestTopic(d, "out", str, str).Read()))
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// play sends events to partition 0 of a topic.
func (c *cluster) play(topic, events string) {
	var records []*kgo.Record
	for event := range strings.FieldsSeq(events) {
		r := dated(event)
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(r.Key), Value: []byte(r.Value), Timestamp: r.Timestamp})
	}
	c.produce(records...)
}

// awaitOutput waits until "out" has as many records as want, and compares them.
func (c *cluster) awaitOutput(t *testing.T, want string) {
	t.Helper()
	var got []text
	for _, r := range c.awaitRecords("out", len(strings.Fields(want))) {
		got = append(got, text{Key: string(r.Key), Value: string(r.Value), Timestamp: r.Timestamp})
	}
	wantText(t, show(got), want)
}

// reminders sets a timer for as many seconds ahead as a record's value says, and
// cancels it for any other value. The timer of the key "bad" fails.
func reminders(timers *streams.Timers[string, string], clock streams.Clock) *streams.Topology {
	t := new(streams.Topology)
	fired := streams.FromTimers(t, timers)
	streams.Process(streams.From(t, "in", str, str), func(ctx *streams.Context, r text, _ func(text)) error {
		seconds, err := strconv.ParseFloat(strings.TrimSuffix(r.Value, "!"), 64)
		if err != nil {
			return timers.Cancel(ctx, r.Key)
		}
		from := r.Timestamp
		if clock == streams.WallClock {
			from = ctx.Now().Truncate(time.Millisecond)
		}
		err = timers.Set(ctx, r.Key, r.Value, from.Add(time.Duration(seconds*float64(time.Second))))
		return errors.Join(err, expect(!strings.HasSuffix(r.Value, "!"), "refused"))
	}, timers)
	streams.MapValues(fired, func(key, value string) (string, error) {
		return value, expect(key != "bad", "a bad timer")
	}).To("out", str, str)
	return t
}

func streamReminders() *streams.Topology {
	return reminders(streams.DiskTimers("timers", streams.StreamTime, str, str), streams.StreamTime)
}

func TestTimersOnStreamTime(t *testing.T) {
	d := must(streams.NewTestDriver(streamReminders(), streams.WithDeadLetterTopic("dead"), quiet))
	wantText(t, play(t, d, "in", "a=10@0 b=5@1 c=5@2 d=3@2 c=cancel@3 d=20@4"), "")
	// A timer fires before the record that carries time to it, which so cannot cancel it.
	wantText(t, play(t, d, "in", "a=cancel@10"), "b=5@6 a=10@10")
	wantText(t, play(t, d, "in", "late=1@0"), "late=1@1")
	// A record that fails neither sets a timer nor replaces one.
	wantText(t, play(t, d, "in", "e=1!@11 d=1!@11 bad=2@11 f=3@11"), "")
	noError(t, d.AdvanceStreamTime(at(100)))
	wantText(t, output(d), "f=3@14 d=20@24")
	wantText(t, show(must(streams.NewTestTopic(d, "dead", str, str).Read())), "e=1!@11 d=1!@11 bad=2@13")
	noError(t, d.AdvanceStreamTime(at(200)))
	wantText(t, output(d), "")
}

func TestFailedTimerStaysUnderTheStopPolicy(t *testing.T) {
	d := must(streams.NewTestDriver(streamReminders()))
	play(t, d, "in", "bad=1@0")
	for range 2 {
		err := d.AdvanceStreamTime(at(5))
		wantError(t, err, nil, "test-timers-changelog", "offset -1", "a bad timer")
		if _, ok := errors.AsType[*streams.RecordError](err); !ok {
			t.Errorf("got a %T", err)
		}
	}
	err := streams.NewTestTopic(must(streams.NewTestDriver(streamReminders())), "in", str, str).Write(text{Value: "1", Timestamp: origin.AddDate(-3000, 0, 0)})
	wantError(t, err, nil, "years 1 to 9999")
}

func TestTimersOnTheWallClock(t *testing.T) {
	d := must(streams.NewTestDriver(reminders(streams.MemoryTimers("timers", streams.WallClock, str, str), streams.WallClock)))
	noError(t, d.AdvanceWallClock(0))
	wantText(t, pipe(t, d, "a=60", "b=30"), "")
	noError(t, d.AdvanceStreamTime(time.Now().Add(time.Hour)))
	noError(t, d.AdvanceWallClock(29*time.Second))
	wantText(t, pipe(t, d), "")
	noError(t, d.AdvanceWallClock(time.Second))
	wantText(t, pipe(t, d), "b=30")
	noError(t, d.AdvanceWallClock(time.Hour))
	wantText(t, pipe(t, d), "a=60")
	wantError(t, d.AdvanceWallClock(-1), nil, "cannot go back")
}

func TestIdleTimeoutMovesStreamTime(t *testing.T) {
	for timeout, want := range map[time.Duration]string{0: "", 5 * time.Second: "a=10@10"} {
		d := must(streams.NewTestDriver(streamReminders(), streams.WithIdleTimeout(timeout)))
		noError(t, d.AdvanceWallClock(0))
		play(t, d, "in", "a=10@0 b=11@0")
		noError(t, d.AdvanceWallClock(14*time.Second))
		wantText(t, output(d), "")
		noError(t, d.AdvanceWallClock(time.Second))
		wantText(t, output(d), want)
	}
}

func ticking(clock streams.Clock, interval time.Duration) *streams.Topology {
	t := new(streams.Topology)
	ticks := streams.Ticks(streams.From(t, "in", str, str), clock, interval)
	streams.Map(ticks, func(id streams.TaskID, _ time.Time) (string, string, error) { return id.String(), "", nil }).To("out", str, str)
	return t
}

func TestTicks(t *testing.T) {
	d := must(streams.NewTestDriver(ticking(streams.StreamTime, 10*time.Second)))
	wantText(t, play(t, d, "in", "k@3 k@9 k@10 k@5 k@19 k@57 k@59 k@61"), "0_0=@10 0_0=@20 0_0=@60")

	d = must(streams.NewTestDriver(ticking(streams.WallClock, time.Minute)))
	noError(t, d.AdvanceWallClock(0))
	for range 3 {
		noError(t, d.AdvanceWallClock(time.Minute))
		wantText(t, pipe(t, d), "0_0=")
	}
}

// clockReader writes the stream time at each record. A value, if any, is the record's time.
func clockReader() *streams.Topology {
	t := new(streams.Topology)
	in := streams.From(t, "in", str, str).Timestamps(func(_, value string) (time.Time, error) {
		if value == "zero" {
			return time.Time{}, nil
		}
		return at(must(strconv.Atoi(value))), nil
	})
	streams.ProcessValues(in, func(ctx *streams.Context, _ text, emit func(string)) error {
		emit(fmt.Sprint(sec(ctx.StreamTime())))
		return nil
	}).To("out", str, str)
	return t
}

func TestStreamTimeFromContent(t *testing.T) {
	d := must(streams.NewTestDriver(clockReader(), streams.WithSkipOnError(), quiet))
	wantText(t, play(t, d, "in", "a=5@99 b=3@99 c=panic@99 d=zero@99 e=8@0"), "a=5@5 b=5@3 e=8@8")
	future := sec(time.Now().Add(2 * time.Hour))
	wantText(t, play(t, d, "in", fmt.Sprintf("f=%d@0 g=9@0", future)), fmt.Sprintf("f=8@%d g=9@9", future))
	if got := d.Stats(); got != (streams.Stats{Processed: 5, Skipped: 2, Future: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestStreamTimeSurvivesAMove(t *testing.T) {
	bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
		c := newCluster(t, 1)
		first := c.start(clockReader(), streams.WithGuarantee(g))
		c.play("in", "a=50@0")
		c.awaitCommits("in")
		first.stop()
		c.start(clockReader(), streams.WithGuarantee(g))
		c.play("in", "b=7@0")
		c.awaitOutput(t, "a=50@50 b=50@7")
	})
}

func TestTimersSurviveAMove(t *testing.T) {
	bothGuarantees(t, func(t *testing.T, g streams.Guarantee) {
		c := newCluster(t, 1)
		first := c.start(streamReminders(), streams.WithGuarantee(g))
		c.play("in", "a=5@0 b=50@0 c=60@0 d=70@0 c=cancel@10")
		c.awaitCommits("in")
		first.stop()
		c.start(streamReminders(), streams.WithGuarantee(g))
		c.play("in", "d=cancel@20 e=0@100")
		c.awaitOutput(t, "a=5@5 b=50@50 e=0@100")
	})
}

// With no record to wake a thread or to move an offset, output must still be committed.
func TestTimePassesWithoutRecords(t *testing.T) {
	t.Run("tick", func(t *testing.T) {
		c := newCluster(t, 1)
		c.start(ticking(streams.WallClock, 20*time.Millisecond), exactlyOnce)
		c.awaitRecords("out", 3)
	})
	t.Run("timer", func(t *testing.T) {
		c := newCluster(t, 1)
		c.start(reminders(streams.MemoryTimers("timers", streams.WallClock, str, str), streams.WallClock), exactlyOnce)
		c.play("in", "a=0.3@0")
		c.awaitRecords("out", 1)
	})
	t.Run("idle", func(t *testing.T) {
		c := newCluster(t, 1)
		c.start(streamReminders(), exactlyOnce, streams.WithIdleTimeout(100*time.Millisecond))
		c.play("in", "a=0.3@0 b=1000@0")
		c.awaitOutput(t, "a=0.3@0")
	})
}

// flaky fails while down says so, after a write that must not stay.
func flaky(down func(key string) bool) *streams.Topology {
	t := new(streams.Topology)
	counts := streams.Count(streams.From(t, "in", str, str), memoryCounts).Stream()
	streams.MapValues(counts, func(key string, n int64) (string, error) {
		if down(key) {
			return "", fmt.Errorf("looking up: %w", streams.Retryable(errors.New("503")))
		}
		return fmt.Sprint(n), streams.Retryable(nil)
	}).To("out", str, str)
	return t
}

func TestRetryableErrorBacksOff(t *testing.T) {
	failures := 3
	d := must(streams.NewTestDriver(flaky(func(string) bool { failures--; return failures >= 0 }), streams.WithSkipOnError(), quiet))
	noError(t, d.AdvanceWallClock(0))
	wantText(t, pipe(t, d, "a=", "a="), "")
	for _, ms := range []int{100, 200, 399} {
		noError(t, d.AdvanceWallClock(time.Duration(ms)*time.Millisecond))
		wantText(t, pipe(t, d), "")
	}
	noError(t, d.AdvanceWallClock(time.Millisecond))
	wantText(t, pipe(t, d), "a=1 a=2")
	if got := d.Stats(); got != (streams.Stats{Processed: 2, Retried: 3}) {
		t.Errorf("got %+v", got)
	}
}

func TestRetryHoldsUpOnlyItsTask(t *testing.T) {
	c := newCluster(t, 2)
	up := make(chan struct{})
	in := c.start(flaky(func(key string) bool {
		select {
		case <-up:
			return false
		default:
			return key == "slow"
		}
	}), exactlyOnce)
	c.produce(&kgo.Record{Topic: "in", Key: []byte("slow"), Value: []byte{}})
	eventually(t, "retries", func() error { return expect(in.Stats().Retried >= 2, "got %+v", in.Stats()) })
	c.produce(&kgo.Record{Topic: "in", Partition: 1, Key: []byte("quick"), Value: []byte{}})
	wantText(t, string(c.awaitRecords("out", 1)[0].Key), "quick")
	close(up)
	for _, r := range c.awaitRecords("out", 2) {
		wantText(t, string(r.Value), "1")
	}
}

func TestTimersAgainstModel(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 3))
		d := must(streams.NewTestDriver(streamReminders(), streams.WithSkipOnError(), quiet))
		pending, now := map[string]text{}, -1000
		var want []text
		fire := func() {
			for _, timer := range slices.SortedFunc(maps.Values(pending), func(a, b text) int {
				return cmp.Or(a.Timestamp.Compare(b.Timestamp), strings.Compare(a.Key, b.Key))
			}) {
				if sec(timer.Timestamp) <= now {
					want = append(want, timer)
					delete(pending, timer.Key)
				}
			}
		}
		for _, e := range disordered(rng, 300) {
			delay := rng.IntN(20)
			e.Value = []string{"cancel", fmt.Sprint(delay, "!"), fmt.Sprint(delay), fmt.Sprint(delay)}[rng.IntN(4)]
			noError(t, streams.NewTestTopic(d, "in", str, str).Write(e))
			now = max(now, sec(e.Timestamp))
			fire()
			if e.Value == "cancel" {
				delete(pending, e.Key)
			} else if !strings.HasSuffix(e.Value, "!") {
				pending[e.Key] = text{Key: e.Key, Value: e.Value, Timestamp: at(sec(e.Timestamp) + delay)}
			}
			fire()
		}
		wantText(t, output(d), show(want))
	}
}
