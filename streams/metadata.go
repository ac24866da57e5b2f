package streams

import (
	"slices"

	"github.com/kpress-go/kpress/streams/internal/engine"
	"github.com/kpress-go/kpress/streams/internal/graph"
	"github.com/kpress-go/kpress/streams/internal/group/assign"
	"github.com/kpress-go/kpress/streams/internal/state"
)

// A TaskID names one partition of one sub-topology.
type TaskID struct {
	Subtopology int   `json:"subtopology"`
	Partition   int32 `json:"partition"`
}

// String returns "<subtopology>_<partition>".
func (id TaskID) String() string {
	return assign.Task{Sub: id.Subtopology, Partition: id.Partition}.String()
}

// A TopicPartition names a partition.
type TopicPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
}

// String returns "<topic>-<partition>".
func (tp TopicPartition) String() string { return graph.TopicPartition(tp).String() }

// A State is what a task, a thread or an instance is doing.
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
	v, err := a.view()
	if err != nil {
		return local, err
	}
	share := v.assignment.Own()
	share.Instance = v.instance
	return v.describe(share, true), nil
}

// AllMetadata describes every instance that has an application.server. The list
// is empty until this instance has an assignment.
func (a *App) AllMetadata() (all []StreamsMetadata, err error) {
	v, err := a.view()
	if err != nil {
		return nil, err
	}
	return v.describeAll(nil), nil
}

// AllMetadataForStore is like [App.AllMetadata], but keeps only the tasks that have
// the store, and the instances that have such a task, active or standby. The list
// is empty for an unknown store.
func (a *App) AllMetadataForStore(store string) (all []StreamsMetadata, err error) {
	v, err := a.view()
	s := a.program.stores[store]
	if err != nil || s == nil {
		return nil, err
	}
	return v.describeAll(func(t assign.Task) bool { return t.Sub == s.Sub.ID }), nil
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
	p, err := local.placeKey(key, int32(max(len(local.parts), 1)))
	if err != nil || len(local.parts) == 0 {
		return nil, err
	}
	v, err := a.view()
	if err != nil {
		return nil, err
	}
	all = v.describeAll(func(t assign.Task) bool { return t == assign.Task{Sub: local.Sub.ID, Partition: p} })
	slices.SortStableFunc(all, func(x, y StreamsMetadata) int { return len(y.ActiveTasks) - len(x.ActiveTasks) })
	return all, nil
}

// A view is a running instance's assignment at one moment.
type view struct {
	plan       *graph.Plan
	engine     *engine.Engine
	instance   assign.Instance
	assignment assign.Assignment
}

func (a *App) view() (v view, err error) {
	if v.engine = a.instance.Engine(); v.engine == nil {
		return v, ErrNotRunning
	}
	v.plan = a.program.plan
	v.instance, v.assignment = v.engine.Assignment()
	return v, nil
}

func (a *App) localStore(name string) (local localStore, err error) {
	if local.boundStore, err = a.program.store(name); err != nil {
		return local, err
	}
	local.uncommitted = !a.program.settings.ExactlyOnce
	v, err := a.view()
	if err != nil || len(v.assignment.Partitions) == 0 {
		return local, err
	}
	local.parts = make([]*state.Store, v.assignment.Partitions[local.Sub.ID])
	for _, slot := range slices.Concat(v.assignment.Own().Active, v.assignment.Own().Standby) {
		if slot.Sub == local.Sub.ID {
			part := v.engine.Store(slot.Task, local.Index)
			local.parts[slot.Partition], local.loading = part, local.loading || part == nil
		}
	}
	return local, nil
}

func (a *App) globals() (map[string]boundGlobal, error) {
	_, err := a.view()
	return a.program.globals, err
}

func clientID(owner string, role Role) string { return engine.ClientID(owner, string(role)) }

// describeAll leaves out the tasks that keep rejects, and instances left with none.
func (v view) describeAll(keep func(assign.Task) bool) []StreamsMetadata {
	all := []StreamsMetadata{}
	for i, share := range v.assignment.Shares {
		if keep != nil {
			reject := func(s assign.Slot) bool { return !keep(s.Task) }
			share.Active = slices.DeleteFunc(slices.Clone(share.Active), reject)
			share.Standby = slices.DeleteFunc(slices.Clone(share.Standby), reject)
		}
		if share.Host != "" && (keep == nil || len(share.Active)+len(share.Standby) > 0) {
			all = append(all, v.describe(share, i == v.assignment.Self))
		}
	}
	return all
}

func (v view) describe(share assign.Share, local bool) StreamsMetadata {
	md := StreamsMetadata{
		Host: share.Host, ProcessID: share.ProcessID, Local: local,
		ClientIDs:   []string{clientID(share.ClientID, RoleAdmin), clientID(share.ClientID, RoleGroup)},
		ActiveTasks: v.describeTasks(share.Active, -1, local), StandbyTasks: v.describeTasks(share.Standby, -1, local),
	}
	if len(v.plan.Globals) > 0 {
		md.ClientIDs = append(md.ClientIDs, clientID(engine.GlobalThreadName(share.Instance), RoleRestoreConsumer))
	}
	for i := range share.Threads {
		name := engine.ThreadName(share.Instance, i)
		th := ThreadMetadata{
			Name: name, State: StateAssigned, ProducerID: clientID(name, RoleProducer),
			ActiveTasks: v.describeTasks(share.Active, i, local), StandbyTasks: v.describeTasks(share.Standby, i, local),
		}
		if local {
			th.State = StateRunning
			if len(v.assignment.Shares) == 0 {
				th.State = StateJoining
			}
			for _, slot := range v.assignment.Own().Active {
				if slot.Thread == i && v.stateOf(slot.Task) == StateRestoring {
					th.State = StateRestoring
				}
			}
		}
		md.Threads = append(md.Threads, th)
		md.ClientIDs = append(md.ClientIDs, clientID(name, RoleConsumer), clientID(name, RoleRestoreConsumer), th.ProducerID)
	}
	return md
}

func (v view) stateOf(id assign.Task) State {
	if v.engine.Ready(id) {
		return StateRunning
	}
	return StateRestoring
}

// describeTasks describes the slots of one thread, or of all if thread is negative.
func (v view) describeTasks(slots []assign.Slot, thread int, local bool) []TaskMetadata {
	tasks := []TaskMetadata{}
	for _, slot := range slices.SortedFunc(slices.Values(slots), func(x, y assign.Slot) int { return x.Compare(y.Task) }) {
		if thread >= 0 && slot.Thread != thread {
			continue
		}
		sub := v.plan.Subs[slot.Sub]
		md := TaskMetadata{ID: TaskID{slot.Sub, slot.Partition}, State: StateAssigned, Stores: []string{}, SourceTopics: sub.Topics()}
		if local {
			md.State = v.stateOf(slot.Task)
		}
		for _, topic := range md.SourceTopics {
			md.Partitions = append(md.Partitions, TopicPartition{topic, slot.Partition})
		}
		for _, store := range sub.Stores {
			md.Stores = append(md.Stores, store.Name)
		}
		tasks = append(tasks, md)
	}
	return tasks
}
