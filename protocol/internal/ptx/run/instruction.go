package run

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// This file tells a trace which instruction an operation comes from, which threads make it, and what each of them touches.

// Describe implements protocol.Described.
func (l *launched) Describe() *protocol.Kernel {
	k := l.kernel
	described := &protocol.Kernel{Name: names.Readable(k.Entry.Name), Cohorts: make([][]int, len(l.partition.cohorts))}
	for _, file := range k.Module.Files {
		described.Triton = described.Triton || filepath.Ext(file) == ".py"
	}
	apart, alone := revision{shape: shape{k.number, len(l.partition.cohortOf)}, Conflict: l.facts.conflicts}, []uint16{}
	for i, threads := range l.partition.cohorts {
		described.Cohorts[i] = numbersOf(threads)
		if len(threads) > 1 {
			apart.Splits = append(apart.Splits, setOf(threads))
			for i := 0; i < len(threads) && l.facts.bundled.has(int(threads[0])); i++ {
				apart.Bundle.add(threads[i])
			}
		} else {
			alone = append(alone, threads...)
		}
	}
	apart.Alone = setOf(alone)
	described.Parting = func(thread int) string {
		return revision{shape: apart.shape, Alone: setOf([]uint16{uint16(thread)})}.String()
	}
	sources := sync.OnceValue(func() map[string]string { return k.device.sources(map[string]string{}) })
	described.Revision, described.Source = apart.String(), func(file string) string { return sources()[file] }
	return described
}

func numbersOf(threads []uint16) []int {
	numbers := make([]int, len(threads))
	for i, thread := range threads {
		numbers[i] = int(thread)
	}
	return numbers
}

var (
	// incidental matches the modifiers that have no bearing on order: types, shapes, cache hints and ways to complete.
	incidental = regexp.MustCompile(`^([vx]\d|([bsuf]|bf|tf)\d+(x2)?|e\dm\d|pred|L[12]::.*|c[agsv]|lu|w[bt]|weak|aligned|noftz|satfinite|` +
		`m\d+n\d+.*|row|col|trans|\dd|tile|bulk_group|(mbarrier|acc)::.*)$`)
	stateSpace = regexp.MustCompile(`^(global|shared(::\w+)?)$`)
)

// shortSpelling names an instruction as a programmer would. A state space stays where the name would say little without it.
func shortSpelling(in *parse.Instruction) string {
	modifiers := slices.DeleteFunc(slices.Clone(in.Modifiers), incidental.MatchString)
	saysMore := slices.ContainsFunc(modifiers, func(m string) bool { return m != "nc" && !stateSpace.MatchString(m) })
	if in.Opcode == "wgmma" {
		modifiers = modifiers[:min(len(modifiers), 1)]
	}
	if in.Opcode != "fence" && (saysMore || in.Opcode != "ld" && in.Opcode != "st") {
		modifiers = slices.DeleteFunc(modifiers, stateSpace.MatchString)
	}
	return strings.Join(append([]string{in.Opcode}, modifiers...), ".")
}

// named has what a trace needs of an instruction, whoever makes it.
func (k *Kernel) named(in *lower.Instruction) protocol.Instruction {
	return remembered(&k.source.instructions, in, func() protocol.Instruction {
		var role protocol.Role
		switch {
		case in.Kind == lower.External:
			role = protocol.InCall
		case in.Kind == lower.Meet && in.Mode == lower.EnterCall:
			role = protocol.EntersCall
		case in.Kind == lower.Meet && in.Mode == lower.LeaveCall:
			role = protocol.LeavesCall
		default:
			return protocol.Instruction{Name: shortSpelling(in.Source)}
		}
		return protocol.Instruction{Name: names.Readable(k.code.Externals[in.Target]), Role: role}
	})
}

// origin returns the place of the instruction that a request is for. The reads of a wgmma before its wait are made at later ones.
func (who *member) origin(key reader, r *request) reader {
	if r.kind != ops.MMARead {
		return key
	}
	m := who.machine()
	defer m.release()
	s := m.restore(key)
	if m.tiles.unread == "" {
		return key
	}
	for depth, f := range slices.Backward(s.frames) {
		for back := range int32(len(f.Code)) { // in a loop it may come after
			if f.pc = (s.frames[depth].pc - back + int32(len(f.Code))) % int32(len(f.Code)); f.instruction().Kind == lower.MMA {
				return reader((&strand{frames: append(s.frames[:depth:depth], f)}).place())
			}
		}
	}
	return key
}

func (who *member) instruction(key reader, r *request) protocol.Instruction {
	in := who.instructionAt(who.origin(key, r))
	told := who.kernel.named(in)
	if len(who.threads) == 1 && in.Kind != lower.Barrier && in.Kind != lower.Meet {
		return told
	}
	m := who.machine()
	defer m.release()
	s := m.restore(key)
	if len(s.threads) < len(who.threads) {
		told.Threads = numbersOf(s.threads)
	}
	operand := func(i int) uint32 { return uint32(m.read(s, in.Sources[i]).at(0).bits) }
	switch {
	case in.Kind == lower.Barrier:
		told.Barrier, told.Count = int(operand(0)), int(operand(1))
		if m.relays(in) {
			told.Role = protocol.Relays
		}
	case in.Kind == lower.Meet && in.Group == lower.Warp:
		if told.Mask = operand(0); in.Retries != nil {
			told.Role = protocol.Relays
		}
	}
	return told
}

func (who *member) touchesOf(key reader, r *request) (touches []protocol.Touch) {
	if len(who.threads) == 1 || r.kind == ops.MMARead {
		return nil
	}
	m := who.machine()
	defer m.release()
	s := m.restore(key)
	// add takes in a lane's access, unless that is to another copy than the request's.
	add := func(lane int, address uint64, size int64, writes bool) {
		place, _ := m.nearest(address)
		if own, _ := m.nearest(r.address); size > 0 && (r.whole != nil || heap.MayAlias(own.Base, place.Base)) {
			start := int64(address - place.Base)
			touches = append(touches, protocol.Touch{Thread: int(s.threads[lane]), Start: start, End: start + size, Writes: writes})
		}
	}
	switch in := s.top().instruction(); in.Kind {
	case lower.Load, lower.Store, lower.MultimemSum:
		addresses, _, _ := m.addresses(s, in)
		for lane := range s.threads {
			add(lane, addresses.at(lane).bits, in.Size*elementsOf(in), in.Kind == lower.Store)
		}
	case lower.AsyncCopy:
		operands := m.readAll(s, in.Sources)
		for lane := range s.threads {
			add(lane, operands[0].at(lane).bits, in.Size, true)
			add(lane, operands[1].at(lane).bits, int64(uint32(operands[2].at(lane).bits)), false)
		}
	default:
	}
	return touches
}

func (b brief) split() (reader, *request) {
	key := reader(b.key)
	r := readRequest(&key)
	return key, &r
}

// The states implement protocol.Instructed.

func (b brief) Instruction() protocol.Instruction { return b.who.instruction(b.split()) }
func (b brief) Touches() []protocol.Touch         { return b.who.touchesOf(b.split()) }

func (q queued) Instruction() protocol.Instruction {
	return q.who.instruction(q.key, new(q.at(q.done)))
}
func (q queued) Touches() []protocol.Touch { return q.who.touchesOf(q.key, new(q.at(q.done))) }

func (s stopped) Instruction() protocol.Instruction {
	told := s.who.kernel.named(s.who.instructionAt(reader(s.place)))
	told.Threads = []int{int(s.thread)}
	return told
}

func (stopped) Touches() []protocol.Touch { return nil }

func (s spinning) Instruction() protocol.Instruction {
	told := s.who.kernel.named(s.who.instructionAt(reader(s.place)))
	if told.Role = protocol.Mismatched; s.endless {
		told.Role = protocol.Endless
	}
	return told
}

func (spinning) Touches() []protocol.Touch { return nil }

func (c calling) Instruction() protocol.Instruction {
	if slices.ContainsFunc(c.inner.Stack(), func(f protocol.Frame) bool { return !f.Library }) { // one of the harness's externs
		return protocol.Instruction{}
	}
	return c.who.kernel.named(c.who.instructionAt(c.key))
}

func (calling) Touches() []protocol.Touch { return nil }
