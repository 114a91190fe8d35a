package recording

import (
	"fmt"

	"github.com/fencepost/fencepost/protocol"
)

// This file has both directions for what a trace asks of a compiled kernel: its cohorts, its instructions and its values.

// watchArrays returns stand-ins for the tensors' arrays, which note the values that are spelt.
func (r *Recorder) watchArrays() (arrays []*protocol.Array) {
	for i, original := range r.original.Arrays {
		watched := original
		if original.Element != nil && original.Element.Spell != nil {
			watched = new(*original)
			watched.Element = new(*original.Element)
			watched.Element.Spell = func(cells []int64) []string {
				texts := original.Element.Spell(cells)
				r.mutex.Lock()
				defer r.mutex.Unlock()
				if r.spellings[i] == nil {
					r.spellings[i] = map[string][]string{}
				}
				r.spellings[i][fmt.Sprint(cells)] = texts
				return texts
			}
			r.arrays[original] = watched
		}
		arrays = append(arrays, watched)
	}
	return arrays
}

// spell gives nothing for values that are not recorded, which a trace then prints as numbers.
func (a array) spell(cells []int64) []string { return a.Spellings[fmt.Sprint(cells)] }

func (b watchedBody) Describe() *protocol.Kernel {
	described, is := b.body.(protocol.Described)
	if !is {
		return nil
	}
	r, kernel := b.recorder, described.Describe()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if kernel != nil {
		r.out.Kernels[b.index] = kernel
	}
	return kernel
}

func (b playedBody) Describe() *protocol.Kernel { return b.player.Kernels[b.index] }

func instructionOf(s protocol.State) protocol.Instruction {
	if instructed, is := s.(protocol.Instructed); is {
		return instructed.Instruction()
	}
	return protocol.Instruction{}
}

func (s watchedState) Instruction() protocol.Instruction { return instructionOf(s.State) }

func (s playedState) Instruction() protocol.Instruction { return s.state.Instruction }

func (s watchedState) Touches() []protocol.Touch {
	instructed, is := s.State.(protocol.Instructed)
	if !is {
		return nil
	}
	touches := instructed.Touches()
	s.recorder.mutex.Lock()
	defer s.recorder.mutex.Unlock()
	s.recorder.out.States[s.index].Touches = touches
	return touches
}

func (s playedState) Touches() []protocol.Touch { return s.state.Touches }
