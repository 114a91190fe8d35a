package alu

import "slices"

// Lookup gives the operation of an instruction that is written with so many source operands. Its modifiers come without
// their dots, and only the order of the types among them matters. The result is false if any part is not understood.
func Lookup(opcode string, modifiers []string, sources int) (Operation, bool) {
	f := &form{opcode: opcode, sources: sources}
	for _, m := range modifiers {
		if _, isType := types[m]; isType {
			f.types = append(f.types, m)
		} else {
			f.unread = append(f.unread, m)
		}
	}
	op := f.operation()
	if op.Sources == nil || len(op.Sources) != sources || len(f.unread) > 0 {
		return Operation{}, false
	}
	return op, true
}

// form is an instruction that is being looked up. Whatever builds its operation takes the modifiers that it obeys, so
// one that is unknown, repeated or at odds with another is left over.
type form struct {
	opcode  string
	types   []string
	unread  []string
	sources int
}

// refused is the operation of a form that is not known.
var refused Operation

func (f *form) operation() Operation {
	switch f.opcode {
	case "cvt":
		return f.convert()
	case "set":
		return f.set()
	case "setp":
		return f.setp()
	case "slct":
		return f.slct()
	case "dp2a", "dp4a":
		return f.dotProduct()
	}
	if len(f.types) != 1 {
		return refused
	}
	name := f.types[0]
	if number, lanes := floatType(name); number != nil {
		return f.float(number, lanes)
	}
	switch name {
	case "pred":
		return f.logic(pred)
	case "b16", "b32", "b64":
		return f.bitwise(types[name])
	case "u16":
		return integer[uint16](f)
	case "u32":
		return integer[uint32](f)
	case "u64":
		return integer[uint64](f)
	case "s16":
		return integer[int16](f)
	case "s32":
		return integer[int32](f)
	case "s64":
		return integer[int64](f)
	case "u16x2":
		return integerPair[uint16](f)
	case "s16x2":
		return integerPair[int16](f)
	}
	return refused
}

// take reads a modifier, and says whether it was there.
func (f *form) take(modifier string) bool {
	i := slices.Index(f.unread, modifier)
	if i >= 0 {
		f.unread = slices.Delete(f.unread, i, i+1)
	}
	return i >= 0
}

// takeOne reads one of several modifiers that exclude each other, and gives "" if none was there.
func (f *form) takeOne(modifiers ...string) string {
	for _, m := range modifiers {
		if f.take(m) {
			return m
		}
	}
	return ""
}

func among(name string, names ...string) bool { return slices.Contains(names, name) }

func operation(apply Func, result Type, sources ...Type) Operation {
	return Operation{Result: result, Sources: sources, Apply: apply}
}

// uniform is an operation whose result and sources all have one type.
func uniform(apply Func, t Type, sources int) Operation {
	return operation(apply, t, slices.Repeat([]Type{t}, sources)...)
}
