package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the rules of shared memory (S1, S4, S5) and of the proxy fence (Y2).

type sharedMemory struct {
	// visits masks the accesses to its buffers by other blocks' threads that none of its returned threads knew.
	visits view
	// generic masks the accesses to it that a proxy fence is needed for.
	generic view `key:"derived"`
}

func (s *State) sharedMemory(m *machine.SharedMemory) sharedMemory {
	if int(m.ID) < len(s.memories) {
		return s.memories[m.ID]
	}
	return sharedMemory{}
}

func (s *State) touchSharedMemory(id int32) *sharedMemory {
	for len(s.memories) <= int(id) {
		s.memories = append(s.memories, sharedMemory{})
	}
	return &s.memories[id]
}

// BlockWith returns the block that has a shared memory, given any block of its kernel.
func (s *State) BlockWith(m *machine.SharedMemory, neighbour int32) int32 {
	return s.kernels[s.blocks[neighbour].kernel].firstBlock + m.Block
}

func misuseOf(span machine.Span, rule, format string, args ...any) *Violation {
	v := misuse(rule, fmt.Sprintf(format, args...))
	v.Span, v.Span.Len = span, max(1, span.Len)
	return v
}

// checkShared checks that the other blocks whose memory a thread's operation names are there (S4, S5).
func (s *State) checkShared(t *thread) *Violation {
	if !s.program.HasShared || t.cluster == 0 {
		return nil
	}
	op := &t.node.Op
	for _, span := range op.Shared() {
		if span.Copy == nil || span.In() == t.node.Place().Shared {
			continue
		}
		if g := s.gatheringOf(t.cluster - 1); !g.completed || !t.view.knows(g.started) {
			return misuseOf(span, "S4", "%s: the block of %s may not have started: a cluster_sync must come first", op.Kind, span)
		}
		if v := s.checkPresent(op, span, t.block); v != nil && !op.IsCopy() {
			return v
		}
	}
	return nil
}

// checkPresent checks that a step, by an agent from a block of the cluster, finds the owner of a span still there (S5).
func (s *State) checkPresent(op *machine.Op, span machine.Span, from int32) *Violation {
	if span.In() == nil {
		return nil
	}
	b := &s.blocks[s.BlockWith(span.In(), from)]
	if b.running > 0 {
		return nil
	}
	s.becauseReturned(s.threadsOf(b))
	return misuseOf(span, "S5", "%s: %s is used after all the threads of its block have returned", op.Kind, span)
}

func (s *State) noteVisit(t *thread, span machine.Span, access event) {
	if in := span.In(); in != nil && in != t.node.Place().Shared {
		m := s.touchSharedMemory(in.ID)
		m.visits = m.visits.with(access)
	}
}

func (s *State) leaveSharedMemory(t *thread) {
	if in := t.node.Place().Shared; in != nil && int(in.ID) < len(s.memories) {
		s.memories[in.ID].visits = s.memories[in.ID].visits.edit(dropKnown, t.view)
	}
}

// checkReturn checks that a block's last return leaves no other block's access to its buffers under way (S5).
func (s *State) checkReturn(t *thread) *Violation {
	if t.cluster == 0 || !s.program.HasShared || s.blocks[t.block].running > 1 {
		return nil
	}
	in, leaving := t.node.Place().Shared, *t
	leaving.acquire(protocol.Sys)
	visits := s.sharedMemory(in).visits.edit(dropKnown, leaving.view)
	if visits.empty() {
		return nil
	}
	for _, of := range slices.SortedFunc(in.Copies, func(a, b *machine.Copy) int {
		return cmp.Or(strings.Compare(a.Array.Name, b.Array.Name), a.Declared()-b.Declared())
	}) {
		for _, cells := range s.segments(machine.Span{Copy: of, Len: of.Array.Size}) {
			other := cells.Value.reads.with(cells.Value.write).edit(keepKnown, visits).highest()
			if other == noEvent {
				continue
			}
			s.becauseReturned(s.threadsOf(&s.blocks[t.block]))
			whole := machine.Span{Copy: of, Len: of.Array.Size}
			v := misuseOf(whole, "S5", "the block returns while another block may still be using %s", whole)
			v.Other, v.OtherWrites = int(s.events[other].step), other == cells.Value.write
			return v
		}
	}
	return nil
}

func garbage(span machine.Span) *Violation {
	return &Violation{
		Verdict: protocol.Race, Rule: "S1", Message: fmt.Sprintf("a read of %s may come before anything has written it", span), Span: span, Other: none,
	}
}

// checkWritten checks that a read finds no garbage, given the segments that overlap its span (S1).
func checkWritten(span machine.Span, segments []segment) *Violation {
	at, end := span.Start, span.End()
	for _, cells := range segments {
		if !cells.Value.written && !cells.Value.consumed {
			continue
		}
		if cells.Start > at {
			end = cells.Start
			break
		}
		at = cells.End
	}
	if at >= end {
		return nil
	}
	return garbage(machine.Span{Copy: span.Copy, Start: at, Len: end - at})
}

// checkFilled is checkWritten for a thread's access to flags.
func (s *State) checkFilled(t *thread) *Violation {
	op := &t.node.Op
	c := s.cell(op.Cell)
	alwaysWrites := op.Modify == ops.Add && op.Value != 0
	if !op.Reads || !op.Cell.Copy.Garbage() || c.filled || c.floor(t.view) > 0 || alwaysWrites && !s.open(c, 0) {
		return nil
	}
	return garbage(op.Cell.Span())
}

// noteGeneric records accesses that an asynchronous one will have to know as fenced.
func (s *State) noteGeneric(accesses view, of *machine.Copy) {
	if accesses.empty() {
		return
	}
	mask := &s.genericGlobal
	if of.In != nil {
		mask = &s.touchSharedMemory(of.In.ID).generic
	}
	s.generic, *mask = s.generic.join(accesses), mask.join(accesses)
}

// genericAccesses masks what noteGeneric has been told of a segment.
func (g *history) genericAccesses() (accesses view) {
	if g.generic {
		accesses = g.sendings.with(g.write)
	}
	for e := range g.reads.events {
		if g.reads.about(e).proxied != 0 {
			accesses = accesses.with(e)
		}
	}
	return accesses
}

func (s *State) fenceProxy(i, _ int32) {
	t := &s.threads[i]
	var accesses view
	switch in := t.node.Place().Shared; t.node.Op.Space {
	case protocol.Everything:
		accesses = s.generic
	case protocol.Global:
		accesses = s.genericGlobal
	case protocol.Shared:
		if in != nil {
			accesses = s.sharedMemory(in).generic
		}
	}
	t.view = t.view.edit(proxyKnown, accesses)
	s.goOn(i, 0)
}
