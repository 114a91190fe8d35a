package run

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// variable is a __device__ or __constant__ variable. One that nothing can write has no region, so reading it takes no step.
type variable struct {
	*parse.Variable
	device *Device
	module *parse.Module
	region *heap.Region
	// number is its place among the device's constants.
	number int
	byRank sync.Map
}

// constantBits is how much of the constant window each has.
const constantBits = 24

// shortName returns a variable's name without the function that it is declared in.
func shortName(symbol string) string {
	name := names.Readable(symbol)
	return name[strings.LastIndex(name, ":")+1:]
}

// neverChanges reports whether a variable is constant, or a compiler's own string or table.
func neverChanges(v *parse.Variable) bool {
	return v.Size < 1<<constantBits && !v.Extern && (v.Space == parse.Constant ||
		slices.ContainsFunc([]string{"$str", "__unnamed_", "__cudart_"}, func(prefix string) bool { return strings.HasPrefix(v.Name, prefix) }))
}

// declareVariables takes in those that the kernel names, and those that only the host may.
func (k *Kernel) declareVariables() error {
	d := k.device
	for _, declared := range slices.Concat(k.Module.Variables, k.code.Variables) { // a function may declare some too
		if declared.Space != parse.Global && declared.Space != parse.Constant || d.variables[declared] != nil {
			continue
		}
		v := &variable{Variable: declared, device: d, module: k.Module, number: len(d.constants)}
		if d.variables[declared] = v; neverChanges(declared) {
			d.constants = append(d.constants, v)
		} else if err := v.declare(); err != nil {
			return err
		}
	}
	for _, declared := range k.code.Variables {
		k.variables = append(k.variables, d.variables[declared])
	}
	return nil
}

func (v *variable) declare() (err error) {
	declaration := heap.Declaration{Name: shortName(v.Name), Size: v.Size, Untyped: true}
	if t, typed := heap.TypeNamed(strings.NewReplacer("s", "i", "b", "u").Replace(v.Type)); typed && t.Size() > 1 && v.Size%t.Size() == 0 {
		declaration.Size, declaration.Type, declaration.Untyped = v.Size/t.Size(), t, false
	}
	if v.Extern { // another file has its value
		declaration.Init = func(int) []int64 { return []int64{protocol.Opaque} }
	} else if len(v.Initial)+len(v.Addresses) > 0 {
		declaration.Init = func(pe int) (elements []int64) {
			for part := range slices.Chunk([]byte(v.contents(pe)), int(declaration.Type.Size())) {
				var room [8]byte
				copy(room[:], part)
				elements = append(elements, declaration.Type.Wrap(int64(binary.LittleEndian.Uint64(room[:]))))
			}
			return elements
		}
	}
	if v.region, err = v.device.Heap.Declare(declaration); err != nil {
		return textfile.Errorf(v.module.Path, v.Line, "%v", err)
	}
	return nil
}

// Symbol returns the region of a __device__ or __constant__ variable of a module that a kernel has been loaded from.
func (d *Device) Symbol(declared *parse.Variable) (*heap.Region, error) {
	switch v := d.variables[declared]; {
	case v == nil:
		return nil, fmt.Errorf("%s is not a __device__ or __constant__ variable", names.Readable(declared.Name))
	case v.region != nil:
		return v.region, nil
	case d.attached:
		return nil, fmt.Errorf("%s is constant, so symbol must be called for it at the top level", names.Readable(declared.Name))
	default:
		err := v.declare()
		return v.region, err
	}
}

func (v *variable) address(pe int) uint64 {
	if v.region != nil {
		return v.region.Address(pe)
	}
	return lower.ConstantWindow + uint64(v.number)<<constantBits
}

func (d *Device) constantAt(address uint64) (v *variable, offset uint64) {
	if number := (address - lower.ConstantWindow) >> constantBits; number < uint64(len(d.constants)) {
		return d.constants[number], address % (1 << constantBits)
	}
	return nil, 0
}

// contents returns a rank's initial bytes.
func (v *variable) contents(pe int) string {
	if len(v.Addresses) == 0 {
		pe = 0
	}
	stored, has := v.byRank.Load(pe)
	if !has {
		bytes := make([]byte, v.Size)
		copy(bytes, v.Initial)
		for _, r := range v.Addresses {
			address := binary.LittleEndian.AppendUint64(nil, v.addressOf(r.Symbol, pe)+uint64(r.Addend))
			copy(bytes[min(r.Offset, v.Size):], address[min(r.Skip, 8):min(r.Skip+r.Size, 8)])
		}
		stored, _ = v.byRank.LoadOrStore(pe, string(bytes))
	}
	bytes, _ := stored.(string)
	return bytes
}

// addressOf returns the address of something that an initializer names.
func (v *variable) addressOf(symbol string, pe int) uint64 {
	for _, other := range v.module.Variables {
		if found := v.device.variables[other]; other.Name == symbol && found != nil {
			return found.address(pe)
		}
	}
	return lower.FunctionAddress(slices.IndexFunc(v.module.Functions, func(f *parse.Function) bool { return f.Name == symbol }))
}

// textAt returns the constant string at an address, if there is one.
func (k *Kernel) textAt(address uint64, pe int) string {
	v, offset := k.device.constantAt(address)
	if v == nil || offset >= uint64(v.Size) {
		return ""
	}
	text, _, _ := strings.Cut(v.contents(pe)[offset:], "\x00")
	return text
}
