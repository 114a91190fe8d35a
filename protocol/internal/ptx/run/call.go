package run

import (
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
)

// enter begins a call. Its fresh registers and local memory are opaque (X6).
func (m *machine) enter(s *strand, f *lower.Function, arguments []value) {
	registers := m.newRegisters(f)
	for _, r := range f.Live(0) {
		registers[r] = uniform(unknown)
	}
	for i, argument := range arguments {
		registers[f.Params[i]] = argument
	}
	for range f.LocalBytes / 8 {
		s.local = append(s.local, uniform(unknown))
	}
	s.frames = append(s.frames, frame{f, -1, registers})
	m.goTo(s, 0)
}

func (m *machine) readAll(s *strand, operands []lower.Operand) []value {
	values := make([]value, len(operands))
	for i, o := range operands {
		values[i] = m.read(s, o)
	}
	return values
}

func (m *machine) call(s *strand, in *lower.Instruction) {
	address, has := m.same(s, m.read(s, in.Sources[0]), "the target")
	switch f := m.kernel.code.ByAddress[address]; {
	case !has:
	case f == nil && address>>lower.WindowBits == lower.FunctionWindow>>lower.WindowBits:
		m.fail(s, protocol.Unknown, "a call through a pointer to a function that is not defined, or that this kernel never names, is not modelled (X12)")
	case f == nil || f.Source.Entry:
		m.fail(s, protocol.Misuse, "%s calls the address %#x, where there is no device function (X9)", m.nameOf(s, 0), address)
	case len(f.Params) != len(in.Sources)-1 || len(in.Dests) > 0 && len(f.Results) != len(in.Dests):
		m.fail(s, protocol.Misuse, "the call does not fit the parameters of %s (X9)", names.Readable(f.Source.Name))
	case len(s.frames) == mostCalls || 8*int64(len(s.local))+f.LocalBytes > lower.MostLocalBytes:
		m.fail(s, protocol.Unknown, "the calls are past the limit of %d, or of %d bytes of local memory", mostCalls, lower.MostLocalBytes)
	default:
		arguments := m.readAll(s, in.Sources[1:])
		for _, dest := range in.Dests { // they count as live during the call
			s.write(dest, value{})
		}
		s.blankNextLoop()
		m.enter(s, f, arguments)
	}
}

func (m *machine) leave(s *strand, in *lower.Instruction) {
	results, f := m.readAll(s, in.Sources), s.top()
	m.spare[f.Index] = append(m.spare[f.Index], f.registers)
	s.local, s.frames = s.local[:int64(len(s.local))-f.LocalBytes/8], s.frames[:len(s.frames)-1]
	for i, dest := range s.top().instruction().Dests {
		m.set(s, dest, lanesOf(s, results[i]), results[i].at)
	}
	m.goOn(s)
}

func (m *machine) assertion(s *strand, in *lower.Instruction) {
	condition := ""
	if len(in.Sources) > 0 {
		condition = m.kernel.textAt(m.read(s, in.Sources[0]).at(0).bits, m.self.PE)
	}
	m.fail(s, protocol.Assertion, "assert(%s) fails in %s (X9)", strings.ToValidUTF8(condition, "?"), m.nameOf(s, 0))
}

func (m *machine) callExternal(s *strand, in *lower.Instruction) {
	f, sources := m.kernel.externals[in.Target], m.readAll(s, in.Sources)
	switch {
	case f == nil:
		m.fail(s, protocol.Unknown, "the function %s is not defined, and is not modelled: give it a meaning with externs (X12)",
			names.Readable(m.kernel.code.Externals[in.Target]))
	case f.Compute != nil:
		m.computeExternal(s, in, f, sources)
	case in.Group != lower.Alone && !m.leads(s.threads[0], in.Group): // the leader is a cohort by itself
		m.goOn(s)
	case f.Receptive && !usesResult(in) && lanesOf(s, sources...) == 1:
		if m.together(s) && m.logWatched(s, sources) {
			m.startExternal(s, in, f, sources)
		}
	case m.alone(s):
		m.startExternal(s, in, f, sources)
	}
}

// leads reports whether a thread is the one that acts for its group (X11).
func (m *machine) leads(thread uint16, group lower.Group) bool {
	return thread == 0 || group == lower.Warp && thread%warpSize == 0
}

func (m *machine) computeExternal(s *strand, in *lower.Instruction, f *Function, sources []value) {
	result := m.each(lanesOf(s, sources...), func(lane int) scalar {
		result, failure := f.Compute(m.selfOf(s.threads[lane]), m.arguments(s, in, sources, lane))
		if failure != nil {
			m.stop(s, *failure)
		}
		return scalarOf(result)
	})
	m.giveResult(s, in, result)
}

func (m *machine) giveResult(s *strand, in *lower.Instruction, result value) {
	for _, dest := range in.Dests {
		m.set(s, dest, lanesOf(s, result), result.at)
	}
	m.goOn(s)
}

func (m *machine) startExternal(s *strand, in *lower.Instruction, f *Function, sources []value) {
	inner := f.Start(m.selfOf(s.threads[0]), m.arguments(s, in, sources, 0))
	if op := inner.Op(); op.Kind == ops.Return {
		m.returnFromExternal(s, in, &op)
		return
	}
	m.key = m.appendState(m.key[:0], s)
	m.next = calling{m.member, reader(m.key), inner}
}

func (m *machine) returnFromExternal(s *strand, in *lower.Instruction, last *protocol.Op) {
	if last.Values != nil {
		offset := int64(m.read(s, in.Sources[last.Second]).bits - lower.LocalWindow - lower.FirstOffset)
		if offset+int64(len(last.Values)) > 8*int64(len(s.local)) {
			m.fail(s, protocol.Misuse, "the call stores past the end of the thread's local memory (X9)")
			return
		}
		for i, b := range last.Values {
			at := offset + int64(i)
			s.local[at/8] = uniform(s.local[at/8].insert(scalarOf(b), at%8, 1))
		}
	}
	m.giveResult(s, in, uniform(scalarOf(last.Value)))
}

// mostLocalArgument bounds the bytes of local memory that a call is shown.
const mostLocalArgument = 1 << 14

func (m *machine) arguments(s *strand, in *lower.Instruction, sources []value, lane int) []Argument {
	arguments := make([]Argument, len(sources))
	for i, source := range sources {
		a, size := &arguments[i], int64(min(max(in.Sizes[i], 1), 8))
		a.Size, a.Value = int(size), source.at(lane).extract(0, size, true).element(8)
		address := uint64(a.Value)
		if place, found := m.nearest(address); found && m.holds(&place, address, 0) {
			a.Bytes = place.At(address, m.bytesOf(&place)-int64(address-place.Base), heap.U8)
		} else if offset := address - lower.LocalWindow - lower.FirstOffset; offset < 8*uint64(len(s.local)) {
			a.IsLocal, a.Local = true, m.localBytes(s, lane, int64(offset), mostLocalArgument)
		}
	}
	return arguments
}

// localBytes returns some of a thread's local memory, up to the first byte that is opaque.
func (m *machine) localBytes(s *strand, lane int, offset, most int64) string {
	var bytes []byte
	for at := offset; at < min(offset+most, 8*int64(len(s.local))); at++ {
		b := m.expand(s.local[at/8]).at(lane).extract(at%8, 1, false)
		if b.opaque != 0 {
			break
		}
		bytes = append(bytes, byte(b.bits))
	}
	return string(bytes)
}

// callOf returns a number that is the same for the threads that make a group's call alike.
func (m *machine) callOf(in *lower.Instruction, sources []value, lane int) scalar {
	code := appendNumbers(nil, int64(in.Mode), int64(in.Target))
	for i, source := range sources {
		code = appendNumbers(code, source.at(lane).element(int64(min(max(in.Sizes[i], 1), 8))))
	}
	return known(uint64(m.table.Number(code)))
}
