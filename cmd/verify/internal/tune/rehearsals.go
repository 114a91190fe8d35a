package tune

import (
	"context"
	"sync/atomic"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A compiled kernel runs only in a draft. It is watched in the rehearsals that the draft comes from, and not in the check
// itself, so the engines get its states as they are. A rehearsal is one schedule, and may not reach all that a check does.

type observedDrafter struct {
	protocol.Drafter
	observer *observer
}

func (d observedDrafter) Draft(p *protocol.Protocol, revisions []string, rehearse func(*protocol.Protocol) bool) (*protocol.Protocol, string) {
	return d.Drafter.Draft(p, revisions, func(p *protocol.Protocol) bool {
		observed := *p
		observed.Main = rehearsedBody{Body: p.Main, observer: d.observer}
		return rehearse(&observed)
	})
}

type rehearsedBody struct {
	protocol.Body
	observer *observer
	// threads counts those of a block, of which the rehearsal sees only the cohorts.
	threads int
}

// Threads implements protocol.Cohorts.
func (b rehearsedBody) Threads(thread int) []int {
	if cohorts, has := b.Body.(protocol.Cohorts); has {
		return cohorts.Threads(thread)
	}
	return []int{thread}
}

func (b rehearsedBody) Start(self protocol.Self) protocol.State {
	size := groupSizes{b.threads, b.threads * self.Blocks, self.Warp, self.Cluster, self.PEs, self.Device, true}
	return rehearsedState{b.Body.Start(self), b.observer, size}
}

type rehearsedState struct {
	protocol.State
	observer *observer
	size     groupSizes
}

func (s rehearsedState) Op() protocol.Op {
	op := s.State.Op()
	if op.Launch != nil && op.Launch.Body != nil {
		launch, body := *op.Launch, rehearsedBody{Body: op.Launch.Body, observer: s.observer}
		for cohort := range launch.Threads {
			body.threads += len(body.Threads(cohort))
		}
		launch.Body, op.Launch = body, &launch
	}
	if !s.size.device || op.Kind == ops.Return || op.Kind == ops.Fail {
		return op
	}
	// A spec's own kernels are watched before their operations on tensors are translated.
	if stack := s.Stack(); len(stack) > 0 && s.observer.draft.files[stack[len(stack)-1].File].file == nil {
		s.observer.note(op, stack, s.size)
	}
	return op
}

func (s rehearsedState) Next(result protocol.Result) protocol.State {
	s.State = s.State.Next(result)
	return s
}

// rehearseOnly gives OK if a protocol's last rehearsal comes to its end, and otherwise Hang. That goes on past races, so it is
// a quick way to tell whether a barrier is reached evenly. It is not a check.
func rehearseOnly(ctx context.Context, p *protocol.Protocol, options checker.Options) protocol.Verdict {
	inner, stop := context.WithCancel(ctx)
	defer stop()
	watcher, watched := &endWatcher{Drafter: p.Drafter, stop: stop}, *p
	watched.Drafter = watcher
	_, _ = checker.Check(inner, &watched, options) // it is stopped before it has a verdict
	switch {
	case !watcher.hadTime:
		return protocol.Unknown
	case watcher.ended.Load():
		return protocol.OK
	}
	return protocol.Hang
}

type endWatcher struct {
	protocol.Drafter
	stop    func()
	hadTime bool
	ended   atomic.Bool
}

func (w *endWatcher) Draft(p *protocol.Protocol, revisions []string, rehearse func(*protocol.Protocol) bool) (*protocol.Protocol, string) {
	defer w.stop()
	return w.Drafter.Draft(p, revisions, func(p *protocol.Protocol) bool {
		watched := *p
		watched.Finish = protocol.NewMachine(func(self protocol.Self, _ bool, _ protocol.Result) (bool, protocol.Action) {
			w.ended.Store(true)
			return true, self.Return()
		})
		w.ended.Store(false)
		w.hadTime = rehearse(&watched)
		return w.hadTime
	})
}
