package alu

// Atomic gives the function from a cell's old value and an operand to its new value, zero-extended, for an operator of
// atom, red, cp.reduce.async.bulk or multimem. The operator "add" flushes f32 subnormals, as it does in global memory.
// In shared memory it keeps them, and that operator is "add.noftz".
func Atomic(operator, typ string) (func(old, operand uint64) uint64, bool) {
	t := types[typ]
	mask := t.mask()
	integer := among(typ, "u32", "s32", "u64", "s64")
	untyped := among(typ, "b16", "b32", "b64")
	half := among(typ, "f16", "f16x2", "bf16", "bf16x2")
	modifiers := []string{typ}
	switch {
	case operator == "exch" && (integer || untyped || half || t.Kind == Float):
		return func(_, operand uint64) uint64 { return operand & mask }, true
	case operator == "inc" && among(typ, "u32", "u64"):
		return func(old, limit uint64) uint64 {
			if old&mask >= limit&mask {
				return 0
			}
			return old&mask + 1
		}, true
	case operator == "dec" && among(typ, "u32", "u64"):
		// One less than zero wraps around, and so gives the limit too.
		return func(old, limit uint64) uint64 { return min(old&mask-1, limit&mask) }, true
	case among(operator, "and", "or", "xor") && (integer || untyped):
		modifiers = []string{"b64"}
	case operator == "add" && typ == "f32":
		modifiers = append(modifiers, "ftz")
	case among(operator, "add", "add.noftz") && (half || t.Kind == Float):
		operator = "add"
	case among(operator, "add", "min", "max") && (integer || half):
	default:
		return nil, false
	}
	op, ok := Lookup(operator, modifiers, 2)
	apply := op.Apply
	return func(old, operand uint64) uint64 { return apply(old, operand, 0, 0) & mask }, ok
}
