package run

import (
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// updateWide does an exchange or a compare-and-swap of 128 bits. values has the halves of its operands.
func (m *machine) updateWide(s *strand, in *lower.Instruction, p *span, r request, values []int64) {
	if failure := m.layout.NeedWideWord(p.Region, int64(p.start-p.Base)); failure != nil {
		m.stop(s, *failure)
		return
	}
	if r.kind, r.route, r.value = in.Op, toWord, m.wordOf(values[len(values)-2:], in.Size); in.Compares() {
		r.second = m.wordOf(values[:2], in.Size)
	}
	m.pause(s, r)
}
