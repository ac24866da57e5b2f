package assign

import (
	"cmp"
	"slices"
)

// nowhere stands for no node.
const nowhere = -1

// warmth is how little a node would have to restore to run a task.
type warmth int8

const (
	cold warmth = iota
	behind
	current
)

// A board spreads tasks over nodes, which are members or one member's threads,
// in proportion to their capacity.
type board struct {
	tasks    []Task
	warmth   func(node, task int) warmth
	nodes    []int // 0, 1, 2...
	capacity []int
	at       []int   // by task: its node
	total    []int   // by node
	bySub    [][]int // by sub-topology and node
}

func newBoard(tasks []Task, subs int, capacity []int, w func(node, task int) warmth) *board {
	b := &board{
		tasks: tasks, warmth: w, capacity: capacity,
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

func (b *board) put(task, node int) {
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
func (b *board) compare(load []int, x, dx, y, dy int) int {
	return cmp.Compare((load[x]+dx)*b.capacity[y], (load[y]+dy)*b.capacity[x])
}

// lighter is negative if x would carry one more task of sub more easily than y.
func (b *board) lighter(sub, x, y int) int {
	return cmp.Or(b.compare(b.bySub[sub], x, 1, y, 1), b.compare(b.total, x, 1, y, 1))
}

// better reports whether x is warmer for task than y, or as warm and lighter.
func (b *board) better(task, x, y int) bool {
	return y == nowhere || cmp.Or(cmp.Compare(b.warmth(y, task), b.warmth(x, task)), b.lighter(b.tasks[task].Sub, x, y)) < 0
}

// fill places the tasks that have no node yet.
func (b *board) fill() {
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
func (b *board) improves(task, to int) bool {
	from := b.at[task]
	return cmp.Or(b.compare(b.bySub[b.tasks[task].Sub], to, 1, from, 0), b.compare(b.total, to, 1, from, 0)) < 0
}

// level moves tasks until no move improves the balance. Moves to warm nodes come
// first, then those from the heaviest nodes, so that few are needed.
func (b *board) level() {
	// Among a task's coldest nodes only the lightest is worth trying.
	candidates := make([][]int, len(b.tasks))
	for t := range b.tasks {
		coldest := slices.MinFunc(b.nodes, func(x, y int) int { return cmp.Compare(b.warmth(x, t), b.warmth(y, t)) })
		candidates[t] = []int{nowhere}
		for _, n := range b.nodes {
			if b.warmth(n, t) > b.warmth(coldest, t) {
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
			if task == nowhere || cmp.Or(cmp.Compare(b.warmth(n, t), b.warmth(to, task)), b.heavier(t, task)) > 0 {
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
func (b *board) heavier(t, u int) int {
	x, y := b.at[t], b.at[u]
	return cmp.Or(
		cmp.Compare(b.bySub[b.tasks[t].Sub][x]*b.capacity[y], b.bySub[b.tasks[u].Sub][y]*b.capacity[x]),
		b.compare(b.total, x, 0, y, 0),
	)
}
