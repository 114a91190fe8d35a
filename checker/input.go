package checker

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

func (o Options) goal() (engine.Goal, error) {
	goal := engine.Goal{Match: o.Match}
	for _, verdict := range o.Expect {
		if verdict.IsViolation() {
			goal.Kinds = append(goal.Kinds, verdict)
		} else if verdict != protocol.OK && verdict != protocol.Unknown {
			return goal, fmt.Errorf("%q is not a verdict", verdict)
		}
	}
	switch {
	case o.Match != "" && len(goal.Kinds) == 0:
		return goal, errors.New("there is a message to match, but no violation is expected")
	case o.Workers < 0 || o.Timeout < 0 || o.Hunt < 0 || o.MaxStates < 0 || o.MaxMemory < 0:
		return goal, errors.New("workers and limits may not be negative")
	}
	return goal, nil
}

// guarded checks a protocol's declarations, and returns a copy whose Object cannot panic, and sets judged once it is used.
func guarded(p *protocol.Protocol, judged *atomic.Bool) (*protocol.Protocol, error) {
	program, err := machine.New(p)
	if err != nil {
		return nil, err
	}
	for _, array := range p.Arrays {
		if err := checkInit(array, program.World.PEs); err != nil {
			return nil, err
		}
	}
	if p.Object == nil {
		return p, nil
	}
	if p.Object.Init == nil || p.Object.Step == nil {
		return nil, errors.New("the protocol's Object needs both Init and Step")
	}
	safe := *p
	safe.Object = &protocol.Object{
		Init: p.Object.Init,
		Step: func(state protocol.Value, name string, args protocol.Value) (next, result protocol.Value, err error) {
			defer recoverInto(&err, "its Step")
			judged.Store(true)
			if next, result, err = p.Object.Step(state, name, args); err == nil && (next == nil || result == nil) {
				err = errors.New("its Step returned a nil Value")
			}
			return next, result, err
		},
	}
	return &safe, nil
}

// needOperations refuses Go machines that pass although their Object has judged nothing. One case of a spec may leave
// its model to the others, so that is for whoever checks them all.
func needOperations(p *protocol.Protocol, judged bool) error {
	if _, isSpec := p.Main.(interface{ Sources() map[string]string }); isSpec || judged || p.Object == nil {
		return nil
	}
	return errors.New("the protocol's Object has nothing to check: no run has a Begin and its End")
}

func checkInit(array *protocol.Array, pes int) (err error) {
	defer recoverInto(&err, "the Init of array "+array.Name)
	for pe := 0; pe < pes && array.Init != nil; pe++ {
		if n := int64(len(array.Init(pe))); n > 1 && n != array.Size {
			return fmt.Errorf("array %s has %d cells, but its Init gives rank %d %d values", array.Name, array.Size, pe, n)
		}
	}
	return nil
}

func recoverInto(err *error, who string) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%s panicked: %v", who, cause)
	}
}
