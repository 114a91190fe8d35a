package symmetry

import (
	"cmp"
	"slices"
)

// A gate stands for a stretch of loads that has one exit. It is a set of stalls, with two properties:
//
//   - A thread does not reach the exit while a stall has held ever since it entered.
//   - If no stall holds and nothing is written, it reaches the exit from anywhere in the stretch.

// stall is a condition on each of some variables, in their order.
type stall []condition

type condition struct {
	variable variable
	// values has a bit for each value that meets it.
	values uint64
}

func (s stall) holds(memory []value) bool {
	for _, c := range s {
		if c.values>>memory[c.variable]&1 == 0 {
			return false
		}
	}
	return true
}

// allows returns the values that a variable can have while the stall holds.
func (s stall) allows(v variable) uint64 {
	for _, c := range s {
		if c.variable == v {
			return c.values
		}
	}
	return ^uint64(0)
}

// and returns a stall that also confines a variable to some values.
func (s stall) and(v variable, values uint64) stall {
	at, found := slices.BinarySearchFunc(s, v, func(c condition, v variable) int { return cmp.Compare(c.variable, v) })
	if s = slices.Clone(s); !found {
		return slices.Insert(s, at, condition{v, values})
	}
	s[at].values &= values
	return s
}

// longestGate bounds the loads of a gate.
const longestGate = 1 << 10

// gateAt returns the longest gate that begins at a node, and its exit. The empty gate's exit is the node itself.
func (m *stepMaker) gateAt(entry int32) (stalls []stall, exit int32) {
	if !m.nodes[entry].isLoad() {
		return nil, entry
	}
	reached := m.follow(entry, entry, nil)
	for i := len(reached) - 1; i > 0 && *m.budget >= 0 && len(reached) <= longestGate; i-- {
		exit = reached[i]
		loads := slices.DeleteFunc(m.follow(entry, exit, nil), func(n int32) bool { return n == exit })
		if slices.ContainsFunc(loads, func(n int32) bool { return !m.nodes[n].isLoad() }) {
			continue
		}
		if stalls, complete := m.stallsOf(loads, exit); complete {
			return stalls, exit
		}
	}
	return nil, entry
}

// follow lists the nodes that loads lead to from the entry while a stall holds, nearest first. It does not pass the exit.
func (m *stepMaker) follow(entry, exit int32, while stall) []int32 {
	reached, seen := []int32{entry}, map[int32]bool{entry: true}
	for i := 0; i < len(reached) && len(reached) <= longestGate; i++ {
		a := &m.nodes[reached[i]]
		if i > 0 && reached[i] == exit || !a.isLoad() {
			continue
		}
		allowed := while.allows(a.target)
		for v, e := range a.edges {
			if allowed>>v&1 != 0 && !seen[e.to] {
				seen[e.to], reached = true, append(reached, e.to)
			}
		}
	}
	m.budget.spend(1 + len(reached)/4)
	return reached
}

// stallsOf makes a stall of the values that keep a thread in each cycle of some loads, the first of which is their entry.
// It fails if a thread could get by while one of them holds, as it can where that cycle is on a side road.
func (m *stepMaker) stallsOf(loads []int32, exit int32) (stalls []stall, complete bool) {
	bars := func(s stall) bool { return !slices.Contains(m.follow(loads[0], exit, s), exit) }
	note := func(s stall) bool {
		if !bars(s) {
			return false
		}
		for i := len(s) - 1; i >= 0; i-- { // what the thread saw on its way to the one that it waits for is beside the point
			if wider := slices.Concat(s[:i], s[i+1:]); bars(wider) {
				s = wider
			}
		}
		if !slices.ContainsFunc(stalls, func(other stall) bool { return slices.Equal(s, other) }) {
			stalls = append(stalls, s)
		}
		return len(stalls) <= maxStalls
	}
	for _, start := range loads {
		if !m.cycles([]int32{start}, nil, exit, note) {
			return nil, false
		}
	}
	return stalls, true
}

// cycles extends a path, which the values of a stall lead along, to each cycle that has its start as its least node. It
// returns false once note has, or the budget is spent.
func (m *stepMaker) cycles(path []int32, along stall, exit int32, note func(stall) bool) bool {
	start, a := path[0], &m.nodes[path[len(path)-1]]
	for left := along.allows(a.target) & (1<<len(a.edges) - 1); left != 0; {
		to, values := a.firstWay(left)
		left &^= values
		switch {
		case !m.budget.spend(1):
			return false
		case to == start:
			if !note(along.and(a.target, values)) {
				return false
			}
		case to > start && to != exit && m.component[to] == m.component[start] && !slices.Contains(path, to):
			if !m.cycles(append(path, to), along.and(a.target, values), exit, note) {
				return false
			}
		}
	}
	return true
}

// firstWay returns where the least of some values leads, and all among them that lead there.
func (a *action) firstWay(among uint64) (to int32, values uint64) {
	for v, e := range a.edges {
		if among>>v&1 != 0 && (values == 0 || e.to == to) {
			to, values = e.to, values|1<<v
		}
	}
	return to, values
}
