//go:build linux

package streams_test

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
	"github.com/kpress-go/kpress/streams"
)

const partitions = 6

func (p *process) get(ctx context.Context, path string, forwarded bool, body any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.host+path, nil)
	if err != nil {
		return err
	}
	if forwarded {
		req.Header.Set("Wordcount-Forwarded", "1")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s%s: %s", p.host, path, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(body)
}

// settled returns nil if the processes run equal shares of the tasks, with their
// standbys caught up, and agree on who owns each task and each word.
func settled(ctx context.Context, group []*process, words []string) error {
	var owners map[streams.TaskID]string
	for _, p := range group {
		var all []streams.StreamsMetadata
		if err := p.get(ctx, "/metadata", false, &all); err != nil {
			return err
		}
		view := map[streams.TaskID]string{}
		for _, md := range all {
			if len(all) != len(group) || len(md.ActiveTasks) != 2*partitions/len(group) {
				return fmt.Errorf("%s sees %d instances, and %d tasks on %s", p.host, len(all), len(md.ActiveTasks), md.Host)
			}
			for _, task := range md.ActiveTasks {
				view[task.ID] = md.Host
			}
			for _, task := range slices.Concat(md.ActiveTasks, md.StandbyTasks) {
				if md.Local && task.State != streams.StateRunning {
					return fmt.Errorf("%v on %s is %s", task.ID, p.host, task.State)
				}
			}
		}
		if len(view) != 2*partitions || owners != nil && !maps.Equal(view, owners) {
			return fmt.Errorf("%s sees %v, and another %v", p.host, view, owners)
		}
		owners = view
	}
	for _, word := range words {
		answers := 0
		for _, p := range group {
			// The first succeeds only if p asks the right instance, and the second only on that one.
			if err := p.get(ctx, "/counts/"+word, false, new(any)); err != nil {
				return err
			}
			if p.get(ctx, "/counts/"+word, true, new(any)) == nil {
				answers++
			}
		}
		if answers != 1 {
			return fmt.Errorf("%d instances own %s", answers, word)
		}
	}
	return nil
}

var restoredLine = regexp.MustCompile(`streams: restored task=\S+ records=(\d+)`)

// restores returns the length of each restore that the processes have logged since their marks.
func restores(t *testing.T, group []*process, marks map[*process]int) (lengths []int) {
	for _, p := range group {
		log := p.log()
		for _, match := range restoredLine.FindAllStringSubmatch(log[marks[p]:], -1) {
			n, err := strconv.Atoi(match[1])
			check(t, err)
			lengths = append(lengths, n)
		}
		marks[p] = len(log)
	}
	return lengths
}

// Two applications of three processes, one for each guarantee, read the same
// steady input and meet the same faults.
func TestFaults(t *testing.T) {
	t.Parallel()
	broker := harness.StartBrokerAndController(t)
	brokers, wordcount := broker.Brokers(), buildGo(t)
	input := harness.Topic(t, brokers, partitions)
	producer := harness.Client(t, brokers, kgo.DefaultProduceTopic(input), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))

	// Each part of the store gets about 10,000 keys, so that a full restore shows.
	const seeded = 10_000 * partitions
	n := 0
	produce(t, producer, seeded, func() *kgo.Record { n++; return kgo.StringRecord(fmt.Sprint("once", n)) })
	line := text(5000)
	words := strings.Fields(string(line()) + "once1 once2 once3 once4 once5 once6 once7 once8")
	stopFeeding := feed(t, producer, line)

	groups := map[string][]*process{}
	for _, guarantee := range []string{atLeastOnce, exactlyOnce} {
		app := newApplication(t, wordcount, brokers, input, partitions,
			"processing.guarantee="+guarantee, "num.standby.replicas=1", "num.stream.threads=2", "compression.type=zstd",
			"commit.interval.ms=200", "session.timeout.ms=4000", "heartbeat.interval.ms=200", "transaction.timeout.ms=5000",
			"repartition.purge.interval.ms=1000")
		groups[guarantee] = []*process{app.start(), app.start(), app.start()}
	}
	each := func(i int, f func(*process)) {
		for _, group := range groups {
			f(group[i])
		}
	}
	began := time.Now()
	settle := func(after string, down ...int) {
		t.Helper()
		for _, group := range groups {
			for _, i := range down {
				group = slices.Delete(slices.Clone(group), i, i+1)
			}
			harness.Eventually(t, "agreement after "+after, func(ctx context.Context) error { return settled(ctx, group, words) })
		}
		t.Logf("%4.1f s: settled after %s", time.Since(began).Seconds(), after)
	}
	settle("the start")
	for _, group := range groups {
		harness.Eventually(t, "the first counts", func(ctx context.Context) error {
			ends, err := group[0].admin.ListCommittedOffsets(ctx, group[0].changelog())
			var logged int64
			for _, end := range ends[group[0].changelog()] {
				logged += end.Offset
			}
			if err == nil && logged < seeded {
				err = fmt.Errorf("%d are logged", logged)
			}
			return err
		})
	}

	settle("the first counts")

	marks := map[*process]int{}
	for _, group := range groups {
		restores(t, group, marks)
	}
	each(0, (*process).kill)
	settle("kill -9", 0)
	for guarantee, group := range groups {
		lengths := restores(t, group[1:], marks)
		if t.Logf("%s: taking over replayed %v records", guarantee, lengths); len(lengths) < 2 || slices.Max(lengths) > seeded/partitions/4 {
			t.Errorf("%s: the standbys did not take over", guarantee)
		}
	}
	each(0, (*process).start)
	settle("its return")

	each(1, func(p *process) { p.signal(syscall.SIGSTOP) })
	settle("a pause past the session time-out", 1)
	each(1, func(p *process) { p.signal(syscall.SIGCONT) })
	settle("its end")

	for i := range 3 {
		each(i, func(p *process) { p.stop(); p.start() })
		settle("a restart")
	}

	each(2, func(p *process) {
		p.kill()
		check(t, os.RemoveAll(p.stateDir()))
		p.start()
	})
	settle("a wiped state.dir")

	broker.Restart()
	check(t, producer.ProduceSync(t.Context(), kgo.SliceRecord([]byte("last words"))).FirstErr())
	settle("a broker restart")
	stopFeeding()

	want := sequentialCount(t, brokers, input)
	for guarantee, group := range groups {
		harness.Eventually(t, "the last commit", group[0].caughtUp)
		settle("the last record")
		checkCounts(t, guarantee, group, want, words)
	}
}

// checkCounts compares the output, the changelog and the answers over HTTP with want.
func checkCounts(t *testing.T, guarantee string, group []*process, want map[string]int64, words []string) {
	app := group[0].application
	output, logged, served := map[string]int64{}, map[string]int64{}, map[string]int64{}
	readAll(t, app.brokers, app.output, func(r *kgo.Record) {
		n, err := strconv.ParseInt(string(r.Value), 10, 64)
		check(t, err)
		if last := output[string(r.Key)]; guarantee == exactlyOnce && n != last+1 {
			t.Fatalf("exactly once, %s went from %d to %d", r.Key, last, n)
		}
		output[string(r.Key)] = max(n, output[string(r.Key)]) // at least once, an old count may come again
	})
	readAll(t, app.brokers, app.changelog(), func(r *kgo.Record) { logged[string(r.Key)] = int64(binary.BigEndian.Uint64(r.Value)) })
	for i, word := range words {
		var body struct{ Count int64 }
		harness.Eventually(t, "an answer", func(ctx context.Context) error { return group[i%len(group)].get(ctx, "/counts/"+word, false, &body) })
		served[word] = body.Count
	}
	if len(output) != len(want) || len(logged) != len(want) {
		t.Errorf("%s: %d words in the output and %d in the changelog, want %d", guarantee, len(output), len(logged), len(want))
	}
	for where, got := range map[string]map[string]int64{"output": output, "changelog": logged, "stores": served} {
		var errs []error
		var total, extra int64
		for word, n := range got {
			if total, extra = total+want[word], extra+n-want[word]; n < want[word] || guarantee == exactlyOnce && n != want[word] {
				errs = append(errs, fmt.Errorf("%s is %d, want %d", word, n, want[word]))
			}
		}
		if t.Logf("%s, %s: %d words, %d counted again", guarantee, where, total, extra); len(errs) > 0 {
			t.Errorf("%s, %s: %d wrong counts, such as %v", guarantee, where, len(errs), errors.Join(errs[:min(len(errs), 5)]...))
		}
	}
}
