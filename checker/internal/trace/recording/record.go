package recording

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"sync"

	"github.com/fencepost/fencepost/protocol"
)

// Recorder watches one protocol. It is safe for concurrent use.
type Recorder struct {
	original *protocol.Protocol

	mutex       sync.Mutex
	out         recorded
	bodies      map[protocol.Body]int
	states      map[protocol.State]int
	starts      map[threadID]bool
	objectCalls map[objectCall]bool
	combiners   map[*protocol.Combiner]*watchedCombiner
	// arrays has the stand-ins for those of tensors, and spellings what has been asked of each, by its index.
	arrays    map[*protocol.Array]*protocol.Array
	spellings map[int]map[string][]string
}

// New returns a recorder that has seen nothing yet.
func New(p *protocol.Protocol) *Recorder {
	return &Recorder{
		original: p, bodies: map[protocol.Body]int{}, states: map[protocol.State]int{},
		starts: map[threadID]bool{}, objectCalls: map[objectCall]bool{}, combiners: map[*protocol.Combiner]*watchedCombiner{},
		arrays: map[*protocol.Array]*protocol.Array{}, spellings: map[int]map[string][]string{}, out: recorded{Kernels: map[int]*protocol.Kernel{}},
	}
}

// Protocol returns a protocol that behaves as the original does, and is recorded.
func (r *Recorder) Protocol() *protocol.Protocol {
	watched := *r.original
	watched.Main, watched.Arrays = r.watchBody(watched.Main), r.watchArrays()
	if watched.Finish != nil {
		finish := r.watchBody(watched.Finish)
		watched.Finish, r.out.Finish = finish, finish.index
	}
	if watched.Object != nil {
		r.out.Object = &object{Init: text(watched.Object.Init.String())}
		watched.Object = &protocol.Object{Init: watched.Object.Init, Step: r.stepObject}
	}
	return &watched
}

// Encode returns what has been recorded.
func (r *Recorder) Encode() (json.RawMessage, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	out := r.out
	out.World, out.Memory = r.original.World, nameOf(r.original.World.Memory)
	out.PEs = max(out.PEs, 1)
	out.Functions = make([]int64, len(r.out.Functions))
	for i, function := range r.out.Functions {
		out.Functions[i] = int64(slices.Index(r.out.Functions, function))
	}
	for i, a := range r.original.Arrays {
		var inits [][]int64
		for pe := 0; pe < out.PEs && a.Init != nil; pe++ {
			inits = append(inits, a.Init(pe))
		}
		if !slices.ContainsFunc(inits, func(init []int64) bool { return !slices.Equal(init, inits[0]) }) {
			inits = inits[:min(len(inits), 1)]
		}
		out.Arrays = append(out.Arrays, array{*a, inits, r.spellings[i]})
	}
	return json.Marshal(out)
}

type watchedBody struct {
	recorder *Recorder
	body     protocol.Body
	index    int
}

func (r *Recorder) watchBody(body protocol.Body) watchedBody {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return watchedBody{r, body, r.bodyIndex(body)}
}

func (r *Recorder) bodyIndex(body protocol.Body) int {
	if _, known := r.bodies[body]; !known {
		r.bodies[body], r.out.Functions = len(r.bodies), append(r.out.Functions, body.Function())
	}
	return r.bodies[body]
}

func (b watchedBody) Function() int64 { return b.body.Function() }

func (b watchedBody) Start(self protocol.Self) protocol.State {
	r, first, who := b.recorder, b.body.Start(self), threadOf(b.index, self)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	watched := r.watchState(first)
	if !r.starts[who] {
		r.starts[who], r.out.Starts = true, append(r.out.Starts, start{who, watched.index})
	}
	return watched
}

type watchedState struct {
	protocol.State
	recorder *Recorder
	index    int
}

func (r *Recorder) watchState(s protocol.State) watchedState {
	if _, known := r.states[s]; !known {
		r.states[s] = len(r.out.States)
		r.out.States = append(r.out.States, r.describe(s))
	}
	return watchedState{s, r, r.states[s]}
}

func (s watchedState) Op() protocol.Op {
	op := s.State.Op()
	for _, ref := range []*protocol.Ref{&op.Target, &op.Source, &op.Signal} {
		ref.Array = cmp.Or(s.recorder.arrays[ref.Array], ref.Array)
	}
	if op.Launch != nil && op.Launch.Body != nil {
		watched := *op.Launch
		watched.Body = s.recorder.watchBody(watched.Body)
		op.Launch = &watched
	}
	if op.Combiner != nil && op.Combiner.Apply != nil {
		s.recorder.mutex.Lock()
		defer s.recorder.mutex.Unlock()
		op.Combiner = &s.recorder.watchCombiner(op.Combiner).Combiner
	}
	return op
}

func (s watchedState) Next(result protocol.Result) protocol.State {
	r, next := s.recorder, s.State.Next(result)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	watched := r.watchState(next)
	if from := &r.out.States[s.index]; from.after(result) < 0 {
		from.Next = append(from.Next, transition{result.Value, slices.Clone(result.Values), watched.index})
	}
	return watched
}

// after returns the state that a result leads to, or -1.
func (s *state) after(result protocol.Result) int {
	for _, t := range s.Next {
		if t.Value == result.Value && slices.Equal(t.Values, result.Values) {
			return t.To
		}
	}
	return -1
}

func (r *Recorder) describe(paused protocol.State) state {
	op := paused.Op()
	s := state{
		Op: kindName(op.Kind), Order: nameOf(op.Order), Scope: nameOf(op.Scope), Compare: nameOf(op.Compare), Update: nameOf(op.Update),
		PE: pointer(op.PE), QP: pointer(op.QP), Target: r.ref(op.Target), Source: r.ref(op.Source), Signal: r.ref(op.Signal),
		Value: op.Value, Second: op.Second, Values: op.Values, Failure: op.Failure, Space: nameOf(op.Space), Context: op.Context, Unused: op.Unused,
		Instruction: instructionOf(paused),
	}
	if op.Combiner != nil && op.Combiner.Apply != nil {
		s.Combiner = r.watchCombiner(op.Combiner).number
	}
	if len(op.Pieces) > 0 {
		s.Tile = r.tileNumber(op.Pieces)
	}
	if l := op.Launch; l != nil {
		s.Launch = &launch{-1, *l}
		if l.Body != nil {
			s.Launch.Body = r.bodyIndex(l.Body)
		}
	}
	if op.Call != nil && op.Call.Value != nil {
		s.Call = &call{op.Call.Name, text(op.Call.Value.String())}
	}
	for _, f := range paused.Stack() {
		f.File = filepath.Base(f.File)
		s.Stack = append(s.Stack, f)
	}
	return s
}

func pointer(o protocol.Optional) *int32 {
	if !o.Set {
		return nil
	}
	return &o.Value
}

func (r *Recorder) ref(to protocol.Ref) *ref {
	if to.Array == nil {
		return nil
	}
	out := &ref{Array: slices.Index(r.original.Arrays, to.Array), Start: to.Start, Len: to.Len, Peer: pointer(to.Peer), Block: pointer(to.Block)}
	var team []int64
	if team, out.Multicast = to.Team(); team != nil {
		out.Team = make([]int, len(team))
	}
	for i, pe := range team {
		out.Team[i] = int(pe)
	}
	if out.Array < 0 {
		out.Name = to.Array.Name
	}
	return out
}

func (r *Recorder) stepObject(state protocol.Value, name string, args protocol.Value) (next, result protocol.Value, err error) {
	step := objectStep{objectCall: objectCall{text(state.String()), name, text(args.String())}}
	if next, result, err = r.original.Object.Step(state, name, args); err != nil {
		step.Error = err.Error()
	} else {
		step.Next, step.Result = text(next.String()), text(result.String())
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.objectCalls[step.objectCall] {
		r.objectCalls[step.objectCall], r.out.Object.Steps = true, append(r.out.Object.Steps, step)
	}
	return next, result, err
}
