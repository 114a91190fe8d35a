package harness

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// Argument is a Number, a Pointer, a Struct, an Array or a TensorMap.
type Argument interface {
	// lay returns the bytes that C gives it, and their alignment.
	lay(l layout) (bytes []byte, align int64, err error)
}

// Pointer is the address of a reference's first element. The zero Pointer is null.
type Pointer struct{ protocol.Ref }

// Struct has fields, each at the next multiple of its alignment, and is padded to the largest of those.
type Struct []Argument

// Array is fields of a Struct that follow each other, with no padding of its own.
type Array []Argument

// MostParameterBytes is CUDA's limit on the arguments of a launch together.
const MostParameterBytes = 32764

const pointerBytes = 8

// layout is what the bytes of an argument depend on.
type layout struct {
	*Harness
	pe int
	// mapAlign is the alignment of a CUtensorMap, which differs between releases of CUDA.
	mapAlign int64
}

func littleEndian(bits uint64, size int64) []byte {
	return binary.LittleEndian.AppendUint64(nil, bits)[:size]
}

func padded(bytes []byte, align int64) []byte {
	return append(bytes, make([]byte, (align-int64(len(bytes))%align)%align)...)
}

func (n Number) lay(layout) ([]byte, int64, error) {
	if !n.typed {
		return nil, 0, fmt.Errorf("the field %s has no type, so its size is not known", n)
	}
	if err := CheckType(n.typ); err != nil {
		return nil, 0, err
	}
	if n.form == floating && !n.typ.IsFloat() {
		return nil, 0, fmt.Errorf("the field %s is a float, and its type is %s", n, n.typ)
	}
	return littleEndian(uint64(n.Element(n.typ)), n.typ.Size()), n.typ.Size(), nil
}

func (p Pointer) lay(l layout) ([]byte, int64, error) {
	address, err := l.Address(p.Ref, l.pe)
	return littleEndian(address, pointerBytes), pointerBytes, err
}

func (s Struct) lay(l layout) ([]byte, int64, error) {
	bytes, align, err := Array(s).lay(l)
	if len(bytes) == 0 {
		bytes = []byte{0} // as in C++
	}
	return padded(bytes, max(align, 1)), align, err
}

func (a Array) lay(l layout) ([]byte, int64, error) { return a.appendTo(nil, l) }

func (a Array) appendTo(bytes []byte, l layout) (_ []byte, align int64, err error) {
	align = 1
	for _, field := range a {
		var own int64
		if list, is := field.(Array); is {
			bytes, own, err = list.appendTo(bytes, l)
		} else {
			var laid []byte
			if laid, own, err = field.lay(l); err == nil {
				bytes = append(padded(bytes, own), laid...)
			}
		}
		if err != nil {
			return nil, 0, err
		}
		if align = max(align, own); len(bytes) > MostParameterBytes {
			return nil, 0, fmt.Errorf("the struct has more than the %d bytes that a kernel can be given", MostParameterBytes)
		}
	}
	return bytes, align, nil
}

// Parameters returns the bytes of a launch's arguments, for a thread of rank pe.
func (k *Kernel) Parameters(args []Argument, pe int) (string, error) {
	params := k.Entry.Params
	switch required := len(params) - ScratchPointers(k.Entry); {
	case len(args) < required:
		return "", fmt.Errorf("%s takes %s and is given %d: %s has none", k.Name, arguments(required), len(args), k.Describe(len(args)))
	case len(args) > len(params):
		return "", fmt.Errorf("%s takes %s and is given %d", k.Name, arguments(required), len(args))
	}
	var bytes []byte
	for i, param := range params {
		if param.Size+param.Align > 2*MostParameterBytes {
			return "", fmt.Errorf("%s of %s is larger than the %d bytes that a kernel can be given", k.Describe(i), k.Name, MostParameterBytes)
		}
		arg := Argument(Pointer{})
		if i < len(args) {
			arg = args[i]
		}
		laid, err := parameter{param, k.types[i]}.take(arg, layout{k.harness, pe, max(param.Align, leastMapAlign)})
		if err != nil {
			return "", fmt.Errorf("%s of %s: %w", k.Describe(i), k.Name, err)
		}
		if bytes = append(padded(bytes, max(param.Align, 1)), laid...); len(bytes) > MostParameterBytes {
			return "", fmt.Errorf("the parameters of %s have more than the %d bytes that a kernel can be given", k.Name, MostParameterBytes)
		}
	}
	return string(bytes), nil
}

func arguments(n int) string {
	if n == 1 {
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", n)
}

// Describe names a parameter in a message.
func (k *Kernel) Describe(i int) string {
	switch {
	case i >= len(k.types):
		return fmt.Sprintf("argument %d", i)
	case k.types[i] == "":
		return fmt.Sprintf("parameter %d (%s)", i, k.Entry.Params[i].Name)
	}
	return fmt.Sprintf("parameter %d (%s, of type %s)", i, k.Entry.Params[i].Name, k.types[i])
}

// ScratchPointers counts the parameters that Triton may have appended. Its entries have plain names, require a size
// of block, and mark their pointers; nvcc's do not do all three.
func ScratchPointers(entry *parse.Function) (count int) {
	const most = 2
	if entry.RequiredThreads == [3]int{} || names.Readable(entry.Name) != entry.Name {
		return 0
	}
	for _, param := range slices.Backward(entry.Params) {
		if !param.Pointer || count == most {
			break
		}
		count++
	}
	return count
}

// parameter has a C++ type, which may be empty.
type parameter struct {
	*parse.Variable
	cpp string
}

var cppFloats = map[string]heap.Type{"float": heap.F32, "double": heap.F64, "__half": heap.F16, "__nv_bfloat16": heap.BF16}

// FloatType returns the type of a parameter or a result that PTX or its C++ type, if any, shows to be a float.
func FloatType(param *parse.Variable, cpp string) (heap.Type, bool) {
	t, known := cppFloats[cpp]
	if !known {
		t, _ = heap.TypeNamed(param.Type)
	}
	return t, t.IsFloat() && t.Size() == param.Size
}

func (p parameter) wants() string {
	_, isFloat := FloatType(p.Variable, p.cpp)
	switch {
	case isFloat:
		return "a float"
	case p.isAggregate():
		return fmt.Sprintf("a struct of %d bytes", p.Size)
	case p.isPointer():
		return "a pointer"
	}
	return fmt.Sprintf("an integer of %d bits", 8*p.Size)
}

func (p parameter) isAggregate() bool { return p.Array || p.Size < 1 || p.Size > pointerBytes }

func (p parameter) isPointer() bool { return p.Pointer || strings.HasSuffix(p.cpp, "*") }

func (p parameter) take(arg Argument, l layout) ([]byte, error) {
	_, isFloat := FloatType(p.Variable, p.cpp)
	switch arg := arg.(type) {
	case Number:
		if err := CheckType(arg.typ); err != nil {
			return nil, err
		}
		if bits, fits := p.convert(arg); fits {
			return littleEndian(bits, p.Size), nil
		}
		return nil, fmt.Errorf("it is %s, and is given %s", p.wants(), arg)
	case Pointer:
		if p.Size != pointerBytes || isFloat {
			return nil, fmt.Errorf("it is %s, and is given a pointer", p.wants())
		}
	case Array:
		return nil, errors.New("it is given a list, which only a struct can hold")
	}
	bytes, _, err := arg.lay(l)
	if err != nil {
		return nil, err
	}
	given := len(bytes)
	if _, isStruct := arg.(Struct); isStruct && int64(given) < p.Size {
		bytes = padded(bytes, max(p.Align, 1))
	}
	if int64(len(bytes)) != p.Size {
		return nil, fmt.Errorf("it is %s, and is given %d bytes", p.wants(), given)
	}
	return bytes, nil
}

// convert gives a number the parameter's type.
func (p parameter) convert(n Number) (bits uint64, fits bool) {
	// An aggregate, and a type such as .b32 where there is no C++ type, say only how large the parameter is.
	onlySized := p.isAggregate() || p.cpp == "" && (strings.HasPrefix(p.Type, "b") || p.Size == heap.F16.Size())
	t, isFloat := FloatType(p.Variable, p.cpp)
	switch {
	case isFloat:
		return uint64(n.Element(t)), true
	case p.isPointer() && (n.form == floating || n.form == boolean):
		return 0, false
	case onlySized && n.typed && n.typ.Size() == p.Size && (n.typ.IsFloat() || n.form != floating):
		return uint64(n.Element(n.typ)), true
	case p.isAggregate():
		return 0, false
	case onlySized && n.form == floating:
		t, exists := map[int64]heap.Type{4: heap.F32, 8: heap.F64}[p.Size]
		return uint64(n.Element(t)), exists
	case p.cpp == "bool":
		return Bool(n.float() != 0).bits, true
	}
	return n.integer(p.Size)
}
