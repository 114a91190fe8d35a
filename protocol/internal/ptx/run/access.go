package run

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has loads, stores and atomics. The plain accesses of a strand become one operation for each range of bytes
// that they cover. A strong access to flags is one thread's, unless the whole cohort waits for one word.

// touch is the address that a lane accesses.
type touch struct {
	address uint64
	lane    int
}

func byAddress(a, b touch) int { return cmp.Compare(a.address, b.address) }

// span is the bytes that some touches cover without a gap.
type span struct {
	heap.Place
	start, end uint64
	touches    []touch
}

func (p *span) bytes() protocol.Ref { return p.At(p.start, int64(p.end-p.start), heap.U8) }

func (m *machine) access(s *strand, in *lower.Instruction) {
	if in.Kept != nil && m.reusesLoad(s, in) {
		return
	}
	addresses, window, has := m.addresses(s, in)
	switch {
	case !has:
	case in.Space == lower.Global && (window == lower.SharedWindow || window == lower.LocalWindow):
		m.misuse(s, 0, "is given the address of shared or local memory")
	case window == lower.LocalWindow:
		m.accessLocal(s, in, addresses)
	case window == lower.ParameterWindow || window == lower.ConstantWindow:
		m.accessConstant(s, in, addresses)
	case m.mayBeSeen(s):
		size := in.Size * elementsOf(in)
		if spans := m.spansOf(s, addresses, size); spans != nil {
			m.accessMemory(s, in, spans, size)
		}
	}
}

// spansOf checks the accesses of a strand, and returns their spans in order. It returns nil if one is at fault.
// They last until it is called again.
func (m *machine) spansOf(s *strand, addresses value, size int64) []span {
	m.touches = slices.Grow(m.touches[:0], len(s.threads))
	touches, spans := m.touches[:len(s.threads)], m.spans[:0]
	for lane := range touches {
		touches[lane] = touch{addresses.at(lane).bits, lane}
	}
	if !slices.IsSortedFunc(touches, byAddress) {
		slices.SortStableFunc(touches, byAddress)
	}
	var place heap.Place
	var end uint64
	for i, t := range touches {
		if t.address+uint64(size) > end || t.address > end || t.address&uint64(size-1) != 0 {
			var found bool
			if place, found = m.locate(s, t.lane, t.address, size, size); !found {
				return nil
			}
			end = place.Base + uint64(m.bytesOf(&place))
		}
		if len(spans) == 0 || spans[len(spans)-1].end < t.address {
			spans = append(spans, span{Place: place, start: t.address, touches: touches[i:i]})
		}
		last := &spans[len(spans)-1]
		last.end, last.touches = t.address+uint64(size), last.touches[:len(last.touches)+1]
	}
	m.spans = spans
	return spans
}

func (m *machine) accessMemory(s *strand, in *lower.Instruction, spans []span, size int64) {
	multicast := heap.IsMulticast(spans[0].start)
	for i := range spans {
		if heap.IsMulticast(spans[i].start) != multicast || in.Multimem && !multicast {
			m.misuse(s, spans[i].touches[0].lane, "needs a multicast address for a multimem instruction, and for no other load or atomic")
			return
		}
	}
	switch {
	case in.Relays != nil && !m.device.literal && !m.mayPollForBlock(s, in.Relays):
	case multicast && !m.staysCohort(s):
	case in.Kind == lower.MultimemSum:
		m.sum(s, in, spans, size)
	case !m.isStrong(in, spans):
		if !m.bundled || !m.touchesWords(s, in, spans, size) {
			m.accessPlainly(s, in, spans, size)
		}
	case in.Kind == lower.Load && in.Converges && in.Relays == nil && len(spans) == 1 && spans[0].end == spans[0].start+uint64(size):
		if m.together(s) && m.logAccess(s, spans, size, false) {
			m.accessStrongly(s, in, &spans[0])
		}
	case m.mayBundle(s, in, spans, size):
		m.accessAsBundle(s, in, spans, size, true)
	case m.alone(s):
		m.accessStrongly(s, in, &spans[0])
	}
}

// isStrong reports whether an access is one to flags, in which the engines need each thread by itself (X2).
func (m *machine) isStrong(in *lower.Instruction, spans []span) bool {
	switch {
	case in.Kind == lower.Atomic, in.Kind == lower.Load && in.Polls:
		return true
	case in.Kind == lower.Load:
		return in.Strong && (len(m.threads) == 1 || m.reachesFlags(spans))
	case in.Multimem:
		return in.Order == protocol.Release || m.reachesFlags(spans)
	}
	return in.Strong || m.memory != protocol.PTX && slices.ContainsFunc(spans, func(p span) bool { return p.Flags })
}

func (m *machine) reachesFlags(spans []span) bool {
	return slices.ContainsFunc(spans, func(p span) bool { return m.layout.CountsOnFlags(p.bytes()) })
}

// storeKind returns the operation of a store that would otherwise be the given one.
func (m *machine) storeKind(in *lower.Instruction, address uint64, kind ops.Kind) ops.Kind {
	if in.Multimem || m.memory != protocol.PTX && heap.IsMulticast(address) {
		return ops.MultimemStore
	}
	return kind
}

func (m *machine) accessStrongly(s *strand, in *lower.Instruction, p *span) {
	r := request{kind: ops.AtomicLoad, as: heap.Unsigned(in.Size), address: p.start, size: in.Size * elementsOf(in)}
	var room [mostBriefValues]int64
	values := room[:0]
	for _, source := range in.Sources[1:] {
		values = append(values, m.read(s, source).element(in.Size))
	}
	switch {
	case in.Kind == lower.Store:
		r.kind = m.storeKind(in, p.start, ops.AtomicStore)
	case in.Kind == lower.Atomic && in.Element == "b128":
		m.updateWide(s, in, p, r, values)
		return
	case in.Compares():
		r.kind, r.second, r.value = in.Op, values[0], values[1]
	case in.Kind == lower.Atomic && len(values) == 1:
		r.kind, r.value = in.Op, values[0]
	case in.Kind == lower.Atomic: // each element is an update of its own
		var requests []request
		for i, operand := range values {
			requests = append(requests, request{kind: in.Op, as: r.as, address: p.start + uint64(int64(i)*in.Size), size: in.Size, value: operand})
		}
		m.pause(s, requests...)
		return
	}
	oneStep := r.size == in.Size || in.Element == "b128" || m.memory != protocol.PTX && r.size <= wideWord // X4
	if oneStep && !m.device.literal && !r.kind.Row().Multicast && m.layout.IsWord(p.Region, int64(p.start-p.Base), r.size, r.kind) {
		r.route = toWord
	}
	if in.Kind == lower.Store && r.route == toWord {
		r.value = m.wordOf(values, in.Size)
	} else if in.Kind == lower.Store {
		r.values = slices.Clone(values)
	}
	m.pause(s, r)
}

const wideWord = 16

// wordOf returns the value of a word of flags that has some elements.
func (m *machine) wordOf(elements []int64, size int64) int64 {
	var halves [2]uint64
	for i, element := range elements {
		if element == protocol.Opaque {
			return element
		}
		at := int64(i) * size
		halves[at/8] |= uint64(element) << (at % 8 * 8)
	}
	if int64(len(elements))*size == wideWord {
		return m.layout.WideWord(halves[0], halves[1])
	}
	return int64(halves[0])
}

// over returns a plain access to a span, in the largest elements that are whole cells.
func (m *machine) over(p *span, kind ops.Kind) request {
	bounds := int64(p.start|p.end) | m.layout.Grain(p.Region)
	return request{kind: kind, as: heap.Unsigned(bounds & -bounds), address: p.start, size: int64(p.end - p.start)}
}

// route lets a plain access go untranslated, if it can.
func (m *machine) route(r *request, p *span) {
	changes := r.kind == ops.Write && (r.values != nil || !m.layout.Restores(p.Region, r.value))
	if !m.device.literal && r.as.Size() == m.layout.Grain(p.Region) && r.kind != ops.MultimemStore && m.layout.IsBuffer(p.Region, int64(p.start-p.Base), r.size, changes) {
		r.route = toBuffer
	}
}

// routeToWord does the same for one thread's plain store to a whole word of flags.
func (m *machine) routeToWord(r *request, p *span, elements []value, size int64) {
	if r.size > wideWord || !m.layout.IsPlainWord(p.Region, int64(p.start-p.Base), r.size) {
		return
	}
	var room [wideWord]int64
	values := room[:0]
	for _, element := range elements {
		values = append(values, element.element(size))
	}
	r.route, r.value, r.values = toWord, m.wordOf(values, size), nil
}

func (m *machine) accessPlainly(s *strand, in *lower.Instruction, spans []span, size int64) {
	kind := ops.ReadAll
	if in.Kind == lower.Store {
		kind = m.storeKind(in, spans[0].start, ops.Write)
	} else if in.Invariant && !spans[0].Shared && !(in.Uncached && m.memory != protocol.PTX) {
		kind = ops.ReadOnly
	}
	logs := kind != ops.ReadOnly || len(m.strands) > 1 // the engines see all its conflicts, but not a strand that keeps the others waiting
	if kind == ops.ReadOnly && !m.mayReadInvariant(s, spans) || logs && !m.logAccess(s, spans, size, in.Kind == lower.Store) {
		return
	}
	if in.Strong && in.Kind == lower.Load && m.log.repeated { // it may be a poll of a word that nothing has written yet
		m.alone(s)
		return
	}
	var room [mostBriefValues]value
	elements, requests := room[:0], m.requests[:0]
	for _, source := range in.Sources[1:] {
		elements = append(elements, m.read(s, source))
	}
	for i := range spans {
		r := m.over(&spans[i], kind)
		if in.Kind == lower.Store {
			m.fill(&r, &spans[i], elements, in.Size)
		}
		if m.route(&r, &spans[i]); r.route == noTarget && kind == ops.Write && len(s.threads) == 1 && !m.device.literal {
			m.routeToWord(&r, &spans[i], elements, in.Size)
		}
		if m.bundled {
			r.second = m.patternOf(s, &spans[i], size)
		}
		requests = append(requests, r)
	}
	m.requests = requests
	m.pause(s, requests...)
}

// fill gives a write the values that the lanes of its span store.
func (m *machine) fill(r *request, p *span, elements []value, size int64) {
	unit := r.as.Size()
	cells := m.newScalars(int(r.size / unit))
	clear(cells)
	for _, t := range p.touches {
		for i, element := range elements {
			stored, at := element.at(t.lane), int64(t.address-p.start)+int64(i)*size
			if size == unit {
				cells[at>>bits.TrailingZeros64(uint64(unit))] = stored.cut(uint8(8 * size))
				continue
			}
			for part := int64(0); part < size; part += unit {
				cell := &cells[(at+part)/unit]
				*cell = cell.insert(stored.extract(part, min(size, unit), false), (at+part)%unit, min(size, unit))
			}
		}
	}
	if slices.ContainsFunc(cells, func(c scalar) bool { return c.opaque != 0 && c.opaque != bytesIn(uint8(8*unit)) }) {
		r.as = heap.Unsigned(unit / 2) // a known byte must not turn opaque
		m.fill(r, p, elements, size)
		return
	}
	if !slices.ContainsFunc(cells, func(c scalar) bool { return c != cells[0] }) {
		r.value = cells[0].element(unit)
		return
	}
	r.values = make([]int64, len(cells))
	for i, cell := range cells {
		r.values[i] = cell.element(unit)
	}
}

// takeValues gives a strand what its load or its atomic has returned.
func (m *machine) takeValues(s *strand, in *lower.Instruction, requests []request, results []protocol.Result) {
	if !usesResult(in) {
		return
	}
	if r := &requests[0]; r.route == toWord {
		m.takeWord(s, in, r.size, results[0].Value)
		return
	} else if r.route == toBand {
		m.takeLanes(s, in, r.size, results)
		return
	}
	addresses, _, _ := m.addresses(s, in)
	if isFilled(results) && in.Kind == lower.Load && in.Size%requests[0].as.Size() == 0 && len(requests) == 1 {
		addresses = uniform(addresses.at(0))
	}
	for i, dest := range in.Dests {
		m.set(s, dest, lanesOf(s, addresses), func(lane int) scalar {
			address := addresses.at(lane).bits + uint64(int64(i)*in.Size)
			if in.Kind == lower.MultimemSum && requests[0].kind != ops.MultimemSum {
				return m.sumAt(in, address, requests, results)
			}
			return elementAt(address, in.Size, requests, results).extract(0, in.Size, in.Signed)
		})
	}
}

// isFilled reports whether the cells of one read are all the same, as they are in most tensors that a harness makes.
func isFilled(results []protocol.Result) bool {
	values := results[0].Values
	return !slices.ContainsFunc(values, func(value int64) bool { return value != values[0] })
}

func (m *machine) takeWord(s *strand, in *lower.Instruction, size, word int64) {
	halves := [2]scalar{scalarOf(word), unknown}
	if size == wideWord && word != protocol.Opaque {
		halves[0].bits, halves[1].bits = m.layout.Halves(word)
		halves[1].opaque = 0
	}
	for i, dest := range in.Dests {
		at := int64(i) * in.Size
		s.write(dest, uniform(halves[at/8].extract(at%8, in.Size, in.Signed).cut(dest.Bits)))
	}
}

// elementAt finds some bytes in the results of reads, which are in the order of their addresses.
func elementAt(address uint64, size int64, requests []request, results []protocol.Result) (element scalar) {
	index := 0
	if len(requests) > 1 {
		index = sort.Search(len(requests), func(i int) bool { return requests[i].address > address }) - 1
	}
	r, result := &requests[index], &results[index]
	if len(result.Values) == 0 {
		return scalarOf(result.Value)
	}
	unit, at := r.as.Size(), int64(address-r.address)
	if unit == size {
		return scalarOf(result.Values[at/unit])
	}
	for part := int64(0); part < size; part += unit {
		cell := scalarOf(result.Values[(at+part)/unit])
		element = element.insert(cell.extract((at+part)%unit, min(size, unit), false), part, min(size, unit))
	}
	return element
}

// order does an instruction that only orders or waits.
func (m *machine) order(s *strand, in *lower.Instruction) {
	if m.together(s) && (in.Op != ops.LaunchDependents || m.mayTrigger(s)) {
		m.logOrder(in)
		m.pause(s, request{kind: in.Op, value: in.Offset, second: int64(truth(in.ReadsOnly).bits)})
	}
}
