package lower

import (
	"math"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

var (
	predicate = alu.Type{Bits: 1}
	bits32    = alu.Type{Bits: 32}
	bits64    = alu.Type{Bits: 64}
)

// take removes the first modifier that is one of some names, and returns it, or "".
func (w *lowering) take(names ...string) string {
	return w.takeIf(func(modifier string) bool { return slices.Contains(names, modifier) })
}

func (w *lowering) takeIf(wanted func(string) bool) string {
	at := slices.IndexFunc(w.modifiers, wanted)
	if at < 0 {
		return ""
	}
	taken := w.modifiers[at]
	w.modifiers = slices.Delete(w.modifiers, at, at+1)
	return taken
}

func (w *lowering) has(names ...string) bool { return w.take(names...) != "" }

// need refuses the instruction unless something holds.
func (w *lowering) need(holds bool) bool {
	w.refused = w.refused || !holds
	return holds
}

func (w *lowering) takeType() (name string, t alu.Type) {
	name = w.takeIf(func(modifier string) bool { _, is := alu.TypeOf(modifier); return is })
	if t, _ = alu.TypeOf(name); !w.need(name != "") {
		t = bits32
	}
	return name, t
}

// dropHints takes the modifiers that only steer caches (X3).
func (w *lowering) dropHints() {
	w.modifiers = slices.DeleteFunc(w.modifiers, func(modifier string) bool {
		return strings.HasPrefix(modifier, "L1::") || strings.HasPrefix(modifier, "L2::") ||
			slices.Contains([]string{"ca", "cg", "cs", "lu", "cv", "wb", "wt"}, modifier)
	})
}

var (
	orders = map[string]protocol.Order{
		"relaxed": protocol.Relaxed, "acquire": protocol.Acquire, "release": protocol.Release, "acq_rel": protocol.AcqRel, "sc": protocol.SC,
	}
	scopes = map[string]protocol.Scope{"cta": protocol.Block, "cluster": protocol.Cluster, "gpu": protocol.GPU, "gl": protocol.GPU, "sys": protocol.Sys}
	spaces = map[string]Space{"global": Global, "shared": Shared, "shared::cta": Shared, "shared::cluster": Shared, "local": Local, "const": Generic}
)

// takeFrom returns what the instruction's modifier stands for in a table, or else a default.
func takeFrom[T any](w *lowering, table map[string]T, otherwise T) (meaning T, given bool) {
	if name := w.takeIf(func(modifier string) bool { _, is := table[modifier]; return is }); name != "" {
		return table[name], true
	}
	return otherwise, false
}

// operand returns one of the instruction's operands.
func (w *lowering) operand(index int) parse.Operand {
	if !w.need(index < len(w.in.Operands)) {
		return parse.Operand{Kind: parse.Integer}
	}
	return w.in.Operands[index]
}

func (w *lowering) source(index int, t alu.Type) Operand { return w.value(w.operand(index), t) }

// immediate returns an operand that must be a number.
func (w *lowering) immediate(index int) int64 {
	o := w.operand(index)
	w.need(o.Kind == parse.Integer)
	return int64(o.Bits)
}

// value lowers an operand that is read as a type.
func (w *lowering) value(o parse.Operand, t alu.Type) Operand {
	switch o.Kind {
	case parse.Integer:
		if t.Kind == alu.Float && o.Bits != 0 {
			return floatConstant(float64(int64(o.Bits)), t)
		} else if t == predicate {
			return constant(min(o.Bits, 1))
		}
		return constant(o.Bits)
	case parse.Single:
		if t.Bits == 64 {
			return floatConstant(float64(math.Float32frombits(uint32(o.Bits))), t)
		}
		return constant(o.Bits)
	case parse.Double:
		if t.Bits == 32 {
			return floatConstant(math.Float64frombits(o.Bits), t)
		}
		w.need(t.Bits == 64)
		return constant(o.Bits)
	case parse.Name:
		named := w.named(o.Name)
		w.need((!o.Negated || t == predicate) && (o.Offset == 0 || named.Kind != InRegister && named.Kind != OfThread))
		named.Not, named.Value = o.Negated, named.Value+uint64(o.Offset)
		return named
	case parse.Vector:
		if w.need(len(o.Items) == 1) {
			return w.value(o.Items[0], t)
		}
	case parse.Address, parse.List, parse.Pair:
		w.refused = true
	}
	return constant(0)
}

func floatConstant(x float64, t alu.Type) Operand {
	if t.Bits == 32 {
		return constant(uint64(math.Float32bits(float32(x))))
	}
	return constant(math.Float64bits(x))
}

// register finds a register, or a component of a vector of them.
func (w *lowering) register(name string) (Dest, bool) {
	name, component, _ := strings.Cut(name, ".")
	s := w.lookup(name)
	if s == nil || s.first == None || s.Space != parse.Register {
		return Dest{None, 64}, false
	}
	index := 0
	if component != "" {
		index = strings.Index("xyzwrgba", component) % 4
	}
	if !w.need(index >= 0 && int64(index) < wordsOf(s.Variable) && (component != "" || wordsOf(s.Variable) == 1)) {
		index = 0
	}
	return Dest{s.first + Register(index), s.bits()}, true
}

// named lowers a name: a register's value, or the address of a variable or a function in its own space.
func (w *lowering) named(name string) Operand {
	if r, is := w.register(name); is {
		return inRegister(r.Register)
	}
	if s := w.lookup(name); s != nil {
		return w.addressOf(s)
	}
	if name == "%reserved_smem_offset_1" {
		return w.addressOf(&symbol{Variable: reservedShared})
	}
	if special, is := specialRegister(name); is {
		return special
	}
	address, exists := w.function(name)
	if !exists {
		w.fail(w.in.Line, "%s is not declared", name)
	}
	return constant(address)
}

func (w *lowering) addressOf(s *symbol) Operand {
	if s.Space == parse.Shared {
		w.shared = append(w.shared, s.Variable)
		return Operand{Index: int32(len(w.shared))}
	}
	if s.Space == parse.Global || s.Space == parse.Constant {
		w.need(!s.Extern || s.Size > 0)
		return Operand{Kind: InVariable, Index: w.variable(s.Variable)}
	}
	w.need(s.first == None && s.Space != parse.Handle)
	return s.address
}

var specials = map[string]Special{
	"%tid": ThreadID, "%ntid": BlockSize, "%ctaid": BlockID, "%nctaid": GridSize, "%clusterid": ClusterID, "%nclusterid": ClustersInGrid,
	"%cluster_ctaid": BlockInCluster, "%cluster_nctaid": ClusterSize, "%laneid": LaneID, "%warpid": WarpID,
	"%cluster_ctarank": RankInCluster, "%cluster_nctarank": BlocksInCluster, "%lanemask_eq": LanesEqual, "%lanemask_lt": LanesBelow,
	"%lanemask_le": LanesUpTo, "%lanemask_gt": LanesAbove, "%lanemask_ge": LanesFrom, "%clock": Clock, "%clock64": Clock,
	"%globaltimer": Clock, "%globaltimer_lo": Clock, "%dynamic_smem_size": DynamicShared, "%total_smem_size": TotalShared,
	"%envreg1": WorkspaceHigh, "%envreg2": WorkspaceLow,
}

// specialRegister knows those that follow from the launch. The rest depend on the device, so they are opaque (X6).
func specialRegister(name string) (Operand, bool) {
	stem, component, _ := strings.Cut(name, ".")
	if special, known := specials[stem]; known && (component == "") == (special >= LaneID) {
		dimension := slices.Index([]string{"x", "y", "z"}, component)
		return Operand{Kind: OfThread, Index: int32(special) + int32(max(dimension, 0))}, dimension >= 0 || component == ""
	}
	if name == "%clock_hi" || name == "%globaltimer_hi" {
		return constant(0), true
	}
	return Operand{Kind: Undefined}, slices.ContainsFunc([]string{
		"%smid", "%nsmid", "%nwarpid", "%gridid", "%pm", "%envreg", "%is_explicit_cluster", "%aggr_smem_size", "%reserved_smem", "%current_graph_exec",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// dest lowers an operand that is written.
func (w *lowering) dest(o parse.Operand) Dest {
	if o.Kind == parse.Vector && len(o.Items) == 1 {
		o = o.Items[0]
	}
	if !w.need(o.Kind == parse.Name) || o.Name == "_" {
		return Dest{None, 64}
	}
	r, is := w.register(o.Name)
	if !is {
		w.fail(w.in.Line, "%s is not a register", o.Name)
	}
	return r
}

// pair lowers a destination like p|q, whose second part may be left out.
func (w *lowering) pair(o parse.Operand) []Dest {
	if o.Kind == parse.Pair && w.need(len(o.Items) == 2) {
		return []Dest{w.dest(o.Items[0]), w.dest(o.Items[1])}
	}
	return []Dest{w.dest(o), {None, 1}}
}

// wide returns the registers of a name that stands for several: a vector, or the halves of 128 bits.
func (w *lowering) wide(o parse.Operand) (registers []Dest) {
	if o.Kind == parse.Vector && len(o.Items) == 1 {
		o = o.Items[0]
	}
	if s := w.lookup(o.Name); o.Kind == parse.Name && s != nil && s.first != None && s.Space == parse.Register && wordsOf(s.Variable) > 1 {
		for _, word := range s.words() {
			registers = append(registers, Dest{word, s.bits()})
		}
	}
	return registers
}

// dests lowers the elements of a vector, or a scalar.
func (w *lowering) dests(o parse.Operand) (dests []Dest) {
	if dests = w.wide(o); dests != nil {
		return dests
	} else if o.Kind != parse.Vector {
		return []Dest{w.dest(o)}
	}
	for _, item := range o.Items {
		dests = append(dests, w.dest(item))
	}
	return dests
}

// values is as dests, for an operand that is read.
func (w *lowering) values(o parse.Operand, t alu.Type) (values []Operand) {
	for _, r := range w.wide(o) {
		values = append(values, inRegister(r.Register))
	}
	if values != nil {
		return values
	} else if o.Kind != parse.Vector {
		return []Operand{w.value(o, t)}
	}
	for _, item := range o.Items {
		if item.Kind == parse.Name && item.Name == "_" {
			w.refused = true
			continue
		}
		values = append(values, w.value(item, t))
	}
	return values
}

// base lowers the name in brackets. A variable's own space takes the place of the generic one.
func (w *lowering) base(o parse.Operand, space Space) (Operand, Space) {
	if !w.need(o.Kind == parse.Address) || o.Name == "" {
		return constant(0), space
	}
	base := w.named(o.Name)
	if base.Kind == InFrame {
		space = Local
	} else if base.Kind == Constant && base.Index > 0 {
		space = Shared
	}
	return base, space
}

// generic lowers an operand in brackets to its generic address.
func (w *lowering) generic(o parse.Operand, space Space) Operand {
	base, space := w.base(o, space)
	sum, offset := w.temporary(), uint64(o.Offset)
	w.apply(sum, func(address, _, _, _ uint64) uint64 { return space.Generic(address + offset) }, base)
	return inRegister(sum.Register)
}

// Generic returns the generic form of an address in the space.
func (s Space) Generic(address uint64) uint64 {
	switch s {
	case Shared:
		return SharedWindow + uint64(uint32(address))
	case Local:
		return LocalWindow + uint64(uint32(address))
	case Generic, Global:
	}
	return address
}

// apply emits a computation on whole registers.
func (w *lowering) apply(dest Dest, f alu.Func, sources ...Operand) {
	operation := &alu.Operation{Result: bits64, Sources: slices.Repeat([]alu.Type{bits64}, len(sources)), Apply: f}
	w.emit(Instruction{Kind: Compute, Operation: operation, Dests: []Dest{dest}, Sources: sources})
}
