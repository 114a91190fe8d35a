package vm

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// Limits on arrays.
const (
	MaxBufferCells   = 1 << 60
	MaxFlagsCells    = 1 << 24
	MaxInitialValues = 1 << 24 // that differ from rank to rank, over all arrays
)

type array struct {
	protocol.Array
	// declared is false for an array that only a case's param refers to.
	declared bool
	garbage  bool // it is shared, and has no init
	at       protocol.Frame
	ref      value.Value
	// sizer, if it is a function, gives the size for a number of ranks.
	sizer value.Value
	init  value.Value
	// These are set if it is a view of a tensor. Operations then name viewArray, and Array only describes it.
	view      heap.View
	viewArray *protocol.Array
}

func (a *array) isTensor() bool { return a.viewArray != nil }

// accessed returns the array that operations name.
func (a *array) accessed() *protocol.Array { return cmp.Or(a.viewArray, &a.Array) }

func (t *interpreter) isTaken(name string) bool {
	number, known := t.arrayIndex[name]
	return known && t.arrays[number].declared
}

func (t *interpreter) refuseTaken(name string) {
	if t.isTaken(name) {
		at := t.arrays[t.arrayIndex[name]].at
		t.call.Fail("there is already an array named %q, at %s:%d", name, at.File, at.Line)
	}
}

func (t *interpreter) arrayNumber(name string) int {
	number, isNew := numbered(&t.arrayIndex, name)
	if isNew {
		t.arrays = append(t.arrays, &array{Array: protocol.Array{Name: name}})
	}
	return number
}

func (t *interpreter) declareArray() value.Value {
	c, name := &t.call, t.declaredName()
	t.refuseTaken(name)
	number := t.arrayNumber(name)
	a := t.arrays[number]
	a.declared, a.at, a.Flags, a.init = true, t.here(), c.Name == "flags", c.Or(2, value.OfInt(0))
	if a.Flags {
		a.setWidth(c)
	}
	if a.Mbarriers = c.Name == "mbarriers"; a.Mbarriers {
		positive(c, 2)
	}
	a.Shared = a.Mbarriers || c.Bool(len(c.Params)-1, false)
	if a.garbage = a.Shared && !c.Has(2); a.garbage {
		a.init = value.OfInt(0)
	}
	if !a.init.IsCallable() {
		a.init = t.keep(a.init)
	}
	t.held = append(t.held, a.init)
	// A library is loaded before the world is declared, so it may give a function of the number of ranks.
	if t.top().module.Library && c.Args[1].IsCallable() {
		a.sizer = c.Args[1]
	} else {
		a.setSize(c.Int(1, 1))
	}
	a.ref = value.NewRef(name, number, a.Size)
	t.Arrays = append(t.Arrays, &a.Array)
	return a.ref
}

// setWidth takes the arguments bits and signed. Left out, signed is true only where bits is left out too.
func (a *array) setWidth(c *builtin.Call) {
	if a.Bits = positive(c, 3); a.Bits > 64 {
		c.Fail("bits must be from 1 to 64, not %d", a.Bits)
	}
	if a.Signed = c.Bool(4, a.Bits == 0); a.Bits == 0 && !a.Signed {
		a.Bits = 64
	}
}

func (a *array) setSize(size int64) {
	limit := int64(MaxBufferCells)
	if a.Flags || a.Mbarriers {
		limit = MaxFlagsCells
	}
	if size < 0 {
		value.Misuse("the size of %s is negative: %d", a.Name, size)
	}
	if size > limit {
		value.Limit("%s is too large: it has %d cells, and the limit is %d", a.Name, size, limit)
	}
	a.Size = size
}

func (t *interpreter) sizeArrays() {
	for _, a := range t.arrays {
		if t.blame = a.at; a.sizer.IsCallable() {
			a.setSize(t.evaluate(a.sizer, value.OfInt(t.World.PEs)).Int())
			a.ref.Resize(a.Size)
		}
	}
}

// initialiseArrays calls every init function for every rank now, so that its mistakes are errors of the spec.
func (t *interpreter) initialiseArrays() {
	stored := 0
	for _, a := range t.arrays {
		if t.blame = a.at; a.garbage || (!a.Shared || a.isTensor()) && a.init == value.OfInt(0) {
			continue
		}
		if !a.init.IsCallable() && !a.isTensor() {
			values := t.initialValues(a, a.init, 0)
			a.Init = func(int) []int64 { return values }
			continue
		}
		t.encoder.Publish(a.init)
		byRank := make([][]int64, t.World.PEs)
		for pe := range byRank {
			if t.Littered() {
				t.recount()
			}
			init := a.init
			if init.IsCallable() {
				init = t.evaluate(init, value.OfInt(pe))
			}
			byRank[pe] = t.initialValues(a, init, pe)
			if stored += 3; pe > 0 && slices.Equal(byRank[pe], byRank[pe-1]) {
				byRank[pe] = byRank[pe-1]
			} else {
				stored += len(byRank[pe])
			}
			if stored > MaxInitialValues {
				value.Limit("init functions give too many values: the limit is %d over all ranks", MaxInitialValues)
			}
		}
		if a.Init = func(pe int) []int64 { return byRank[pe] }; a.isTensor() {
			a.view.Init = a.Init
		}
	}
}

func (t *interpreter) initialValues(a *array, init value.Value, pe int) []int64 {
	if a.isTensor() && (init.Kind() == value.Pack || init.Kind() == value.TensorMap) {
		values, err := t.harness.Contents(a.view, t.argument(init, 0), pe)
		if err != nil {
			value.Misuse("init of %s: %v", a.Name, err)
		}
		return values
	}
	cells := []value.Value{init}
	if isList(init) {
		if init.Len() != a.Size {
			value.Misuse("init of %s has %d values for %d cells", a.Name, init.Len(), a.Size)
		}
		cells = t.Elements(init)
	}
	values := make([]int64, max(len(cells), 1))
	for i, cell := range cells {
		if a.isTensor() {
			var fits bool
			if values[i], fits = t.element(a.view.As, cell, pe); !fits {
				value.Misuse("init of %s, whose dtype is %s, must be %s, ANY, a list of those or a function of the rank that returns one, not %s (%s)",
					a.Name, a.view.As, elementsWanted(a.view.As), value.Brief(cell), cell.Type())
			}
			continue
		}
		if cell.Type() != "int" {
			value.Misuse("init of %s must be an int, a list of ints or a function of the rank that returns either, not %s%s",
				a.Name, value.Brief(cell), value.IntHint(cell))
		}
		if !cell.IsInt() && !a.Flags {
			value.Misuse("init of %s does not fit a buffer's cell, which has 64 bits: %s", a.Name, value.Brief(cell))
		}
		values[i] = cell.Wrapped()
	}
	return values
}
