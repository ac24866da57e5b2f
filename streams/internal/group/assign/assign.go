package assign

import (
	"cmp"
	"slices"
)

// A Group is what the leader knows in a rebalance.
type Group struct {
	Members    []Subscription
	Partitions []int32 // by sub-topology
	Stateful   []bool  // by sub-topology
	Standbys   int
}

// Assign returns each member's share, in the order of g.Members.
//
// A task never goes to one member while another claims it: it is withheld, and
// the claimant rejoins once it has let go. A task stays with a member that has more
// of its state until the member that should have it has warmed up.
func Assign(g Group) []Share {
	if len(g.Members) == 0 {
		return nil
	}
	p := newPlan(g)
	now, goal := p.place()
	for task := range p.tasks {
		switch from, to := now[task], goal.at[task]; {
		case p.disputed[task]:
		case p.progress(to, task) < p.progress(from, task):
			p.active[from] = append(p.active[from], task)
			p.holders[task] = []int{from}
			p.addStandby(task, to)
			p.shares[to].WarmUp = append(p.shares[to].WarmUp, p.tasks[task])
		case p.owner[task] != nowhere && p.owner[task] != to:
			// Both keep their state through the round in which nobody runs it.
			p.addStandby(task, to)
			p.addStandby(task, from)
		default:
			p.active[to] = append(p.active[to], task)
			p.holders[task] = []int{to}
		}
	}
	p.placeStandbys(goal)
	for m := range p.shares {
		p.placeOnThreads(m)
	}
	return p.shares
}

// A plan is an assignment in the making. Tasks and members are indexes.
type plan struct {
	Group
	tasks    []Task
	owner    []int        // by task: the member that claims it
	thread   []int        // by task: the owner's thread
	disputed []bool       // by task: claimed twice
	held     [][]Progress // by member and task
	holders  [][]int      // by task: the members given a copy
	active   [][]int      // by member
	shares   []Share
}

func newPlan(g Group) *plan {
	p := &plan{Group: g, active: make([][]int, len(g.Members))}
	index := make(map[Task]int)
	for sub, n := range g.Partitions {
		for partition := range n {
			index[Task{sub, partition}] = len(p.tasks)
			p.tasks = append(p.tasks, Task{sub, partition})
		}
	}
	n := len(p.tasks)
	p.owner, p.thread = slices.Repeat([]int{nowhere}, n), make([]int, n)
	p.disputed, p.holders = make([]bool, n), make([][]int, n)
	for m, member := range g.Members {
		p.shares = append(p.shares, Share{Instance: member.Instance})
		held := make([]Progress, n)
		p.held = append(p.held, held)
		for w, tasks := range [][]Task{Behind: member.Behind, Current: member.Current} {
			for _, t := range tasks {
				if i, ok := index[t]; ok {
					held[i] = Progress(w)
				}
			}
		}
		for _, claim := range member.Claims {
			if i, ok := index[claim.Task]; ok {
				p.disputed[i] = p.owner[i] != nowhere
				p.owner[i], p.thread[i] = m, claim.Thread
				held[i] = max(held[i], Behind)
			}
		}
	}
	return p
}

func (p *plan) progress(member, task int) Progress {
	if !p.Stateful[p.tasks[task].Sub] {
		return Current
	}
	return p.held[member][task]
}

// place returns where each task can run at once, and where it should run.
func (p *plan) place() (now []int, goal *placement) {
	capacity := make([]int, len(p.Members))
	for m, member := range p.Members {
		capacity[m] = member.Threads
	}
	goal = newPlacement(p.tasks, len(p.Partitions), capacity, p.progress)
	for task, owner := range p.owner {
		if owner != nowhere {
			goal.put(task, owner)
		}
	}
	goal.fill()
	now = slices.Clone(goal.at)
	goal.level()
	return now, goal
}

func (p *plan) addStandby(task, member int) {
	if p.Stateful[p.tasks[task].Sub] {
		p.holders[task] = append(p.holders[task], member)
		share := &p.shares[member]
		share.Standby = append(share.Standby, Slot{p.tasks[task], len(share.Standby) % share.Threads})
	}
}

// placeStandbys tops up each task's copies. A member keeps the copies that it
// has, up to its fair part of them.
func (p *plan) placeStandbys(goal *placement) {
	var wanted, threads int
	for _, t := range p.tasks {
		if p.Stateful[t.Sub] {
			wanted += min(p.Standbys, len(p.Members)-1)
		}
	}
	for _, member := range p.Members {
		threads += member.Threads
	}
	load := make([]int, len(p.Members))
	hasRoom := func(m int) int { return min(max(wanted*p.Members[m].Threads-load[m]*threads, 0), 1) }
	for task, t := range p.tasks {
		for p.Stateful[t.Sub] && len(p.holders[task]) < min(p.Standbys+1, len(p.Members)) {
			best := nowhere
			for m := range p.Members {
				if !slices.Contains(p.holders[task], m) && (best == nowhere || cmp.Or(
					cmp.Compare(hasRoom(best), hasRoom(m)),
					cmp.Compare(p.progress(best, task), p.progress(m, task)),
					goal.compare(load, m, 1, best, 1),
				) < 0) {
					best = m
				}
			}
			p.addStandby(task, best)
			load[best]++
		}
	}
}

// placeOnThreads spreads a member's active tasks, moving few.
func (p *plan) placeOnThreads(member int) {
	share := &p.shares[member]
	tasks := make([]Task, len(p.active[member]))
	for i, task := range p.active[member] {
		tasks[i] = p.tasks[task]
	}
	b := newPlacement(tasks, len(p.Partitions), slices.Repeat([]int{1}, share.Threads), func(int, int) Progress { return Current })
	for i, task := range p.active[member] {
		if thread := p.thread[task]; p.owner[task] == member && thread >= 0 && thread < share.Threads {
			b.put(i, thread)
		}
	}
	b.fill()
	b.level()
	for i, t := range tasks {
		share.Active = append(share.Active, Slot{t, b.at[i]})
	}
}
