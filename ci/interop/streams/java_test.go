//go:build linux

package streams_test

import (
	"fmt"
	"maps"
	"math"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kpress-go/kpress/ci/interop/harness"
)

// lastValues returns the last value of each key, with its partition.
func lastValues(t *testing.T, brokers []string, topic string) map[string]string {
	last := map[string]string{}
	readAll(t, brokers, topic, func(r *kgo.Record) { last[string(r.Key)] = fmt.Sprintf("%q in partition %d", r.Value, r.Partition) })
	return last
}

func TestSameResultsAsJava(t *testing.T) {
	t.Parallel()
	brokers := harness.Brokers(t)
	input := harness.Topic(t, brokers, 5)
	producer := harness.Client(t, brokers, kgo.DefaultProduceTopic(input), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	line := text(5000)
	produce(t, producer, 3000, func() *kgo.Record { return kgo.SliceRecord(line()) })
	check(t, producer.ProduceSync(t.Context(), &kgo.Record{}, kgo.StringRecord(" naïve\t東京 🙂\r\n🙂 ")).FirstErr())

	settings := []string{"processing.guarantee=" + exactlyOnce, "compression.type=gzip", "transaction.timeout.ms=60000"}
	java := newApplication(t, harness.CompileJava(t, "testdata/WordCount.java").Command, brokers, input, 7, settings...)
	ours := newApplication(t, buildGo(t), brokers, input, 7, settings...)
	java.start()
	ours.start()
	harness.Eventually(t, "Java's count", java.caughtUp)
	harness.Eventually(t, "our count", ours.caughtUp)

	words := len(sequentialCount(t, brokers, input))
	for _, topics := range [][2]string{{java.output, ours.output}, {java.changelog(), ours.changelog()}} {
		want, got := lastValues(t, brokers, topics[0]), lastValues(t, brokers, topics[1])
		if len(want) != words || len(got) != words {
			t.Fatalf("%v have %d and %d words, want %d", topics, len(want), len(got), words)
		}
		for word := range want {
			if got[word] != want[word] {
				t.Fatalf("%s has %s = %s, and Java's has %s", topics[1], word, got[word], want[word])
			}
		}
	}

	for _, topics := range [][2]string{{java.repartition(), ours.repartition()}, {java.changelog(), ours.changelog()}} {
		var configs [2]map[string]string
		for i, topic := range topics {
			described, err := ours.admin.DescribeTopicConfigs(t.Context(), topic)
			check(t, err)
			configs[i] = map[string]string{}
			for _, c := range described[0].Configs {
				configs[i][c.Key] = c.MaybeValue()
			}
		}
		want, got := configs[0], configs[1]
		// The one intended difference: our internal topics take a record of any date.
		want["message.timestamp.after.max.ms"] = strconv.FormatInt(math.MaxInt64, 10)
		if !maps.Equal(got, want) {
			t.Errorf("%s has settings %v, want %v", topics[1], got, want)
		}
	}
}
