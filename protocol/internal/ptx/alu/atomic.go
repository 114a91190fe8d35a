package alu

// Atomic gives the function from a cell's old value and an operand to its new value, zero-extended, for an operator of
// atom, red, cp.reduce.async.bulk or multimem.
//
// Floats are added in three slightly different ways. The operator "add" is that of global memory, which flushes f32
// subnormals. An H100 keeps them in cp.reduce.async.bulk, which is "add.noftz", and in shared memory, which is
// "add.shared". All three take every type that can be added.
func Atomic(operator, typ string) (func(old, operand uint64) uint64, bool) {
	t := types[typ]
	mask := t.mask()
	integer := among(typ, "u32", "s32", "u64", "s64")
	untyped := among(typ, "b16", "b32", "b64")
	half := among(typ, "f16", "f16x2", "bf16", "bf16x2")
	number := integer || half || t.Kind == Float
	modifiers := []string{typ}
	switch {
	case operator == "exch" && (number || untyped):
		return func(_, operand uint64) uint64 { return operand & mask }, true
	case operator == "inc" && typ == "u32":
		return func(old, limit uint64) uint64 { return bit(old&mask < limit&mask) * (old&mask + 1) }, true
	case operator == "dec" && typ == "u32":
		// One less than zero wraps around, and so gives the limit too.
		return func(old, limit uint64) uint64 { return min(old&mask-1, limit&mask) }, true
	case among(operator, "and", "or", "xor") && (integer || untyped):
		modifiers = []string{"b64"}
	case among(operator, "add", "add.noftz") && typ == "f64":
		return addInMemory, true
	case operator == "add" && typ == "f32":
		modifiers = append(modifiers, "ftz")
	case among(operator, "add", "add.noftz", "add.shared") && number:
		operator = "add"
	case among(operator, "min", "max") && (integer || half):
	default:
		return nil, false
	}
	op, ok := Lookup(operator, modifiers, 2)
	apply := op.Apply
	// The order matters only for the payload that two f64 NaNs give.
	return func(old, operand uint64) uint64 { return apply(operand, old, 0, 0) & mask }, ok
}

// addInMemory adds two f64 as global memory does, which passes on a NaN without making it quiet.
func addInMemory(old, operand uint64) uint64 {
	switch {
	case f64.isNaN(operand):
		return operand
	case f64.isNaN(old):
		return old
	}
	return doubleBits(float(old)+float(operand), 0, 0, 0)
}
