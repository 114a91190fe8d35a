package symmetry

import (
	"math/bits"

	"github.com/fencepost/fencepost/checker/internal/future"
)

// This file picks one of a state's renamings, by sorting the threads of each class. Any renaming would be sound. A poor
// choice only leaves some states unmerged.

// weights gives each fact of a state a number for each thread, which depends only on the role that the thread has in it.
// A fact is the value of a variable, a step, or a stall that holds a thread there.
type weights struct {
	// ofVariable and ofStep have the first fact of each. A step's stalls follow it.
	ofVariable, ofStep []int32
	byFact             []uint64
}

// facts numbers the facts, and returns how many there are.
func (s *System) facts() int {
	var count int32
	s.weights = weights{}
	for _, v := range s.variables {
		s.weights.ofVariable = append(s.weights.ofVariable, count)
		count += int32(len(v.domain.values))
	}
	for i := range s.steps {
		s.weights.ofStep = append(s.weights.ofStep, count)
		count += int32(1 + len(s.steps[i].stalls))
	}
	return int(count)
}

// weigh gives one weight to all the pairs of a fact and a thread that swaps lead between.
func (s *System) weigh() {
	threads := int32(len(s.threads))
	roles := future.NewUnionFind(s.facts() * len(s.threads))
	ofVariable, ofStep := s.weights.ofVariable, s.weights.ofStep
	for _, c := range s.classes {
		for _, w := range c.swaps[1:] {
			unite := func(fact, renamed int32) {
				for t, to := range w.toThread {
					roles.Unite(fact*threads+int32(t), renamed*threads+int32(to))
				}
			}
			for v := range s.variables {
				for held := range s.variables[v].domain.values {
					renamed := w.assignment(assignment{variable(v), value(held)})
					unite(ofVariable[v]+int32(held), ofVariable[renamed.variable]+int32(renamed.value))
				}
			}
			for i, to := range w.toStep {
				unite(ofStep[i], ofStep[to])
				for j, place := range w.toStall[i] {
					unite(ofStep[i]+1+int32(j), ofStep[to]+1+int32(place))
				}
			}
		}
	}
	s.weights.byFact = make([]uint64, len(roles))
	for i := range s.weights.byFact {
		s.weights.byFact[i] = scramble(uint64(roles.Least(int32(i))))
	}
}

// scramble is the finalizer of SplitMix64.
func scramble(n uint64) uint64 {
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}

// sumWeights sums the weights of the next state's facts for each thread.
func (x *Explorer) sumWeights() {
	w, sums := &x.weights, x.sums
	clear(sums)
	add := func(fact int32) {
		for t, weight := range w.byFact[int(fact)*len(sums):][:len(sums)] {
			sums[t] += weight
		}
	}
	for v, held := range x.next.memory {
		if held != unread {
			add(w.ofVariable[v] + int32(held))
		}
	}
	for _, at := range x.next.threads {
		add(w.ofStep[at.step])
		for left := at.held; left != 0; left &= left - 1 {
			add(w.ofStep[at.step] + 1 + int32(bits.TrailingZeros64(left)))
		}
	}
}

// sortThreads renames the next state so that the members of each class are in the order of their sums.
func (x *Explorer) sortThreads() {
	for _, c := range x.classes {
		x.sumWeights()
		var places [maxThreads]uint8
		for i, a := range c.members {
			for j, b := range c.members[:i] {
				if x.sums[b] <= x.sums[a] {
					places[i]++
				} else {
					places[j]++
				}
			}
		}
		for i := 1; i < len(c.members); {
			other := int(places[0])
			if other == 0 {
				other = i
			}
			if int(places[i]) == i {
				i++
				continue
			}
			places[0], places[other] = places[other], places[0]
			c.swaps[other].apply(&x.next, &x.spare)
			x.next, x.spare = x.spare, x.next
		}
	}
}
