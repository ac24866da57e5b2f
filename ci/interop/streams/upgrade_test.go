//go:build linux

package streams_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

// Today's word count takes over from the released one, works in a group with it
// under either's lead, and can be rolled back.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	brokers := harness.Brokers(t)
	released, current := buildProgram(t, harness.ReleasedSource(t), "./examples/wordcount"), buildGo(t)
	for _, guarantee := range []string{atLeastOnce, exactlyOnce} {
		t.Run(guarantee, func(t *testing.T) {
			t.Parallel()
			input := harness.Topic(t, brokers, partitions)
			producer := harness.Client(t, brokers, kgo.DefaultProduceTopic(input), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
			app := newApplication(t, released, brokers, input, partitions, "processing.guarantee="+guarantee,
				"num.standby.replicas=1", "compression.type=zstd", "commit.interval.ms=200", "heartbeat.interval.ms=200")
			line := text(2000)
			words := strings.Fields(string(line()))
			count := func(group ...*process) {
				t.Helper()
				harness.Eventually(t, "agreement", func(ctx context.Context) error { return settled(ctx, group, words) })
				produce(t, producer, 500, func() *kgo.Record { return kgo.SliceRecord(line()) })
				harness.Eventually(t, "the last commit", app.caughtUp)
				checkCounts(t, guarantee, group, sequentialCount(t, brokers, input), words)
			}
			restart := func(p *process, as program) {
				p.stop()
				p.program = as
				p.start()
			}

			first := app.start()
			count(first)

			marks := map[*process]int{first: len(first.log())}
			restart(first, current)
			count(first)
			if lengths := restores(t, []*process{first}, marks); len(lengths) != partitions || slices.Max(lengths) > 0 {
				t.Errorf("the upgrade replayed %v records, want none in each task", lengths)
			}

			// The member that has been there longest leads.
			second := app.start()
			count(first, second)
			restart(first, current)
			count(first, second)

			// With no state folder, all comes from a changelog that both have written.
			first.stop()
			second.stop()
			app.program = current
			third := app.start()
			count(third)
			restart(third, released)
			count(third)

			for _, p := range []*process{first, second, third} {
				if strings.Contains(p.log(), "rebuilding") {
					t.Errorf("%s rebuilt a store", p.host)
				}
			}
		})
	}
}
