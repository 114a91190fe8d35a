package search

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/search/symmetry"
)

// merger searches the program up to symmetry, by turns with the passes. It has no persistent sets, so either may be far
// quicker than the other. They get equal effort, and the first to finish gives the verdict.
type merger struct {
	values    symmetry.Values
	system    *symmetry.System
	explorers []*symmetry.Explorer
	store     store
	chunks    []*chunk
	// expanded counts the states of the store that are done, and alarms those that the model has not confirmed.
	expanded int32
	alarms   int
	// spent is its effort so far, and nextBuild the passes' effort at which it tries for a system.
	spent, nextBuild int64
	// leastRenamings is the least symmetry that is worth a search.
	leastRenamings int
}

const (
	// Three threads that are alike have six renamings.
	worthwhileRenamings = 6
	mostAlarms          = 8
	never               = math.MaxInt64
)

// merge catches up with the passes, and reports whether it has shown that there is no violation.
func (s *searcher) merge(ctx context.Context) bool {
	m := &s.merger
	for m.spent < s.effort && ctx.Err() == nil && !s.findings.Settled() {
		before := m.spent
		switch {
		case m.system == nil && s.effort < m.nextBuild:
			return false
		case m.system == nil:
			s.buildSystem()
		case m.expanded < m.store.count:
			s.expandMerged()
		case m.alarms == 0:
			return true
		default:
			m.dropSystem(never)
		}
		s.request.Gauge.Spend(m.spent - before)
	}
	return false
}

// dropSystem ends a search, and says at what effort to build the next.
func (m *merger) dropSystem(nextBuild int64) {
	m.system, m.explorers, m.store, m.chunks, m.expanded, m.alarms, m.nextBuild = nil, nil, store{}, nil, 0, 0, nextBuild
}

// buildSystem tries again later if it finds too little symmetry, since the passes may not have shown every value yet.
func (s *searcher) buildSystem() {
	m, program := &s.merger, s.request.Program
	if !symmetry.Suits(program) {
		m.dropSystem(never)
		return
	}
	m.values.Learn(program)
	allowed := symmetry.Budget(s.effort - m.spent)
	left := allowed
	system, err := symmetry.Build(program, &m.values, &left)
	m.spent += 1 + int64(allowed-left)
	switch {
	case errors.Is(err, symmetry.ErrUnsuited):
		m.dropSystem(never)
	case err != nil || system.Renamings(m.leastRenamings) < m.leastRenamings:
		m.dropSystem(4 * s.effort)
	default:
		m.system, m.explorers = system, make([]*symmetry.Explorer, min(s.request.Workers, batchChunks))
		root := m.chunk(0)
		root.keys = system.NewExplorer().Start(root.keys)
		root.add(nobody, 0, true)
		m.store.file(m.chunks[:1], 1)
	}
}

func (m *merger) chunk(i int) *chunk {
	for len(m.chunks) <= i {
		m.chunks = append(m.chunks, &chunk{})
	}
	m.chunks[i].reset()
	return m.chunks[i]
}

// mergedFinding is the first state of a chunk that has an escape or an alarm.
type mergedFinding struct {
	state  int32
	escape *symmetry.Escape
	alarm  bool
}

// expandMerged expands one batch.
func (s *searcher) expandMerged() {
	m := &s.merger
	first, end := m.expanded, min(m.store.count, m.expanded+batchChunks*chunkStates)
	findings := make([]mergedFinding, (end-first+chunkStates-1)/chunkStates)
	for i := range findings {
		m.chunk(i)
	}
	batch := m.chunks[:len(findings)]
	forEach(min(len(m.explorers), len(batch)), len(batch), func(worker, i int) {
		if m.explorers[worker] == nil {
			m.explorers[worker] = m.system.NewExplorer()
		}
		x, c := m.explorers[worker], batch[i]
		for id := first + int32(i)*chunkStates; id < min(end, first+int32(i+1)*chunkStates); id++ {
			if escape, alarm := x.Load(m.store.key(id)); escape == nil && !alarm {
				x.Successors(&c.keys, func(start int) { c.add(id, start, true) })
			} else if findings[i] == (mergedFinding{}) {
				findings[i] = mergedFinding{id, escape, alarm}
			}
		}
	})
	for _, c := range batch {
		m.spent += 1 + int64(len(c.candidates))
	}
	s.request.Count("search.merging", int(end-first))
	if limit := s.request.MaxStates; !fits(batch) || m.store.count > mostStates || limit > 0 && int64(m.store.count) > limit {
		m.dropSystem(never)
		return
	}
	m.store.file(batch, s.request.Workers)
	m.expanded = end
	for i := 0; i < len(findings) && m.system != nil; i++ {
		s.judgeMerged(findings[i])
	}
}

func (s *searcher) judgeMerged(f mergedFinding) {
	m := &s.merger
	if f.escape != nil {
		m.values.Admit(f.escape)
		m.dropSystem(0)
	}
	if !f.alarm {
		return
	}
	var path [][]byte
	for id := f.state; id != nobody; id = m.store.parent(id) {
		path = append(path, m.store.key(id))
	}
	slices.Reverse(path)
	found := m.system.Confirm(path)
	if found != nil {
		s.meet(found.Violation, found.At, func() []model.Step { return found.Schedule })
	}
	if m.alarms++; found != nil || m.alarms == mostAlarms {
		m.dropSystem(never)
	}
}
