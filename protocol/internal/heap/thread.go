package heap

import (
	"math"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/script"
)

// Translator makes threads that use views into threads that an engine can run.
type Translator struct {
	Layout *Layout
	// Adapt may change what a launch starts.
	Adapt func(protocol.Launch) protocol.Launch

	// These are set for the threads of a launch.
	ofMain *Translator
	author author
}

// Body is code whose threads are translated.
type Body struct {
	protocol.Body
	by *Translator
}

// Translate returns the translated form of some code.
func (t *Translator) Translate(body protocol.Body) Body { return Body{body, t} }

// Start implements protocol.Body.
func (b Body) Start(self protocol.Self) protocol.State {
	return thread{by: b.by, inner: b.Body.Start(self)}
}

// Threads implements protocol.Cohorts.
func (b Body) Threads(thread int) []int {
	if cohorts, has := b.Body.(protocol.Cohorts); has {
		return cohorts.Threads(thread)
	}
	return []int{thread}
}

// thread is a thread on its way through the steps that one of its operations is translated to.
type thread struct {
	by    *Translator
	inner protocol.State
	past  script.Past
	// done counts the elements of the operation's target that earlier scripts have dealt with.
	done int64
}

// translation is one run of the script for an operation.
type translation struct {
	script.Script
	*Layout
	author author
	// again says that the operation starts over, as a wait does that is not satisfied.
	again bool
	// done is as in a thread. With again, it is for the next script.
	done int64
}

func (l *Layout) concerns(op *protocol.Op) bool {
	for _, array := range [...]*protocol.Array{op.Target.Array, op.Source.Array, op.Signal.Array} {
		if array == nil || array.Element != nil {
			continue
		}
		if _, is := l.heap.views[array]; is {
			return true
		}
	}
	return false
}

func (t thread) Stack() []protocol.Frame { return t.inner.Stack() }

func (t thread) translation(past script.Past) translation {
	return translation{Script: script.New(past), Layout: t.by.Layout, author: t.by.author, done: t.done}
}

func (t thread) Op() protocol.Op {
	op, layout := t.inner.Op(), t.by.Layout
	switch {
	case op.Launch != nil && op.Launch.Body != nil:
		launch := t.by.Adapt(*op.Launch)
		launch.Body = t.by.translatorOf(op.Kind, &launch).Translate(launch.Body)
		launch.Early = launch.Early && !layout.rehearsing
		op.Launch = &launch
	case op.Kind == ops.Choose && layout.rehearsing:
		op.Value = min(op.Value, 1)
	case layout.concerns(&op):
		run := t.translation(t.past)
		if run.translate(op); !run.Paused() { // only a rehearsal can leave it nothing to do
			return protocol.Op{Kind: ops.Choose, Value: 1}
		}
		step := t.inOwnTerms(run.Pending(), op.Kind)
		step.Pattern, step.InWait = op.Pattern, op.InWait
		op = step
	}
	if failure := t.by.noteAuthor(&op); failure != nil {
		return protocol.Op{Kind: ops.Fail, Failure: failure}
	}
	return op
}

// Kind spares an engine the whole of an operation.
func (t thread) Kind() ops.Kind {
	if kind, direct := t.directKind(); direct {
		return kind
	}
	return t.Op().Kind
}

func (t thread) directKind() (kind ops.Kind, direct bool) {
	if inner, knows := t.inner.(Direct); knows {
		return inner.DirectKind()
	}
	return kind, false
}

func (t thread) Next(result protocol.Result) protocol.State {
	if _, direct := t.directKind(); direct {
		return thread{by: t.by, inner: t.inner.Next(result)}
	}
	op, layout := t.inner.Op(), t.by.Layout
	if !layout.concerns(&op) {
		return thread{by: t.by, inner: t.inner.Next(result)}
	}
	run := t.translation(t.past)
	if run.translate(op); run.Paused() {
		t.past = run.After(result)
	}
	run = t.translation(t.past)
	switch result = run.translate(op); {
	case run.Paused():
		return t
	case run.again:
		return thread{by: t.by, inner: t.inner, done: run.done}
	}
	return thread{by: t.by, inner: t.inner.Next(result)}
}

// NextRun implements protocol.Runs.
func (t thread) NextRun(value int64) (protocol.State, int64) {
	op := t.inner.Op()
	if runs, knows := t.inner.(protocol.Runs); knows && !t.by.Layout.concerns(&op) {
		next, last := runs.NextRun(value)
		return thread{by: t.by, inner: next}, last
	}
	if op.Unused && !op.Kind.Row().Waits {
		return t.Next(protocol.Result{Value: value}), math.MaxInt64
	}
	return t.Next(protocol.Result{Value: value}), value
}

// translate makes the steps of an operation that names a view. Its result means nothing if the script is left paused.
func (t *translation) translate(op protocol.Op) (result protocol.Result) {
	t.lock()
	defer t.unlock()
	for _, ref := range [...]protocol.Ref{op.Target, op.Source, op.Signal} {
		if array := ref.Array; array != nil && (ref.Start < 0 || ref.Len < 0 || ref.Start > array.Size-ref.Len) {
			t.Fail(protocol.Misuse, "%s: the range is outside %s, which has %d elements", op.Kind, array.Name, array.Size)
			return result
		}
	}
	if op.Values != nil && op.Kind.Row().Family != ops.Meeting && int64(len(op.Values)) != op.Target.Len {
		t.Fail(protocol.Misuse, "%s: the sizes differ: the destination has %d elements and the source %d", op.Kind, op.Target.Len, len(op.Values))
		return result
	}
	if t.checkBands(&op); t.Paused() {
		return result
	}
	switch row := op.Kind.Row(); row.Family {
	case ops.Access:
		return t.accessByBands(op)
	case ops.Word:
		return t.word(op)
	case ops.Async:
		t.transfer(op)
	case ops.Mbarrier:
		op.Target = t.mbarrier(op.Target, row.Act == ops.Invalidates)
		result, _ = t.Do(op)
	case ops.Copying:
		t.copy(op)
	case ops.Exit, ops.Failure, ops.Choice, ops.Ordering, ops.Meeting, ops.Task, ops.History, ops.ClusterBarrier, ops.ProxyFence:
		t.Fail(protocol.Misuse, "%s: it takes no tensor", op.Kind)
	}
	return result
}

func (t *translation) refuse(op *protocol.Op, what string) {
	t.Fail(protocol.Unknown, "%s: %s is not modelled", op.Kind, what)
}
