package lower

import (
	"regexp"
	"strings"
)

// This file finds the stores that fill the buffer of a printf. Nothing reads what they store, so they store an opaque
// value instead. A count that is only printed is then dead, and a loop that prints still only waits (X8).

// variableShift places a variable's index in the address that constantOf gives it.
const variableShift = 48

// conversion matches one in a format, with its size and its letter.
var conversion = regexp.MustCompile(`%[-+ #0-9.]*([hlzjt]*)(.)`)

// bufferSize returns the bytes of a format's arguments, each of which is aligned to its size.
func bufferSize(format string) (size uint64) {
	for _, match := range conversion.FindAllStringSubmatch(format, -1) {
		switch {
		case match[2] == "%":
		case strings.ContainsAny(match[1], "lzjt") || strings.ContainsAny(match[2], "aAeEfFgGps"):
			size = (size+7)&^7 + 8
		default:
			size += 4
		}
	}
	return size
}

func (p *Program) blankPrints(f *Function) {
	var c *constants
	for at := range f.Code {
		in := &f.Code[at]
		if in.Kind != Print {
			continue
		}
		if c == nil {
			c = newConstants(f)
		}
		if len(in.Sources) == 2 {
			p.blankBuffer(c, int32(at))
		}
		in.Sources = nil
	}
}

func (p *Program) blankBuffer(c *constants, call int32) {
	f := c.f
	format, hasFormat := c.of(f.Code[call].Sources[0], call, 0)
	buffer, hasBuffer := c.of(f.Code[call].Sources[1], call, 0)
	index := int(format>>variableShift) - 1
	if !hasFormat || !hasBuffer || index < 0 || index >= len(p.Variables) || format<<(64-variableShift) != 0 || buffer>>WindowBits != LocalWindow>>WindowBits {
		return
	}
	text, _, _ := strings.Cut(string(p.Variables[index].Initial), "\x00")
	size := bufferSize(text)
	for at := call - 1; at >= f.blocks[f.blockOf[call]].start; at-- {
		in := &f.Code[at]
		if in.Kind != Store && in.Kind != Load {
			if !in.Pure() {
				return
			}
			continue
		}
		base, known := c.of(in.Sources[0], at, 0)
		address := in.Space.Generic(base + uint64(in.Offset))
		inside := known && address >= buffer && address-buffer < size
		if in.Kind == Load && (inside || !known && (in.Space == Local || in.Space == Generic)) {
			return
		}
		if in.Kind == Store && inside && address-buffer+uint64(in.Size)*uint64(len(in.Sources)-1) <= size {
			for i := range in.Sources {
				in.Sources[i] = Operand{Kind: Undefined}
			}
			in.Sources[0] = Operand{Kind: InFrame, Value: address - LocalWindow - FirstOffset}
			in.Space, in.Offset, in.ForPrint = Local, 0, true
		}
	}
}

// constants works out the values that are the same whenever a function runs, as if its frame were the first.
type constants struct {
	f *Function
	// writers has the places that write each register.
	writers map[Register][]int32
}

func newConstants(f *Function) *constants {
	c := &constants{f, map[Register][]int32{}}
	for at := range f.Code {
		for r := range f.Code[at].writes {
			c.writers[r] = append(c.writers[r], int32(at))
		}
	}
	return c
}

// writerOf returns the one instruction that a register can have its value from at a place, or -1.
func (c *constants) writerOf(r Register, at int32) int32 {
	writer := int32(-1)
	for _, place := range c.writers[r] {
		if len(c.writers[r]) == 1 || place < at && c.f.blockOf[place] == c.f.blockOf[at] {
			writer = place
		}
	}
	return writer
}

func (c *constants) of(o Operand, at int32, depth int) (value uint64, known bool) {
	const deepest = 8
	switch {
	case o.Kind == Constant:
		return o.Value, true
	case o.Kind == InFrame:
		return FirstOffset + o.Value, true
	case o.Kind == InVariable:
		return uint64(o.Index+1)<<variableShift + o.Value, true
	case o.Kind != InRegister || depth == deepest:
		return 0, false
	}
	if at = c.writerOf(o.Index, at); at < 0 {
		return 0, false
	}
	switch in := &c.f.Code[at]; {
	case in.Guarded() || in.Dests[0] != Dest{o.Index, 64}:
	case in.Kind == Move:
		return c.of(in.Sources[0], at, depth+1)
	case in.Kind == Insert && in.Size == 8:
		return c.of(in.Sources[1], at, depth+1)
	case in.Kind == Compute && in.Operation.Apply != nil:
		var sources [4]uint64
		for i, source := range in.Sources {
			if sources[i], known = c.of(source, at, depth+1); !known {
				return 0, false
			}
		}
		return in.Operation.Apply(sources[0], sources[1], sources[2], sources[3]), true
	}
	return 0, false
}
