package value

// A typed number, such as i32(7), is an int or a float in every way. It also remembers its type, for pack.

// NumberTypes bounds the types that a number can be given.
const NumberTypes = 16

// typed has the objects of ints, and then those of floats. Every Table numbers them after the plain ones.
var typed = func() (objects [2 * NumberTypes]*object) {
	for i := range objects {
		objects[i] = &object{kind: Int, id: uint32(len(plain) + i)}
		if i >= NumberTypes {
			objects[i].kind = Float
		}
	}
	return objects
}()

// Typed gives a number a type. An int that does not fit 64 bits stays as it is, since only one type can hold it.
func (v Value) Typed(numberType int) Value {
	switch v.Kind() {
	case Int:
		v.o = typed[numberType]
	case Float:
		v.o = typed[NumberTypes+numberType]
	default:
	}
	return v
}

// NumberType returns what Typed was given.
func (v Value) NumberType() (numberType int, isTyped bool) {
	if v.o == nil || v.o.kind != Int && v.o.kind != Float || v.o == plain[Float] {
		return 0, false
	}
	return (int(v.o.id) - len(plain)) % NumberTypes, true
}
