package lower

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
)

// Loop is a natural loop with a read in it that another thread can change the result of.
type Loop struct {
	// Index is its place in Program.Loops.
	Index int
	Head  int32

	// Counters are carried round the loop, and feed only themselves and Watchers (X8). Saved has two more registers
	// for each, for the runner. Inputs are all the registers at the head that the Watchers can depend on.
	Counters, Saved, Inputs []Register
	// Watchers has the places of the comparisons of counters that matter. It is true of those that can only lead to a trap.
	Watchers map[int32]bool
	// Repeatable is true if a lap that does not end the loop could as well be left out: it only loads, and sums nothing up.
	// Forgetful is true if besides, it hands nothing but counters to the next lap, so that the number of laps cannot show.
	Repeatable, Forgetful bool

	// Kept has the registers in which its plain loads keep their addresses and results.
	Kept []Register
	// Apart is one of those if the loop has a vote, or else None. It is true once the lap has left the vote out.
	Apart Register

	// ReadsLaunch is true if it reads a special register other than the clock, and ReadsThread if the Watchers can depend on
	// one that differs between the threads of a block.
	ReadsLaunch, ReadsThread bool

	f              *Function
	inside, doomed []bool // by block
	code           []int32
	onward         map[int32]onward
	origins        map[int32][]Operand
	traps, events  bool
}

// Contains reports whether an instruction of the loop's function is in it.
func (l *Loop) Contains(at int32) bool { return l.inside[l.f.blockOf[at]] }

func (l *Loop) instructions(yield func(int32, *Instruction) bool) {
	for _, at := range l.code {
		if !yield(at, &l.f.Code[at]) {
			return
		}
	}
}

// Observes reports whether the instruction reads something that other threads may be changing.
func (in *Instruction) Observes() bool {
	return in.Kind == Load && in.Strong || in.Kind == Atomic && len(in.Dests) > 0 || in.Op == ops.MbarrierTest ||
		in.Kind == External && len(in.Dests) > 0
}

// quiet reports whether the instruction is sure to stay within its thread.
func (in *Instruction) quiet() bool {
	return in.Pure() || in.Kind == Branch || in.Kind == Print || in.ForPrint
}

// analysis is the work on a function's control flow.
type analysis struct {
	*Program
	f      *Function
	parent []int32 // each block's immediate dominator
	// doomed is true of the blocks from which every path soon traps.
	doomed []bool
}

func (l *linker) analyse(f *Function) {
	f.findJoins()
	f.findLiveness()
	f.dropUnused()
	f.findIgnoredBits()
	a := &analysis{Program: l.Program, f: f}
	a.parent = dominators(len(f.blocks), 0, func(b int32) []int32 { return f.blocks[b].next }, func(b int32) []int32 { return f.blocks[b].previous })
	a.findDoomed()
	registers := f.Registers
	for head := range f.blocks {
		if loop := a.loopAt(int32(head)); loop != nil {
			a.findCounters(loop)
			a.findPolls(loop)
			a.findRelay(loop)
			a.findVote(loop)
			a.keepLoads(loop)
		}
	}
	if f.Registers > registers {
		f.findLiveness()
	}
}

func (a *analysis) dominates(first, second int32) bool {
	for second > 0 && second != first {
		second = a.parent[second]
	}
	return second == first
}

// comesBefore reports whether every path to one instruction passes another.
func (a *analysis) comesBefore(first, second int32) bool {
	if x, y := a.f.blockOf[first], a.f.blockOf[second]; x != y {
		return a.dominates(x, y)
	}
	return first < second
}

func (a *analysis) findDoomed() {
	a.doomed = make([]bool, len(a.f.blocks))
	for changed := true; changed; {
		changed = false
		for i, b := range slices.Backward(a.f.blocks) {
			last := &a.f.Code[b.end-1]
			doomed := (len(b.next) > 0 || last.Kind == Trap || last.Kind == Assert) &&
				!slices.ContainsFunc(b.next, func(next int32) bool { return !a.doomed[next] })
			changed, a.doomed[i] = changed || doomed != a.doomed[i], doomed
		}
	}
}

// loopAt returns the loop that a block is the head of, if there is one and it observes.
func (a *analysis) loopAt(head int32) *Loop {
	f := a.f
	var open []int32
	for _, latch := range f.blocks[head].previous {
		if a.dominates(head, latch) {
			open = append(open, latch)
		}
	}
	if open == nil {
		return nil
	}
	loop := &Loop{Index: -1, Apart: None, Head: f.blocks[head].start, f: f, doomed: a.doomed, inside: make([]bool, len(f.blocks))}
	for loop.inside[head] = true; len(open) > 0; {
		b := open[len(open)-1]
		if open = open[:len(open)-1]; !loop.inside[b] && a.parent[b] >= 0 {
			loop.inside[b], open = true, append(open, f.blocks[b].previous...)
		}
	}
	observes := false
	for i, b := range f.blocks {
		for at := b.start; loop.inside[i] && at < b.end; at++ {
			loop.code, observes = append(loop.code, at), observes || f.Code[at].Observes()
		}
	}
	if !observes {
		return nil
	}
	return loop
}

func (a *analysis) register(loop *Loop) {
	if loop.Index < 0 {
		loop.Index, a.Loops = len(a.Loops), append(a.Loops, loop)
	}
}

// exits returns the blocks that the loop can be left for, other than those that trap.
func (a *analysis) exits(loop *Loop) (exits []*block) {
	for i, b := range a.f.blocks {
		for _, next := range b.next {
			if loop.inside[i] && !loop.inside[next] && !a.doomed[next] && !slices.Contains(exits, &a.f.blocks[next]) {
				exits = append(exits, &a.f.blocks[next])
			}
		}
	}
	return exits
}

// carried returns the registers that one lap of the loop can hand to the next.
func (l *Loop) carried() (registers []Register) {
	live := l.f.blocks[l.f.blockOf[l.Head]].liveIn
	for _, in := range l.instructions {
		for r := range in.writes {
			if live.has(r) && !slices.Contains(registers, r) {
				registers = append(registers, r)
			}
		}
	}
	return registers
}

// spread adds to a set the registers that the loop computes from it, through the instructions that pass.
func (l *Loop) spread(set registerSet, passes func(*Instruction, Register) bool) registerSet {
	for changed := true; changed; {
		changed = false
		for _, in := range l.instructions {
			for source := range in.reads {
				if !set.has(source) || !passes(in, source) {
					continue
				}
				for r := range in.writes {
					changed = changed || !set.has(r)
					set.add(r)
				}
			}
		}
	}
	return set
}

func (l *Loop) setOf(registers ...Register) registerSet {
	set := newRegisterSet(l.f.Registers)
	for _, r := range registers {
		set.add(r)
	}
	return set
}

func always(*Instruction, Register) bool { return true }

// findPolls marks the reads that decide whether the loop goes on.
func (a *analysis) findPolls(loop *Loop) {
	var polls []*Instruction
	onlyWaits := true
	for _, in := range loop.instructions {
		if in.Observes() {
			polls = append(polls, in)
		} else if !in.quiet() {
			onlyWaits = onlyWaits && in.Kind == Trap
		}
	}
	exits := a.exits(loop)
	waits := false
	for _, poll := range polls {
		if a.decidesExit(loop, poll) {
			poll.Polls, waits = true, true
		}
	}
	if waits && !a.hasLoopWithin(loop) {
		for _, in := range loop.instructions {
			in.InWait = in.Kind == Load || in.Kind == Atomic || in.Op == ops.MemoryFence
		}
	}
	if !onlyWaits || len(polls) != 1 || len(exits) != 1 || polls[0].Kind == Atomic {
		return
	}
	keeps := len(loop.carriedData()) > 0
	for _, in := range loop.instructions {
		keeps = keeps || in.writesAny(exits[0].liveIn)
	}
	polls[0].Converges = !keeps
}

func (a *analysis) hasLoopWithin(loop *Loop) bool {
	for at, in := range loop.instructions {
		if in.Kind == Branch && in.Target != loop.Head && loop.Contains(in.Target) && a.dominates(a.f.blockOf[in.Target], a.f.blockOf[at]) {
			return true
		}
	}
	return false
}

func (a *analysis) decidesExit(loop *Loop, poll *Instruction) bool {
	decided := loop.spread(loop.setOf(slices.Collect(poll.writes)...), always)
	for at, in := range loop.instructions {
		if in.Kind == Branch && in.Guard.Kind == InRegister && decided.has(in.Guard.Index) && (!loop.Contains(in.Target) || !loop.Contains(at+1)) {
			return true
		}
	}
	return false
}

// findRelay marks a loop in which a block may be waiting together: one read, whose result is handed round by a barrier
// that reduces, or through one word of shared memory between two barriers. The runner checks the rest as it goes.
func (a *analysis) findRelay(loop *Loop) {
	var polls, barriers, stores, loads []int32
	for at, in := range loop.instructions {
		switch {
		case in.Observes() && (in.Kind == Load || in.Kind == Atomic):
			polls = append(polls, at)
		case in.Kind == Barrier && in.Sources[1] == constant(0) && !in.Guarded():
			barriers = append(barriers, at)
		case in.Kind == Store && !in.Strong && in.Space != Local:
			stores = append(stores, at)
		case in.Kind == Load && len(in.Dests) == 1:
			loads = append(loads, at)
		case !in.Pure() && in.Kind != Branch && in.Op != ops.MemoryFence:
			return
		}
	}
	if len(polls) != 1 || len(stores) > 1 || len(loads) != len(stores) || len(barriers) != len(stores)+1 {
		return
	}
	relay := barriers[len(barriers)-1]
	if len(stores) == 0 && a.f.Code[relay].Mode == Sync ||
		len(stores) == 1 && !(a.comesBefore(barriers[0], stores[0]) && a.comesBefore(barriers[0], relay) && a.comesBefore(relay, loads[0])) {
		return
	}
	a.register(loop)
	a.f.Code[polls[0]].Relays, a.f.Code[relay].Relays = loop, loop
	if len(stores) == 0 {
		a.markFirstLooks(loop)
	}
}

// markFirstLooks marks the reads that lead into the loop with only computation between, as when its first lap is peeled.
func (a *analysis) markFirstLooks(loop *Loop) {
	seen := map[int32]bool{}
	var walk func(int32)
	walk = func(index int32) {
		if seen[index] || loop.inside[index] {
			return
		}
		seen[index] = true
		b := &a.f.blocks[index]
		for at := b.end - 1; at >= b.start; at-- {
			if in := &a.f.Code[at]; in.Kind == Load && in.Strong && in.Relays == nil {
				in.Relays = loop
				return
			} else if !in.Pure() && in.Kind != Branch {
				return
			}
		}
		for _, previous := range b.previous {
			walk(previous)
		}
	}
	for _, previous := range a.f.blocks[a.f.blockOf[loop.Head]].previous {
		walk(previous)
	}
}
