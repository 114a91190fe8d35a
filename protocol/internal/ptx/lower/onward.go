package lower

import "slices"

// This file has what the runner needs to run a loop ahead, without the values that it loads.

// Length counts the loop's instructions.
func (l *Loop) Length() int { return len(l.code) }

// Traps reports whether every path from an instruction soon traps.
func (l *Loop) Traps(at int32) bool { return l.doomed[l.f.blockOf[at]] }

// HasTraps reports whether some watcher can only lead to a trap, and HasEvents whether some can lead to more.
func (l *Loop) HasTraps() bool  { return l.traps }
func (l *Loop) HasEvents() bool { return l.events }

type onward struct {
	to      int32
	written []Register
	origins []Operand
}

// Onward says where a lap goes on from a branch on what it has loaded, and which registers it may write on the way. That is
// the arm that stays in the loop, or else the one that counts. It is -1 if there is no telling.
func (l *Loop) Onward(branch int32) (to int32, written []Register) {
	next := l.onward[branch]
	return next.to, next.written
}

func (l *Loop) findOnward() {
	for _, fatal := range l.Watchers {
		l.traps, l.events = l.traps || fatal, l.events || !fatal
	}
	l.onward = map[int32]onward{}
	for at, in := range l.instructions {
		if in.Kind == Branch && in.Guarded() {
			l.onward[at] = l.onwardFrom(at, in)
		}
		l.ReadsLaunch = l.ReadsLaunch || slices.ContainsFunc(in.Sources, func(o Operand) bool { return o.Kind == OfThread && Special(o.Index) != Clock })
	}
}

func (l *Loop) onwardFrom(at int32, in *Instruction) onward {
	switch {
	case !l.Contains(in.Target):
		return onward{to: at + 1}
	case !l.Contains(at + 1):
		return onward{to: in.Target}
	}
	for _, arms := range [][2]int32{{in.Target, at + 1}, {at + 1, in.Target}} {
		if counts, written := l.walk(arms[0], -1); !counts && l.mayCutShort(at, arms[1]) {
			live := l.f.blocks[l.f.blockOf[l.Head]].liveIn // an earlier lap may have gone the short way
			return onward{to: arms[1], written: slices.DeleteFunc(written, func(r Register) bool { return !live.has(r) })}
		}
	}
	if in.Join >= 0 && l.Contains(in.Join) && (in.Join == l.Head || !l.leadsTo(at, l.Head, in.Join) || l.mayCutShort(at, in.Join)) {
		taken, some := l.walk(in.Target, in.Join)
		if skipped, more := l.walk(at+1, in.Join); !taken && !skipped {
			return onward{to: in.Join, written: append(some, more...)}
		}
	}
	return onward{to: -1}
}

// mayCutShort reports whether the laps that go round from a branch, without the rest that begins at an instruction, show nothing
// that whole laps do not. Either they have not counted yet, or the rest changes no counter and at most looks for a timeout.
func (l *Loop) mayCutShort(branch, rest int32) bool {
	isCounter := func(r Register) bool { return slices.Contains(l.Counters, r) }
	counts, written := l.walk(rest, -1)
	if !counts || !l.events && !slices.ContainsFunc(written, isCounter) {
		return true
	}
	for at, in := range l.instructions {
		if slices.ContainsFunc(slices.Collect(in.writes), isCounter) && l.leadsTo(at, branch, -1) && branch != l.Head {
			return false
		}
	}
	return true
}

// leadsTo reports whether a lap can go on from one instruction to another, or to the head, without passing a third.
func (l *Loop) leadsTo(from, to, without int32) bool {
	seen := map[int32]bool{l.Head: true, without: true}
	for open := l.f.successors(from); len(open) > 0; {
		at := open[len(open)-1]
		if open = open[:len(open)-1]; at == to {
			return true
		} else if !seen[at] && l.Contains(at) {
			seen[at], open = true, append(open, l.f.successors(at)...)
		}
	}
	return false
}

// walk goes through the rest of a lap, up to an instruction. It says whether that can change or watch a counter.
func (l *Loop) walk(from, until int32) (counts bool, written []Register) {
	seen := map[int32]bool{l.Head: true, until: true}
	for open := []int32{from}; len(open) > 0; {
		at := open[len(open)-1]
		if open = open[:len(open)-1]; seen[at] || !l.Contains(at) {
			continue
		}
		_, watches := l.Watchers[at]
		for r := range l.f.Code[at].writes {
			counts, written = counts || watches || slices.Contains(l.Counters, r), append(written, r)
		}
		seen[at], open = true, append(open, l.f.successors(at)...)
	}
	return counts, written
}
