package recording

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// player is a decoded recording.
type player struct {
	recorded
	arrays    []*protocol.Array
	combiners []*protocol.Combiner
	tiles     [][]protocol.Piece
	kinds     map[string]ops.Kind
	starts    map[threadID]int
	sources   map[string]string
	// paths gives the files that the trace names by their base names.
	paths map[string]string
}

// Play returns a protocol that does what a recording says. A thread that is taken off the recording fails with the
// verdict Unknown. Sources has the text of the files that the trace names, empty where it is lost.
func Play(name string, data json.RawMessage, sources map[string]string) (*protocol.Protocol, error) {
	p := &player{kinds: map[string]ops.Kind{}, starts: map[threadID]int{}, sources: sources, paths: map[string]string{}}
	if err := json.Unmarshal(data, &p.recorded); err != nil {
		return nil, err
	}
	for _, kind := range ops.Kinds() {
		p.kinds[kindName(kind)] = kind
	}
	for _, s := range p.Starts {
		p.starts[s.threadID] = s.State
	}
	for path := range sources {
		p.paths[filepath.Base(path)] = max(p.paths[filepath.Base(path)], path)
	}
	for i := range p.States {
		if _, known := p.kinds[p.States[i].Op]; !known {
			return nil, fmt.Errorf("%.40q is not an operation", p.States[i].Op)
		}
	}
	for _, a := range p.Arrays {
		made := &a.Array
		if len(a.Init) > 0 {
			made.Init = func(pe int) []int64 { return a.Init[pe%len(a.Init)] }
		}
		if made.Element != nil {
			made.Element.Spell = a.spell
		}
		p.arrays = append(p.arrays, made)
	}
	for _, c := range p.Combiners {
		p.combiners = append(p.combiners, c.play())
	}
	for _, tile := range p.Tiles {
		p.tiles = append(p.tiles, playTile(tile))
	}
	played := &protocol.Protocol{Name: name, World: p.World, Arrays: p.arrays, Main: playedBody{p, 0}, Object: p.Object.play()}
	played.World.Memory = p.Memory.value
	if p.Finish != 0 {
		played.Finish = playedBody{p, p.Finish}
	}
	return played, nil
}

type playedBody struct {
	player *player
	index  int
}

// Sources makes the protocol pass for a compiled one, so that nothing is read from disk or recorded again.
func (b playedBody) Sources() map[string]string { return b.player.sources }

func (b playedBody) Function() int64 {
	if functions := b.player.Functions; uint(b.index) < uint(len(functions)) {
		return functions[b.index]
	}
	return int64(b.index)
}

func (b playedBody) Start(self protocol.Self) protocol.State {
	index, found := b.player.starts[threadOf(b.index, self)]
	if !found {
		index = -1
	}
	return b.player.state(index)
}

type playedState struct {
	player *player
	*state
}

var unrecorded = &state{Op: "fail", Failure: &protocol.Failure{
	Verdict: protocol.Unknown, Message: "the trace does not record what the thread does here",
}}

func (p *player) state(index int) playedState {
	if index < 0 || index >= len(p.States) {
		return playedState{p, unrecorded}
	}
	return playedState{p, &p.States[index]}
}

func (s playedState) Next(result protocol.Result) protocol.State {
	return s.player.state(s.after(result))
}

func (s playedState) Stack() []protocol.Frame {
	var stack []protocol.Frame
	for _, f := range s.state.Stack {
		f.File = cmp.Or(s.player.paths[f.File], f.File)
		stack = append(stack, f)
	}
	return stack
}

func (s playedState) Op() protocol.Op {
	p := s.player
	op := protocol.Op{
		Kind: p.kinds[s.state.Op], Order: s.Order.value, Scope: s.Scope.value, Compare: s.Compare.value, Update: s.Update.value,
		PE: optional(s.PE), QP: optional(s.QP), Target: p.ref(s.Target), Source: p.ref(s.Source), Signal: p.ref(s.Signal),
		Value: s.Value, Second: s.Second, Values: s.Values, Space: s.Space.value, Context: s.Context,
		Combiner: numbered(p.combiners, s.Combiner), Unused: s.Unused, Pieces: numbered(p.tiles, s.Tile),
	}
	if l := s.Launch; l != nil {
		if op.Launch = new(l.Launch); l.Body >= 0 {
			op.Launch.Body = playedBody{p, l.Body}
		}
	}
	if s.Call != nil {
		op.Call = &protocol.Call{Name: s.Call.Name, Value: s.Call.Value}
	}
	if f := s.Failure; f != nil {
		op.Failure = new(*f)
		if f.Verdict != protocol.Assertion && f.Verdict != protocol.Misuse { // only the model finds the other violations
			op.Failure.Verdict = protocol.Unknown
		}
	}
	return op
}

func optional(value *int32) protocol.Optional {
	if value == nil {
		return protocol.Optional{}
	}
	return protocol.Optional{Value: *value, Set: true}
}

func (p *player) ref(r *ref) protocol.Ref {
	if r == nil {
		return protocol.Ref{}
	}
	array := &protocol.Array{Name: r.Name}
	if r.Array >= 0 && r.Array < len(p.arrays) {
		array = p.arrays[r.Array]
	}
	played := protocol.Ref{Array: array, Start: r.Start, Len: r.Len, Peer: optional(r.Peer), Block: optional(r.Block)}
	if r.Multicast {
		return played.Multicast(r.Team...)
	}
	return played
}

func (o *object) play() *protocol.Object {
	if o == nil {
		return nil
	}
	steps := map[objectCall]objectStep{}
	for _, step := range o.Steps {
		steps[step.objectCall] = step
	}
	return &protocol.Object{
		Init: o.Init,
		Step: func(state protocol.Value, name string, args protocol.Value) (next, result protocol.Value, err error) {
			step, found := steps[objectCall{text(state.String()), name, text(args.String())}]
			switch {
			case !found:
				return nil, nil, errors.New("the trace does not record that step")
			case step.Error != "":
				return nil, nil, errors.New(step.Error)
			}
			return step.Next, step.Result, nil
		},
	}
}
