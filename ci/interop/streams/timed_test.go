//go:build linux

package streams_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

// buildTimed builds testdata/timed. Its instances get args too.
func buildTimed(tb testing.TB) func(args ...string) program {
	timed := buildProgram(tb, ".", "./testdata/timed")
	return func(more ...string) program {
		return func(tb testing.TB, args ...string) *exec.Cmd { return timed(tb, append(args, more...)...) }
	}
}

// timedResults is what the job "everything" must make of the input, worked out slowly.
func timedResults(tb testing.TB, brokers []string, input string) map[string]string {
	type window struct {
		key   string
		start int64
	}
	type timer struct {
		value string
		at    int64
	}
	type task struct {
		now    int64
		counts map[window]int
		timers map[string]timer
	}
	results, tasks := map[string]string{}, map[int32]*task{}
	readAll(tb, brokers, input, func(r *kgo.Record) {
		if tasks[r.Partition] == nil {
			tasks[r.Partition] = &task{counts: map[window]int{}, timers: map[string]timer{}}
		}
		t, key, value, at := tasks[r.Partition], string(r.Key), string(r.Value), r.Timestamp.UnixMilli()
		t.now = max(t.now, at)
		fire := func() {
			for key, timer := range t.timers {
				if timer.at <= t.now {
					results["quiet "+timer.value] = key
					delete(t.timers, key)
				}
			}
		}
		fire()
		t.timers[key] = timer{value, at + 300}
		fire()
		if strings.HasSuffix(value, "0") {
			results["later "+value] = key
		}
		if start := at - at%1000; t.now < start+1200 {
			t.counts[window{key, start}]++
		}
		for w, n := range t.counts {
			if w.start+1200 <= t.now {
				results[fmt.Sprint("window ", w.key, " ", w.start)] = fmt.Sprint(n)
				delete(t.counts, w)
			}
		}
	})
	return results
}

// chaosTimed feeds records that are up to half a second late to final windows, and to
// timers on both clocks.
func chaosTimed(t *testing.T, brokers []string) ([]*process, func()) {
	input := harness.Topic(t, brokers, partitions)
	app := newApplication(t, buildTimed(t)("--job", "everything"), brokers, input, partitions, chaosSettings...)
	group := []*process{app.start(), app.start(), app.start()}
	producer := harness.Client(t, brokers, kgo.DefaultProduceTopic(input))
	ctx, stopFeeding := context.WithCancel(t.Context())
	var feeder sync.WaitGroup
	feeder.Go(func() {
		rng := rand.New(rand.NewPCG(1, 2))
		for i := 0; ctx.Err() == nil; i++ {
			r := kgo.KeyStringRecord(fmt.Sprint("k", rng.IntN(60)), fmt.Sprint(i))
			r.Timestamp = time.Now().Add(-time.Duration(rng.IntN(500)) * time.Millisecond)
			producer.Produce(t.Context(), r, nil) // the right results are worked out from what arrives
			time.Sleep(5 * time.Millisecond)
		}
	})
	t.Cleanup(feeder.Wait)
	return group, func() {
		stopFeeding()
		feeder.Wait()
		check(t, producer.Flush(t.Context()))
		harness.Eventually(t, "the last commit", func(ctx context.Context) error { return app.committed(ctx, input) })
		want := timedResults(t, brokers, input)
		harness.Eventually(t, "the last timer", func(context.Context) error {
			got := map[string]bool{}
			readAll(t, brokers, app.output, func(r *kgo.Record) {
				key := string(r.Key)
				if got[key] || want[key] != string(r.Value) {
					t.Fatalf("got %s = %s, want %q once; seen before: %v", key, r.Value, want[key], got[key])
				}
				got[key] = true
			})
			if len(got) != len(want) {
				return fmt.Errorf("got %d results of %d", len(got), len(want))
			}
			return nil
		})
		t.Logf("%d final windows and timers are exact", len(want))
	}
}

func TestWindowsAndTimersThroughFaults(t *testing.T) {
	t.Parallel()
	group, verify := chaosTimed(t, harness.Brokers(t))
	// progress waits for new results in every partition.
	progress := func() {
		app := group[0].application
		before, err := app.admin.FetchOffsets(t.Context(), app.id)
		if err != nil {
			before = nil // the group does not exist yet
		}
		harness.Eventually(t, "commits of every task", func(ctx context.Context) error {
			now, err := app.admin.FetchOffsets(ctx, app.id)
			for p := range int32(partitions) {
				was, _ := before.Lookup(app.input, p)
				if is, _ := now.Lookup(app.input, p); err == nil && is.At < was.At+40 {
					err = fmt.Errorf("partition %d is at %d, and was at %d", p, is.At, was.At)
				}
			}
			return err
		})
	}
	progress()
	group[0].kill() // its tasks move to the others
	progress()
	group[0].start() // and some move back, while another instance restarts
	group[1].kill()
	group[1].start()
	progress()
	verify()
}
