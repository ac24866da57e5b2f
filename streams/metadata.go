package streams

import (
	"fmt"
	"slices"

	"github.com/kpress-go/kpress/streams/internal/assign"
)

// A TaskID names one partition of one sub-topology.
type TaskID struct {
	Subtopology int   `json:"subtopology"`
	Partition   int32 `json:"partition"`
}

// String returns "<subtopology>_<partition>".
func (id TaskID) String() string { return fmt.Sprintf("%d_%d", id.Subtopology, id.Partition) }

func taskID(t assign.Task) TaskID { return TaskID{t.Sub, t.Partition} }

// A TopicPartition names a partition.
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// String returns "<topic>-<partition>".
func (tp TopicPartition) String() string { return fmt.Sprintf("%s-%d", tp.Topic, tp.Partition) }

// A State is what a task or a thread is doing.
type State string

const (
	// StateAssigned is all that is known of another instance's tasks and threads.
	StateAssigned State = "assigned"
	// StateJoining is a thread whose instance has no assignment yet, or has lost it.
	StateJoining State = "joining"
	// StateRestoring is a task that is catching up, or a thread with such an active task.
	StateRestoring State = "restoring"
	// StateRunning is a task whose stores can be queried, or a thread whose active tasks all run.
	StateRunning State = "running"
)

// StreamsMetadata describes an instance. Another instance's tasks are as of the
// last rebalance.
type StreamsMetadata struct { //nolint:revive // Kafka's name, beside ThreadMetadata and TaskMetadata
	// Host is application.server.
	Host      string `json:"host"`
	ProcessID string `json:"process_id"`
	// Local is true for the instance that was asked.
	Local bool `json:"local"`
	// ClientIDs are those of all its clients, its threads' included.
	ClientIDs    []string         `json:"client_ids"`
	Threads      []ThreadMetadata `json:"threads"`
	ActiveTasks  []TaskMetadata   `json:"active_tasks"`
	StandbyTasks []TaskMetadata   `json:"standby_tasks"`
}

// ThreadMetadata describes a thread.
type ThreadMetadata struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// ProducerID is the client id of its producer.
	ProducerID   string         `json:"producer_id"`
	ActiveTasks  []TaskMetadata `json:"active_tasks"`
	StandbyTasks []TaskMetadata `json:"standby_tasks"`
}

// TaskMetadata describes a task, and its sub-topology's stores and source topics.
type TaskMetadata struct {
	ID           TaskID           `json:"id"`
	State        State            `json:"state"`
	Partitions   []TopicPartition `json:"partitions"`
	Stores       []string         `json:"stores"`
	SourceTopics []string         `json:"source_topics"`
}

// LocalMetadata describes this instance. Like the other getters it works during
// a rebalance, and fails with [ErrNotRunning] outside [App.Run].
func (a *App) LocalMetadata() (local StreamsMetadata, err error) {
	err = a.withMember(func(m *member) error {
		share := m.share()
		share.Instance = m.instance
		local = m.describe(share, true)
		return nil
	})
	return local, err
}

// AllMetadata describes every instance that has an application.server. The list
// is empty until this instance has an assignment.
func (a *App) AllMetadata() (all []StreamsMetadata, err error) {
	err = a.withMember(func(m *member) error {
		all = m.describeAll(nil)
		return nil
	})
	return all, err
}

// AllMetadataForStore is like [App.AllMetadata], but keeps only the tasks that have
// the store, and the instances that have such a task, active or standby. The list
// is empty for an unknown store.
func (a *App) AllMetadataForStore(store string) (all []StreamsMetadata, err error) {
	err = a.withMember(func(m *member) error {
		if s := a.plan.stores[store]; s != nil {
			all = m.describeAll(func(t assign.Task) bool { return t.Sub == s.sub.id })
		}
		return nil
	})
	return all, err
}

// AllMetadataForKey is like [App.AllMetadataForStore], but keeps only the task that
// has key, which must be of the store's key type. The instance that runs it comes
// first, with the task in ActiveTasks; while the task changes hands there is none.
// An unknown store is [ErrUnknownStore].
func (a *App) AllMetadataForKey(store string, key any) (all []StreamsMetadata, err error) {
	local, err := a.localStore(store)
	if err != nil {
		return nil, err
	}
	p, err := local.partitionOf(key, max(len(local.parts), 1))
	if err != nil || len(local.parts) == 0 {
		return nil, err
	}
	err = a.withMember(func(m *member) error {
		all = m.describeAll(func(t assign.Task) bool { return t == assign.Task{Sub: local.sub.id, Partition: p} })
		return nil
	})
	slices.SortStableFunc(all, func(x, y StreamsMetadata) int { return len(y.ActiveTasks) - len(x.ActiveTasks) })
	return all, err
}

func (a *App) withMember(f func(*member) error) error {
	r := a.running.Load()
	if r == nil {
		return ErrNotRunning
	}
	r.member.mu.Lock()
	defer r.member.mu.Unlock()
	return f(r.member)
}

func (a *App) localStore(name string) (local localStore, err error) {
	if local.plannedStore, err = a.plan.store(name); err != nil {
		return local, err
	}
	local.uncommitted = a.settings.guarantee == AtLeastOnce
	err = a.withMember(func(m *member) error {
		if len(m.assignment.Partitions) == 0 {
			return nil
		}
		local.parts = make([]*storePart, m.assignment.Partitions[local.sub.id])
		for _, slot := range slices.Concat(m.share().Active, m.share().Standby) {
			if slot.Sub != local.sub.id {
				continue
			}
			if stores, ready := m.tasks[slot.Task].status(); ready {
				local.parts[slot.Partition] = stores[local.index]
			} else {
				local.loading = true
			}
		}
		return nil
	})
	return local, err
}

// describeAll leaves out the tasks that keep rejects, and instances left with none.
func (m *member) describeAll(keep func(assign.Task) bool) []StreamsMetadata {
	all := []StreamsMetadata{}
	for i, share := range m.assignment.Shares {
		if keep != nil {
			reject := func(s assign.Slot) bool { return !keep(s.Task) }
			share.Active = slices.DeleteFunc(slices.Clone(share.Active), reject)
			share.Standby = slices.DeleteFunc(slices.Clone(share.Standby), reject)
		}
		if share.Host != "" && (keep == nil || len(share.Active)+len(share.Standby) > 0) {
			all = append(all, m.describe(share, i == m.assignment.Self))
		}
	}
	return all
}

func (m *member) describe(share assign.Share, local bool) StreamsMetadata {
	md := StreamsMetadata{
		Host: share.Host, ProcessID: share.ProcessID, Local: local,
		ClientIDs:   []string{clientID(share.ClientID, RoleAdmin), clientID(share.ClientID, RoleGroup)},
		ActiveTasks: m.describeTasks(share.Active, -1, local), StandbyTasks: m.describeTasks(share.Standby, -1, local),
	}
	for i := range share.Threads {
		name := threadName(share.Instance, i)
		th := ThreadMetadata{
			Name: name, State: StateAssigned, ProducerID: clientID(name, RoleProducer),
			ActiveTasks: m.describeTasks(share.Active, i, local), StandbyTasks: m.describeTasks(share.Standby, i, local),
		}
		if local {
			th.State = StateRunning
			if len(m.assignment.Shares) == 0 {
				th.State = StateJoining
			}
			for _, slot := range m.share().Active {
				if slot.Thread == i && m.stateOf(slot.Task) == StateRestoring {
					th.State = StateRestoring
				}
			}
		}
		md.Threads = append(md.Threads, th)
		md.ClientIDs = append(md.ClientIDs, clientID(name, RoleConsumer), clientID(name, RoleRestoreConsumer), th.ProducerID)
	}
	return md
}

func (m *member) stateOf(id assign.Task) State {
	if _, ready := m.tasks[id].status(); ready {
		return StateRunning
	}
	return StateRestoring
}

// describeTasks describes the slots of one thread, or of all if thread is negative.
func (m *member) describeTasks(slots []assign.Slot, thread int, local bool) []TaskMetadata {
	tasks := []TaskMetadata{}
	for _, slot := range slices.SortedFunc(slices.Values(slots), func(x, y assign.Slot) int { return x.Compare(y.Task) }) {
		if thread >= 0 && slot.Thread != thread {
			continue
		}
		sub := m.plan.subs[slot.Sub]
		md := TaskMetadata{ID: taskID(slot.Task), State: StateAssigned, Stores: []string{}, SourceTopics: sub.topics()}
		if local {
			md.State = m.stateOf(slot.Task)
		}
		for _, topic := range md.SourceTopics {
			md.Partitions = append(md.Partitions, TopicPartition{topic, slot.Partition})
		}
		for _, store := range sub.stores {
			md.Stores = append(md.Stores, store.name)
		}
		tasks = append(tasks, md)
	}
	return tasks
}
