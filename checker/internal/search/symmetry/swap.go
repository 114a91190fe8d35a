package symmetry

import (
	"cmp"
	"math/bits"
	"slices"
)

// swap renames variables, values and steps. Threads go with their statuses.
type swap struct {
	*System
	toVariable []variable
	// toValue has a table for each domain, with room for unread.
	toValue  [][maxValues + 1]value
	toThread []int
	toStep   []int32
	// toStall says, for each step, where its stalls are among those of the step that it goes to.
	toStall [][]uint8
}

// class is some threads that can stand for each other. swaps[i] exchanges members[0] with members[i].
type class struct {
	members []int
	swaps   []*swap
}

type stepPair struct{ from, to int32 }

func (s *System) findClasses(budget *Budget) {
	placed := make([]bool, len(s.threads))
	for first := range s.threads {
		c := class{[]int{first}, []*swap{nil}}
		for other := first + 1; other < len(s.threads) && !placed[first]; other++ {
			if placed[other] || !budget.spend(1+len(s.steps)/16) {
				continue
			}
			if w := s.guess(first, other); w.verify(budget) {
				c.members, c.swaps, placed[other] = append(c.members, other), append(c.swaps, w), true
			}
		}
		if len(c.members) > 1 {
			s.classes = append(s.classes, c)
		}
	}
}

// guess runs two threads side by side, and exchanges whatever they name differently. Nothing rests on its being right,
// except that each table is a permutation, and keeps a variable in its domain.
func (s *System) guess(a, b int) *swap {
	w := &swap{System: s, toVariable: make([]variable, len(s.variables)), toValue: make([][maxValues + 1]value, len(s.domains))}
	for v := range w.toVariable {
		w.toVariable[v] = variable(v)
	}
	for d := range w.toValue {
		for v := range w.toValue[d] {
			w.toValue[d][v] = value(v)
		}
	}
	var pairs []stepPair
	exchange := func(x, y variable) {
		if x == y || x == noVariable || y == noVariable || w.toVariable[x] != x || w.toVariable[y] != y || s.variables[x].domain != s.variables[y].domain {
			return
		}
		if w.toVariable[x], w.toVariable[y] = y, x; s.variables[x].domain.index == 0 {
			pairs = append(pairs, stepPair{s.threads[s.variables[x].thread].first, s.threads[s.variables[y].thread].first})
		}
	}
	exchange(s.threads[a].status, s.threads[b].status)
	seen := map[int32]bool{}
	for i := 0; i < len(pairs); i++ {
		p, q := &s.steps[pairs[i].from], &s.steps[pairs[i].to]
		if seen[pairs[i].from] || p.reads != q.reads || len(p.edges) != len(q.edges) {
			continue
		}
		seen[pairs[i].from] = true
		exchange(p.target, q.target)
		for j := range min(len(p.operands), len(q.operands)) {
			w.exchangeValues(assignment{p.target, p.operands[j]}, assignment{q.target, q.operands[j]})
		}
		for j, e := range p.edges {
			twin := &q.edges[w.edge(p, j)]
			if e.escape != nil || twin.escape != nil {
				continue
			}
			for k := 0; k < min(len(e.writes), len(twin.writes)) && !p.reads; k++ {
				exchange(e.writes[k].variable, twin.writes[k].variable)
				w.exchangeValues(e.writes[k], twin.writes[k])
			}
			pairs = append(pairs, stepPair{e.to, twin.to})
		}
	}
	for _, t := range s.threads {
		w.toThread = append(w.toThread, s.variables[w.toVariable[t.status]].thread)
	}
	return w
}

func (w *swap) exchangeValues(x, y assignment) {
	d := w.variables[x.variable].domain
	if table := &w.toValue[d.index]; d.index > 0 && d == w.variables[y.variable].domain && table[x.value] == x.value && table[y.value] == y.value {
		table[x.value], table[y.value] = y.value, x.value
	}
}

func (w *swap) assignment(a assignment) assignment {
	return assignment{w.toVariable[a.variable], w.toValue[w.variables[a.variable].domain.index][a.value]}
}

// edge returns the index that an edge of a step has once it is renamed.
func (w *swap) edge(from *step, index int) int {
	if !from.reads {
		return index
	}
	return int(w.assignment(assignment{from.target, value(index)}).value)
}

func (w *swap) stall(s stall) stall {
	renamed := make(stall, len(s))
	for i, c := range s {
		renamed[i].variable = w.toVariable[c.variable]
		for left := c.values; left != 0; left &= left - 1 {
			renamed[i].values |= 1 << w.assignment(assignment{c.variable, value(bits.TrailingZeros64(left))}).value
		}
	}
	slices.SortFunc(renamed, func(a, b condition) int { return cmp.Compare(a.variable, b.variable) })
	return renamed
}

// verify reports whether every thread, renamed, does step for step what its counterpart does: whether the pairs of steps
// that they come to are a bisimulation. That includes the threads that keep their names. It fills in the tables of steps.
func (w *swap) verify(budget *Budget) bool {
	w.toStep, w.toStall = make([]int32, len(w.steps)), make([][]uint8, len(w.steps))
	var pairs []stepPair
	seen := map[stepPair]bool{}
	relate := func(pair stepPair) {
		if !seen[pair] {
			seen[pair], pairs = true, append(pairs, pair)
		}
	}
	for t, to := range w.toThread {
		relate(stepPair{w.threads[t].first, w.threads[to].first})
	}
	for i := 0; i < len(pairs); i++ {
		p, q := &w.steps[pairs[i].from], &w.steps[pairs[i].to]
		places, same := w.matchStalls(p, q)
		if !same || !w.matchActions(p, q) || !budget.spend(1+len(p.edges)/4) {
			return false
		}
		w.toStep[pairs[i].from], w.toStall[pairs[i].from] = pairs[i].to, places
		for j, e := range p.edges {
			if e.escape == nil {
				relate(stepPair{e.to, q.edges[w.edge(p, j)].to})
			}
		}
	}
	return true
}

func (w *swap) matchStalls(p, q *step) (places []uint8, same bool) {
	for _, s := range p.stalls {
		renamed := w.stall(s)
		place := slices.IndexFunc(q.stalls, func(other stall) bool { return slices.Equal(renamed, other) })
		if place < 0 {
			return nil, false
		}
		places = append(places, uint8(place))
	}
	return places, len(p.stalls) == len(q.stalls)
}

func (w *swap) matchActions(p, q *step) bool {
	target := p.target
	if target != noVariable {
		target = w.toVariable[target]
	}
	if target != q.target || p.reads != q.reads || p.plain != q.plain || p.fails != q.fails || len(p.edges) != len(q.edges) {
		return false
	}
	for i, e := range p.edges {
		twin := &q.edges[w.edge(p, i)]
		if (e.escape == nil) != (twin.escape == nil) || len(e.writes) != len(twin.writes) {
			return false
		}
		for _, write := range e.writes {
			if !slices.Contains(twin.writes, w.assignment(write)) {
				return false
			}
		}
	}
	return true
}

// apply writes a state under the new names.
func (w *swap) apply(from, to *state) {
	for v, held := range from.memory {
		renamed := w.assignment(assignment{variable(v), held})
		to.memory[renamed.variable] = renamed.value
	}
	for t, at := range from.threads {
		var held uint64
		for left := at.held; left != 0; left &= left - 1 {
			held |= 1 << w.toStall[at.step][bits.TrailingZeros64(left)]
		}
		to.threads[w.toThread[t]] = threadState{held, w.toStep[at.step], at.name}
	}
}
