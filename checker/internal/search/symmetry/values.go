package symmetry

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Values holds the values that each array is known to take. They are a guess: one that is missing raises an Escape.
type Values struct {
	byArray map[*protocol.Array][]int64
}

// Escape is a write of a value that was not known. The system has to be built again with it.
type Escape struct {
	array *protocol.Array
	value int64
}

// Admit adds the value of an Escape.
func (v *Values) Admit(e *Escape) { v.add(e.array, e.value) }

// add keeps no more values than show that there are too many.
func (v *Values) add(array *protocol.Array, value int64) {
	if v.byArray == nil {
		v.byArray = map[*protocol.Array][]int64{}
	}
	list := v.byArray[array]
	if at, found := slices.BinarySearch(list, value); !found && len(list) <= maxValues {
		v.byArray[array] = slices.Insert(list, at, value)
	}
}

// Learn adds the values that the program's threads have been seen to write, and those that their cells start with.
func (v *Values) Learn(program *machine.Program) {
	for id := range int32(program.Nodes()) {
		node := program.NodeByID(id)
		op := &node.Op
		target := targetOf(op)
		if target.Len != 1 {
			continue
		}
		array := target.Copy.Array
		v.add(array, initialOf(op))
		switch {
		case op.Family == ops.Access && op.Write.Len > 0:
			v.add(array, literalOf(op))
		case op.Modify == ops.Set || op.Modify == ops.CompareAndSet:
			v.add(array, op.Value)
		case op.Modify != ops.Keep:
			for taken := range node.Edges() {
				written, _ := op.Apply(taken.Value)
				v.add(array, written)
			}
		}
	}
}

// targetOf returns what a thread accesses, if that is one range.
func targetOf(op *machine.Op) machine.Span {
	switch {
	case op.Family == ops.Word:
		return op.Cell.Span()
	case op.Family != ops.Access || op.Read.Len > 0 && op.Write.Len > 0:
		return machine.Span{}
	case op.Write.Len > 0:
		return op.Write
	}
	return op.Read
}

func initialOf(op *machine.Op) int64 {
	if op.Family == ops.Word {
		return op.Cell.Initial
	}
	target := targetOf(op)
	return target.Copy.Initial(target.Start)
}

// literalOf returns what a write of one cell of a buffer leaves there.
func literalOf(op *machine.Op) int64 { return machine.Data(nil).AppendLiteral(op)[0].Value }
