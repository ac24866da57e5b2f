package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kpress-go/kpress/internal/kafka/offsetmeta"
	"github.com/kpress-go/kpress/streams/internal/graph"
)

// checkLosses fails unless the internal topics and the committed offsets belong together.
func (a Client) checkLosses(ctx context.Context, p *graph.Plan) error {
	internal := RepartitionTopics(p)
	// Changelogs go first, as theirs is the greater loss.
	for _, name := range slices.Sorted(maps.Keys(p.Stores)) {
		internal = slices.Insert(internal, 0, p.Stores[name].Changelog)
	}
	if len(internal) == 0 {
		return nil
	}
	committed, err := a.committedMetadata(ctx, p.ApplicationID)
	if err != nil {
		return err
	}
	if len(committed) == 0 {
		return a.checkUnused(ctx, p, internal)
	}
	// A topic that the offsets do not name is new to the topology.
	recorded := slices.DeleteFunc(internal, func(name string) bool {
		return !slices.ContainsFunc(committed, func(m offsetmeta.Meta) bool { return m.Internal.Has(name) })
	})
	topics, err := a.Await(ctx, newTopicPatience, recorded...)
	if missing, ok := errors.AsType[*MissingError](err); ok {
		return Lost(p, missing.Topic, "was deleted")
	} else if err != nil {
		return err
	}
	for _, name := range recorded {
		now := topics[name]
		if slices.ContainsFunc(committed, func(m offsetmeta.Meta) bool { return m.Cluster == now.Cluster && m.Internal.Replaced(name, now.ID) }) {
			return Lost(p, name, "was deleted and recreated")
		}
	}
	return nil
}

// checkUnused is for a group with no offsets. It fails if an internal topic has had
// records: a task commits before its first, so the offsets have been lost.
func (a Client) checkUnused(ctx context.Context, p *graph.Plan, internal []string) error {
	var topics map[string]Topic
	err := Retry(ctx, IsRetriable, func() (err error) {
		topics, err = a.describe(ctx, false, internal...)
		return err
	})
	if err != nil {
		return err
	}
	var partitions []graph.TopicPartition
	for name, topic := range topics {
		for n := range topic.Partitions {
			partitions = append(partitions, graph.TopicPartition{Topic: name, Partition: n})
		}
	}
	var ends map[graph.TopicPartition]int64
	listing, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	err = Retry(listing, IsRetriable, func() error {
		if ends = a.Ends(listing, partitions, true); len(ends) < len(partitions) {
			return fmt.Errorf("listing the ends of the internal topics: %w", kerr.LeaderNotAvailable)
		}
		return nil
	})
	maps.DeleteFunc(ends, func(_ graph.TopicPartition, end int64) bool { return end == 0 })
	if err != nil || len(ends) == 0 {
		return err
	}
	// Another instance may have begun meanwhile.
	if committed, err := a.committedMetadata(ctx, p.ApplicationID); err != nil || len(committed) > 0 {
		return err
	}
	return fmt.Errorf("%w: group %s has no committed offsets, as after a stop of longer than offsets.retention.minutes, but topic %s has results of its input, which would count twice. "+
		"To process the input again, %s. To keep the state, add --keep-topics, --input-topics and where to go on, such as --to-datetime",
		graph.ErrTopics, p.ApplicationID, slices.MinFunc(slices.Collect(maps.Keys(ends)), graph.TopicPartition.Compare).Topic, resetAdvice(p.ApplicationID))
}

// committedMetadata returns what goes with the group's offsets, once for each set of internal topics.
func (a Client) committedMetadata(ctx context.Context, group string) (all []offsetmeta.Meta, err error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	var offsets kadm.OffsetResponses
	err = Retry(ctx, IsRetriable, func() (err error) {
		offsets, err = kadm.NewClient(a.client).FetchOffsets(ctx, group)
		return err
	})
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("fetching the offsets of group %s: %w", group, err)
	}
	distinct := map[[2]string]offsetmeta.Meta{}
	offsets.Each(func(o kadm.OffsetResponse) {
		if m, _ := offsetmeta.Decode(o.Metadata); o.At >= 0 {
			distinct[[2]string{m.Cluster, string(m.Internal)}] = m
		}
	})
	return slices.Collect(maps.Values(distinct)), nil
}

// Lost returns the error for a topic that no longer has what goes with the committed offsets.
func Lost(p *graph.Plan, topic, what string) error {
	advice := fmt.Sprintf("To process the input again, %s. To go on without them, add --internal-topics %s --keep-offsets", resetAdvice(p.ApplicationID), topic)
	for _, store := range p.Stores {
		if store.Changelog == topic {
			return fmt.Errorf("%w: changelog %s %s, so entries that go with the committed offsets are gone from Kafka; local stores are kept. %s", graph.ErrTopics, topic, what, advice)
		}
	}
	if slices.Contains(RepartitionTopics(p), topic) {
		return fmt.Errorf("%w: repartition topic %s %s, so any records in it that were unread are gone. %s", graph.ErrTopics, topic, what, advice)
	}
	return fmt.Errorf("%w: topic %s %s while the application ran, and its unread records are lost; a restart reads the new topic of that name", graph.ErrTopics, topic, what)
}

// MayHaveLost returns the error for a changelog of windows that has dropped records by their age.
func MayHaveLost(p *graph.Plan, topic, what string) error {
	return fmt.Errorf("%w: changelog %s %s by their age, and they may have held windows that are still open. An instance that has the local store writes them again. "+
		"To process the input again, %s. To go on with what is left, run kafka-configs.sh --alter --entity-type topics --entity-name %[2]s --add-config retention.ms=-1,retention.bytes=-1",
		graph.ErrTopics, topic, what, resetAdvice(p.ApplicationID))
}

func resetAdvice(applicationID string) string {
	return "stop every instance and run kpress streams reset --application-id " + applicationID
}
