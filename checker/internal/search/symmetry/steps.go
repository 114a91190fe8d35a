package symmetry

import "slices"

// stepMaker turns the nodes into steps.
type stepMaker struct {
	*unfolder
	// component numbers the nodes' strongly connected components.
	component []int32
	stepAt    map[int32]int32
	// entries has the node at which each step begins, after the threads' first steps.
	entries []int32
}

func (u *unfolder) makeSteps() error {
	m := &stepMaker{unfolder: u, component: components(u.nodes), stepAt: map[int32]int32{}}
	for n := range u.nodes {
		if m.worksInACycle(int32(n)) {
			return ErrUnsuited
		}
	}
	for i, first := range u.firsts {
		u.threads[i].first = int32(i)
		stalls := u.startingStalls(i)
		if u.nodes[first].isLoad() { // it may begin a gate, which must not open before the thread has started
			pass := action{origin: u.nodes[first].origin, target: noVariable, edges: []edge{{to: first}}}
			m.addStep(stalls, pass)
		} else {
			m.addStep(stalls, u.nodes[first])
		}
	}
	for i := 0; i < len(m.entries); i++ {
		stalls, exit := m.gateAt(m.entries[i])
		if m.addStep(stalls, u.nodes[exit]); *u.budget < 0 {
			return ErrBudget
		}
	}
	return nil
}

// worksInACycle reports whether a thread can write or choose for ever. If none can, every hang ends with all threads polling.
func (m *stepMaker) worksInACycle(n int32) bool {
	a := &m.nodes[n]
	return slices.ContainsFunc(a.edges, func(e edge) bool {
		return e.escape == nil && m.component[e.to] == m.component[n] && (!a.reads || len(e.writes) > 0)
	})
}

func (m *stepMaker) addStep(stalls []stall, a action) {
	a.edges = slices.Clone(a.edges)
	for i := range a.edges {
		e := &a.edges[i]
		if e.escape != nil {
			continue
		}
		if next := m.nodes[e.to].edges; len(next) == 1 && next[0].escape == nil && m.positions[next[0].to].returned { // returning takes no step
			e.to, e.writes = next[0].to, slices.Concat(e.writes, next[0].writes)
		}
		if _, known := m.stepAt[e.to]; !known {
			m.stepAt[e.to], m.entries = int32(len(m.threads)+len(m.entries)), append(m.entries, e.to)
		}
		e.to = m.stepAt[e.to]
	}
	m.steps = append(m.steps, step{stalls: stalls, action: a})
}

// isLoad reports whether an action reads flags, and changes nothing whichever value it meets.
func (a *action) isLoad() bool {
	return a.reads && !a.plain && !slices.ContainsFunc(a.edges, func(e edge) bool { return e.escape != nil || len(e.writes) > 0 })
}

// components is Tarjan's algorithm.
func components(nodes []action) []int32 {
	number, component := make([]int32, len(nodes)), make([]int32, len(nodes))
	var unassigned []int32
	var visited int32
	var visit func(n int32) (low int32)
	visit = func(n int32) (low int32) {
		visited++
		number[n], low, unassigned = visited, visited, append(unassigned, n)
		for _, e := range nodes[n].edges {
			switch {
			case e.escape != nil:
			case number[e.to] == 0:
				low = min(low, visit(e.to))
			case component[e.to] == 0:
				low = min(low, number[e.to])
			}
		}
		for low == number[n] && component[n] == 0 {
			last := len(unassigned) - 1
			component[unassigned[last]], unassigned = low, unassigned[:last]
		}
		return low
	}
	for n := range int32(len(nodes)) {
		if number[n] == 0 {
			visit(n)
		}
	}
	return component
}
