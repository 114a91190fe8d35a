package symmetry

import (
	"encoding/binary"
	"math/bits"

	"github.com/fencepost/fencepost/internal/cycle"
)

type state struct {
	memory  []value
	threads []threadState
}

type threadState struct {
	// held has a bit for each of the step's stalls that has held ever since the thread came there.
	held uint64
	step int32
	// name follows a thread through renamings. It is not in a key.
	name int32
}

func (s *System) newState() state {
	initial := state{make([]value, len(s.variables)), make([]threadState, len(s.threads))}
	for v := range s.variables {
		initial.memory[v] = s.variables[v].initial
	}
	for t := range s.threads {
		initial.threads[t] = threadState{s.allStalls(s.threads[t].first), s.threads[t].first, int32(t)}
	}
	s.release(&initial)
	return initial
}

func (s *System) allStalls(step int32) uint64 { return 1<<len(s.steps[step].stalls) - 1 }

// release drops the stalls that do not hold now. The thread may have looked at just this moment.
func (s *System) release(in *state) {
	for t := range in.threads {
		at := &in.threads[t]
		for left := at.held; left != 0; left &= left - 1 {
			if i := bits.TrailingZeros64(left); !s.steps[at.step].stalls[i].holds(in.memory) {
				at.held &^= 1 << i
			}
		}
	}
}

// options returns the edges that a thread can take.
func (s *System) options(in *state, thread int) []edge {
	at := &in.threads[thread]
	switch st := &s.steps[at.step]; {
	case at.held != 0:
		return nil
	case st.reads:
		return st.edges[in.memory[st.target]:][:1]
	default:
		return st.edges
	}
}

func (s *System) take(in *state, thread int, e *edge) {
	for _, w := range e.writes {
		in.memory[w.variable] = w.value
	}
	in.threads[thread].step, in.threads[thread].held = e.to, s.allStalls(e.to)
	s.release(in)
}

// Explorer turns a key into the keys that follow it. Each worker has its own.
type Explorer struct {
	*System
	current, next, spare state
	sums                 []uint64
}

// NewExplorer returns an explorer of the system.
func (s *System) NewExplorer() *Explorer {
	return &Explorer{s, s.newState(), s.newState(), s.newState(), make([]uint64, len(s.threads))}
}

// Start appends the key of the first state.
func (x *Explorer) Start(key []byte) []byte {
	x.next = x.newState()
	return x.encode(key)
}

// Load makes a key's state the current one. It returns an Escape if a thread can make one there. Otherwise it reports
// whether the state raises an alarm: it may stand for a failure, a race or a hang.
func (x *Explorer) Load(key []byte) (escape *Escape, alarm bool) {
	for v := range x.current.memory {
		x.current.memory[v] = value(key[v])
	}
	key = key[len(x.current.memory):]
	for t := range x.current.threads {
		step, size := binary.Uvarint(key)
		held, more := binary.Uvarint(key[size:])
		x.current.threads[t], key = threadState{held, int32(step), int32(t)}, key[size+more:]
	}
	for t, at := range x.current.threads {
		for _, e := range x.options(&x.current, t) {
			if e.escape != nil {
				return e.escape, false
			}
		}
		alarm = alarm || at.held == 0 && (x.steps[at.step].fails || x.races(t))
	}
	return nil, alarm || x.mayHang()
}

// races reports whether a thread and an earlier one can each access a cell of a buffer next, and one of them would write it.
func (x *Explorer) races(thread int) bool {
	mine := &x.steps[x.current.threads[thread].step]
	for t := 0; t < thread && mine.plain; t++ {
		at := &x.current.threads[t]
		if other := &x.steps[at.step]; at.held == 0 && other.target == mine.target && !(other.reads && mine.reads) {
			return true
		}
	}
	return false
}

// mayHang reports whether some threads have not returned, and all of those may poll for ever.
func (x *Explorer) mayHang() bool {
	finished := true
	for _, at := range x.current.threads {
		if x.steps[at.step].hasReturned() {
			continue
		}
		if finished = false; !x.mayPoll(at.step) {
			return false
		}
	}
	return !finished
}

// mayPoll goes by all the stalls of a gate, also those that have been released: the real thread may have missed the moment.
func (x *Explorer) mayPoll(at int32) bool {
	memory := x.current.memory
	for path := (cycle.Detector[int32]{}); !path.Repeats(at); {
		st := &x.steps[at]
		for _, s := range st.stalls {
			if s.holds(memory) {
				return true
			}
		}
		if !st.reads {
			return false
		}
		e := &st.edges[memory[st.target]]
		if e.escape != nil || len(e.writes) > 0 {
			return false
		}
		at = e.to
	}
	return true
}

// Successors appends the key of each state that follows the current one, which has no Escape. It calls each with where that starts.
func (x *Explorer) Successors(keys *[]byte, each func(start int)) {
	for t := range x.current.threads {
		for option := range x.options(&x.current, t) {
			start := len(*keys)
			*keys = x.successor(t, option, *keys)
			each(start)
		}
	}
}

func (x *Explorer) successor(thread, option int, key []byte) []byte {
	copy(x.next.memory, x.current.memory)
	copy(x.next.threads, x.current.threads)
	x.take(&x.next, thread, &x.options(&x.current, thread)[option])
	return x.encode(key)
}

// encode forgets what nobody will read in the next state, renames it and appends its key.
func (x *Explorer) encode(key []byte) []byte {
	var live variableSet
	for _, at := range x.next.threads {
		live.add(&x.steps[at.step].live)
	}
	for v := range x.next.memory {
		if !live.has(variable(v)) {
			x.next.memory[v] = unread
		}
	}
	x.sortThreads()
	for _, held := range x.next.memory {
		key = append(key, byte(held))
	}
	for _, at := range x.next.threads {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(at.step)), at.held)
	}
	return key
}
