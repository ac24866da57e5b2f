package streams

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kpress-go/kpress/streams/internal/assign"
)

// A member is the instance's place in the consumer group, as a kgo.GroupBalancer.
//
// The group client only joins and heartbeats: it is never told of its partitions.
// Threads read them with their own clients, and commit under the member's id and
// current generation. That is safe because a member claims a task in every join
// until it has stopped running it, and the leader gives a claimed task to nobody
// else. So a task has one owner for as long as the member id stays the same,
// which is called a session, and the broker refuses commits from any other id.
type member struct {
	*runtime
	client *kgo.Client

	mu         sync.Mutex
	id         string
	session    int
	assignment assign.Assignment // no shares until the session's first
	held       map[assign.Task]int
	claimed    []assign.Slot // in the last join
	joins      int
	joining    bool // a join is under way or has been asked for
	tasks      map[assign.Task]*task
}

// errNotOwner reports that the group may have given this instance's tasks away.
var errNotOwner = errors.New("this instance has lost its place in the group")

func (m *member) OnNewClient(cl *kgo.Client) { m.client = cl }
func (*member) ProtocolName() string         { return "kpress-streams" }
func (*member) IsCooperative() bool          { return true }

// OnGroupManageError stops the application if the client's rejoining cannot help.
func (m *member) OnGroupManageError(err error) {
	if isFatal(err) {
		m.fail(fmt.Errorf("streams: joining group %s: %w", m.applicationID, err))
	}
}

func (m *member) share() assign.Share {
	if len(m.assignment.Shares) == 0 {
		return assign.Share{}
	}
	return m.assignment.Shares[m.assignment.Self]
}

func (m *member) JoinGroupMetadata(topics []string, _ map[string][]int32, generation int32) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	if id, _ := m.client.GroupMetadata(); id != m.id {
		m.endSession()
		m.id = id
	}
	claims := maps.Clone(m.held)
	for _, slot := range m.share().Active {
		claims[slot.Task] = slot.Thread
	}
	m.claimed, m.joining = nil, true
	for t, thread := range claims {
		m.claimed = append(m.claimed, assign.Slot{Task: t, Thread: thread})
	}
	m.joins++
	sub := assign.Subscription{Instance: m.instance, Sources: m.plan.sources(), Claims: m.claimed, Joins: m.joins}
	for id, t := range m.tasks {
		if t.current.Load() {
			sub.Current = append(sub.Current, id)
		} else if t.hasState.Load() {
			sub.Behind = append(sub.Behind, id)
		}
	}
	meta := kmsg.NewConsumerMemberMetadata()
	meta.Version, meta.Topics, meta.Generation, meta.UserData = 3, topics, generation, assign.Encode(sub)
	return meta.AppendTo(nil)
}

func (m *member) ParseSyncAssignment(data []byte) (map[string][]int32, error) {
	a, err := m.decodeAssignment(data)
	if err != nil {
		m.fail(fmt.Errorf("%w: %w", ErrAssignment, err))
		return map[string][]int32{}, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// A broker older than Kafka 2.2 gives out the id in the join that succeeds.
	m.id, _ = m.client.GroupMetadata()
	m.assignment, m.joining = a, false
	m.logger.Info("streams: assigned", "active", taskIDs(m.share().Active), "standby", taskIDs(m.share().Standby), "instances", len(a.Shares))
	m.direct()
	m.rejoinIfDue()
	return map[string][]int32{}, nil
}

func (m *member) decodeAssignment(data []byte) (assign.Assignment, error) {
	var wire kmsg.ConsumerMemberAssignment
	if err := wire.ReadFrom(data); err != nil {
		return assign.Assignment{}, err
	}
	a, err := assign.DecodeAssignment(wire.UserData)
	switch {
	case err != nil:
		return a, err
	case a.Error != "":
		return a, errors.New(a.Error)
	case len(a.Partitions) != len(m.plan.subs) || a.Shares[a.Self].Instance != m.instance:
		return a, errors.New("the assignment is meant for another instance")
	}
	return a, nil
}

// direct tells each task what it is now to be.
func (m *member) direct() {
	duties := map[assign.Task]duty{}
	for _, slot := range m.share().Standby {
		duties[slot.Task] = duty{kind: standbyDuty, thread: slot.Thread}
	}
	for _, slot := range m.share().Active {
		duties[slot.Task] = duty{activeDuty, slot.Thread, m.session}
	}
	for id := range duties {
		m.track(id)
	}
	for id, t := range m.tasks {
		t.assign(duties[id])
	}
}

// track starts the goroutine of a task that is new to this instance.
func (m *member) track(id assign.Task) *task {
	if m.tasks[id] == nil {
		t := newTask(m.runtime, id)
		m.tasks[id] = t
		if m.ctx.Err() == nil {
			m.taskWorkers.Go(t.run)
		}
	}
	return m.tasks[id]
}

// endSession gives up all active tasks. They keep their stores up to date, as
// they may well be assigned here again.
func (m *member) endSession() {
	for _, slot := range m.share().Active {
		m.tasks[slot.Task].assign(duty{kind: standbyDuty, thread: slot.Thread})
	}
	m.session++
	m.assignment = assign.Assignment{}
	clear(m.held)
}

// expire ends a session that the broker no longer knows.
func (m *member) expire(session int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if session == m.session {
		m.endSession()
		m.client.ForceRebalance()
	}
}

// hold keeps a task claimed until release, whatever is assigned meanwhile. It
// fails if d is out of date.
func (m *member) hold(id assign.Task, d duty) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if d.session != m.session || !slices.Contains(m.share().Active, assign.Slot{Task: id, Thread: d.thread}) {
		return false
	}
	m.held[id] = d.thread
	return true
}

func (m *member) release(id assign.Task) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.held, id)
	m.rejoinIfDue()
}

// caughtUp is told when a standby has reached the end of its changelogs.
func (m *member) caughtUp() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rejoinIfDue()
}

// rejoinIfDue asks for the rebalance that completes a hand-over: once all revoked
// tasks have stopped, or all warm-ups have caught up.
func (m *member) rejoinIfDue() {
	if m.joining || m.ctx.Err() != nil {
		return
	}
	share, due := m.share(), false
	for _, claim := range m.claimed {
		if !slices.ContainsFunc(share.Active, func(s assign.Slot) bool { return s.Task == claim.Task }) {
			if _, held := m.held[claim.Task]; held {
				return
			}
			due = true
		}
	}
	cold := func(id assign.Task) bool { return m.tasks[id] == nil || !m.tasks[id].current.Load() }
	if due || len(share.WarmUp) > 0 && !slices.ContainsFunc(share.WarmUp, cold) {
		m.joining = true
		m.client.ForceRebalance()
	}
}

// credentials returns what a commit in session must carry.
func (m *member) credentials(session int) (id string, generation int32, err error) {
	// Read first: a generation that began after the session ended must not be used.
	id, generation = m.client.GroupMetadata()
	m.mu.Lock()
	defer m.mu.Unlock()
	if session != m.session || id != m.id {
		return "", 0, errNotOwner
	}
	return id, generation, nil
}

func taskIDs(slots []assign.Slot) []string {
	ids := make([]string, len(slots))
	for i, slot := range slots {
		ids[i] = taskID(slot.Task).String()
	}
	return ids
}
