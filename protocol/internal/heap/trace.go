package heap

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
)

// This file has what only a trace asks for: the kernel and the instruction behind a thread, and values in their types.

// Describe implements protocol.Described.
func (b Body) Describe() *protocol.Kernel {
	if described, is := b.Body.(protocol.Described); is {
		return described.Describe()
	}
	return nil
}

// Instruction implements protocol.Instructed.
func (t thread) Instruction() protocol.Instruction {
	if inner, is := t.inner.(protocol.Instructed); is {
		return inner.Instruction()
	}
	return protocol.Instruction{}
}

// Touches implements protocol.Instructed.
func (t thread) Touches() []protocol.Touch {
	if inner, is := t.inner.(protocol.Instructed); is {
		return inner.Touches()
	}
	return nil
}

// inOwnTerms makes a step that fails name the thread's instruction, in place of the kind of its operation.
func (t thread) inOwnTerms(step protocol.Op, kind ops.Kind) protocol.Op {
	if step.Failure == nil {
		return step
	}
	rest, namesKind := strings.CutPrefix(step.Failure.Message, kind.String()+": ")
	if name := t.Instruction().Name; namesKind && name != "" {
		step.Failure = &protocol.Failure{Verdict: step.Failure.Verdict, Message: name + ": " + rest}
	}
	return step
}

// spell is the Spell of a protocol.Element.
func (l *Layout) spell(r *Region, cells []int64, width int64) []string {
	var all content
	all.add(cells, width, l.wide)
	return l.spellBytes(r, all, width)
}

func (l *Layout) spellBytes(r *Region, all content, width int64) (elements []string) {
	if r.Bytes() < width && r.Bytes() > 0 { // its one cell reaches past its end
		all, width = all.slice(0, r.Bytes()), r.Bytes()&-r.Bytes()
	}
	as := r.Type
	if r.Untyped || int64(len(all.data))%as.Size() != 0 {
		as = Unsigned(min(width, 8))
	}
	for _, element := range all.cells(as.Size(), nil) {
		elements = append(elements, l.heap.spell(as.Wrap(element), as))
	}
	return elements
}

// spell prints an element. A large unsigned number is likelier to be bits or packed fields than a count.
func (h *Heap) spell(element int64, as Type) string {
	const largestCount = 1 << 24
	switch pointee := h.pointee(uint64(element)); {
	case element == protocol.Opaque:
		return "opaque"
	case as.IsFloat():
		return spellFloat(alu.ToFloat(as.PTX(), uint64(element)), as)
	case pointee != "":
		return pointee
	case as == Ptr && element == 0:
		return "null"
	case as == Ptr || !as.IsSigned() && uint64(element) > largestCount:
		return fmt.Sprintf("%#x", uint64(element))
	case as.IsSigned():
		return strconv.FormatInt(element, 10)
	}
	return strconv.FormatUint(uint64(element), 10)
}

// spellFloat uses the fewest digits that tell a float from its neighbours, and a point that tells it from an integer.
func spellFloat(x float64, as Type) (text string) {
	const mostDigits = 17
	for digits := 1; digits <= mostDigits; digits++ {
		near, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
		if x == float64(int32(x)) { // a whole number keeps all its digits
			near = x
		}
		if text = strconv.FormatFloat(near, 'g', -1, 64); alu.FromFloat(as.PTX(), near) == alu.FromFloat(as.PTX(), x) {
			break
		}
	}
	if !strings.ContainsAny(text, ".eIN") {
		text += ".0"
	}
	return text
}

// pointee names the element that a global address leads to. It is empty for any other number.
func (h *Heap) pointee(address uint64) string {
	place, found := h.Nearest(address, protocol.Self{PE: -1, PEs: MostPEs})
	if !found || !place.Holds(address, 0) {
		return ""
	}
	offset := int64(address - place.Base)
	text := fmt.Sprintf("&%s[%d]", place.Name, offset/place.Type.Size())
	if place.Untyped || offset%place.Type.Size() != 0 {
		text = fmt.Sprintf("&%s[byte %d]", place.Name, offset)
	}
	if IsMulticast(address) {
		return "multicast " + text
	}
	return fmt.Sprintf("%s on pe%d", text, place.Where.Peer.Value)
}
