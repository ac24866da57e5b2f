package streams

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
)

// A plan is a checked topology, cut into sub-topologies, with an application's
// topic names and default serdes.
type plan struct {
	subs   []*subtopology
	stores map[string]*plannedStore
	// sinks are the topics written that are not internal.
	sinks []string
}

// A subtopology is a set of sources that share stores. Task p runs partition p of each.
type subtopology struct {
	id     int
	inputs []plannedInput
	stores []*plannedStore
}

type plannedInput struct {
	*source
	topic string
	// writer is the sub-topology that fills a repartition topic.
	writer *subtopology
}

type plannedStore struct {
	storeInfo
	store     AnyStore
	changelog string
	serdes    storeSerdes
	sub       *subtopology
	index     int // in sub.stores
}

// A builder makes one task's operations.
type builder struct {
	settings *settings
	ctx      *Context
	errs     []error
}

func (b *builder) errorf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	// Both ends of a repartition, or a table and its store, find the same fault.
	if !slices.ContainsFunc(b.errs, func(e error) bool { return e.Error() == err.Error() }) {
		b.errs = append(b.errs, err)
	}
}

var legalName = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

const maxTopicName = 249

// checkName checks a name, and the name of the topic made from it.
func (b *builder) checkName(what, name, topic string) {
	if !legalName.MatchString(name) || len(topic) > maxTopicName || name == "." || name == ".." {
		b.errorf("%s has an invalid name: use letters, digits, '.', '_' and '-', at most %d with any prefix and suffix", what, maxTopicName)
	}
}

func newPlan(t *Topology, s *settings) (*plan, error) {
	if t == nil || len(t.sources) == 0 {
		return nil, fmt.Errorf("%w: the topology has no source", ErrConfig)
	}
	for _, src := range t.sources {
		if slices.ContainsFunc(src.stores, func(s AnyStore) bool { return s == nil || reflect.ValueOf(s).IsNil() }) {
			return nil, fmt.Errorf("%w: a store below %v is nil", ErrConfig, src)
		}
	}
	b := &builder{settings: s, errs: slices.Clone(t.errs)}
	b.checkName("application.id", s.applicationID, s.applicationID)
	p := &plan{stores: map[string]*plannedStore{}}
	subOf := map[*source]*subtopology{}
	for _, src := range t.sources {
		if subOf[src] == nil {
			sub := &subtopology{id: len(p.subs)}
			p.subs = append(p.subs, sub)
			connect(t, src, sub, subOf)
		}
	}
	read := map[string]bool{}
	for _, src := range t.sources {
		sub, topic := subOf[src], s.topicOf(src)
		b.checkName(src.String(), src.name, topic)
		if read[topic] {
			b.errorf("%v appears twice; use one stream for both", src)
		}
		read[topic] = true
		sub.inputs = append(sub.inputs, plannedInput{src, topic, subOf[src.upstream]})
		for _, store := range src.stores {
			p.addStore(b, sub, store)
		}
		p.sinks = append(p.sinks, src.sinks...)
	}
	if s.deadLetterTopic != "" {
		p.sinks = append(p.sinks, s.deadLetterTopic)
		if read[s.deadLetterTopic] {
			b.errorf("the dead-letter topic %q is also a source", s.deadLetterTopic)
		}
	}
	for _, topic := range p.sinks {
		b.checkName(fmt.Sprintf("sink %q", topic), topic, topic)
	}
	for _, sub := range p.subs {
		newPipeline(b, sub, TaskID{}, sub.newParts()) // to find the missing serdes
	}
	if len(b.errs) > 0 {
		return nil, fmt.Errorf("%w: %w", ErrConfig, errors.Join(b.errs...))
	}
	return p, nil
}

// connect puts src, and all sources that share a store with it, in sub.
func connect(t *Topology, src *source, sub *subtopology, subOf map[*source]*subtopology) {
	subOf[src] = sub
	for _, other := range t.sources {
		if subOf[other] == nil && slices.ContainsFunc(other.stores, func(s AnyStore) bool { return slices.Contains(src.stores, s) }) {
			connect(t, other, sub, subOf)
		}
	}
}

func (p *plan) addStore(b *builder, sub *subtopology, store AnyStore) {
	info := store.info()
	if known := p.stores[info.name]; known != nil {
		if known.store != store {
			b.errorf("two stores are named %q", info.name)
		}
		return
	}
	planned := &plannedStore{info, store, b.settings.changelogOf(info.name), store.bind(b), sub, len(sub.stores)}
	b.checkName(store.String(), info.name, planned.changelog)
	p.stores[info.name] = planned
	sub.stores = append(sub.stores, planned)
}

func (p *plan) store(name string) (*plannedStore, error) {
	if s := p.stores[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrUnknownStore, name)
}

func (p *plan) usesDisk() bool {
	for _, s := range p.stores {
		if s.onDisk {
			return true
		}
	}
	return false
}

// sources returns each sub-topology's input topics.
func (p *plan) sources() [][]string {
	all := make([][]string, len(p.subs))
	for i, sub := range p.subs {
		all[i] = sub.topics()
	}
	return all
}

func (sub *subtopology) topics() []string {
	topics := make([]string, len(sub.inputs))
	for i, in := range sub.inputs {
		topics[i] = in.topic
	}
	return topics
}

// newParts returns a part, not yet opened, of each store.
func (sub *subtopology) newParts() []*storePart {
	parts := make([]*storePart, len(sub.stores))
	for i, s := range sub.stores {
		parts[i] = &storePart{plannedStore: s}
	}
	return parts
}

// widths returns each sub-topology's number of tasks, given the partitions of the
// external sources. One that reads only repartition topics is as wide as its
// widest writer.
func (p *plan) widths(partitions func(topic string) int32) ([]int32, error) {
	widths := make([]int32, len(p.subs))
	fixedBy := make([]string, len(p.subs))
	for i, sub := range p.subs {
		for _, in := range sub.inputs {
			if in.writer != nil {
				continue
			}
			n := partitions(in.topic)
			if fixedBy[i] != "" && n != widths[i] {
				return nil, fmt.Errorf("%w: %s has %d partitions and %s has %d, but they share a store and must be co-partitioned",
					ErrTopics, fixedBy[i], widths[i], in.topic, n)
			}
			widths[i], fixedBy[i] = n, in.topic
		}
	}
	for changed := true; changed; {
		changed = false
		for i, sub := range p.subs {
			for _, in := range sub.inputs {
				if fixedBy[i] == "" && widths[in.writer.id] > widths[i] {
					widths[i], changed = widths[in.writer.id], true
				}
			}
		}
	}
	return widths, nil
}
