package assign

import (
	"cmp"
	"slices"
)

// nowhere stands for no node.
const nowhere = -1

// Progress is how much of a task's state a member holds.
type Progress int8

// From the most to restore to the least.
const (
	NoState Progress = iota
	Behind
	Current
)

// A placement spreads tasks over nodes, which are members or one member's threads,
// in proportion to their capacity.
type placement struct {
	tasks    []Task
	progress func(node, task int) Progress
	nodes    []int // 0, 1, 2...
	capacity []int
	at       []int   // by task: its node
	total    []int   // by node
	bySub    [][]int // by sub-topology and node
}

func newPlacement(tasks []Task, subs int, capacity []int, w func(node, task int) Progress) *placement {
	b := &placement{
		tasks: tasks, progress: w, capacity: capacity,
		at: slices.Repeat([]int{nowhere}, len(tasks)), total: make([]int, len(capacity)), bySub: make([][]int, subs),
	}
	for n := range capacity {
		b.nodes = append(b.nodes, n)
	}
	for i := range b.bySub {
		b.bySub[i] = make([]int, len(capacity))
	}
	return b
}

func (b *placement) put(task, node int) {
	sub := b.bySub[b.tasks[task].Sub]
	if old := b.at[task]; old != nowhere {
		sub[old]--
		b.total[old]--
	}
	b.at[task] = node
	sub[node]++
	b.total[node]++
}

// compare compares the loads of x and y, with dx and dy more tasks.
func (b *placement) compare(load []int, x, dx, y, dy int) int {
	return cmp.Compare((load[x]+dx)*b.capacity[y], (load[y]+dy)*b.capacity[x])
}

// lighter is negative if x would carry one more task of sub more easily than y.
func (b *placement) lighter(sub, x, y int) int {
	return cmp.Or(b.compare(b.bySub[sub], x, 1, y, 1), b.compare(b.total, x, 1, y, 1))
}

// better reports whether x has more of task's state than y, or as much and less load.
func (b *placement) better(task, x, y int) bool {
	return y == nowhere || cmp.Or(cmp.Compare(b.progress(y, task), b.progress(x, task)), b.lighter(b.tasks[task].Sub, x, y)) < 0
}

// fill places the tasks that have no node yet.
func (b *placement) fill() {
	for task, best := range b.at {
		if best != nowhere {
			continue
		}
		for _, n := range b.nodes {
			if b.better(task, n, best) {
				best = n
			}
		}
		b.put(task, best)
	}
}

// improves reports whether moving task to a node evens out its sub-topology, or
// evens out the totals at no cost to that. Every such move lowers a sum of
// squares, so a series of them ends.
func (b *placement) improves(task, to int) bool {
	from := b.at[task]
	return cmp.Or(b.compare(b.bySub[b.tasks[task].Sub], to, 1, from, 0), b.compare(b.total, to, 1, from, 0)) < 0
}

// level moves tasks until no move improves the balance. Moves to nodes that have
// state come first, then those from the heaviest nodes, so that few are needed.
func (b *placement) level() {
	// Among the nodes with least of a task's state, only the lightest is worth trying.
	candidates := make([][]int, len(b.tasks))
	for t := range b.tasks {
		least := slices.MinFunc(b.nodes, func(x, y int) int { return cmp.Compare(b.progress(x, t), b.progress(y, t)) })
		candidates[t] = []int{nowhere}
		for _, n := range b.nodes {
			if b.progress(n, t) > b.progress(least, t) {
				candidates[t] = append(candidates[t], n)
			}
		}
	}
	lightest := make([]int, len(b.bySub))
	for {
		for sub := range lightest {
			lightest[sub] = slices.MinFunc(b.nodes, func(x, y int) int { return b.lighter(sub, x, y) })
		}
		task, to := nowhere, nowhere
		for t := range b.tasks {
			n := nowhere
			candidates[t][0] = lightest[b.tasks[t].Sub]
			for _, c := range candidates[t] {
				if b.improves(t, c) && b.better(t, c, n) {
					n = c
				}
			}
			if n == nowhere {
				continue
			}
			if task == nowhere || cmp.Or(cmp.Compare(b.progress(n, t), b.progress(to, task)), b.heavier(t, task)) > 0 {
				task, to = t, n
			}
		}
		if task == nowhere {
			return
		}
		b.put(task, to)
	}
}

// heavier is positive if task t is on a more crowded node than task u.
func (b *placement) heavier(t, u int) int {
	x, y := b.at[t], b.at[u]
	return cmp.Or(
		cmp.Compare(b.bySub[b.tasks[t].Sub][x]*b.capacity[y], b.bySub[b.tasks[u].Sub][y]*b.capacity[x]),
		b.compare(b.total, x, 0, y, 0),
	)
}
