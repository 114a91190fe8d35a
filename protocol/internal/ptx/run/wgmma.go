package run

import (
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has wgmma (X13). Its operands are read at the issue, and again at the wait that covers it, and in between whenever
// the cohort has passed on its view. The reads before the wait are put off until the cohort does anything else that can be
// seen, so that those of several instructions join into ranges.

const warpgroupSize = 4 * warpSize

// tileReads has lists of operands, each a descriptor with the shape of its tile.
type tileReads struct {
	unread, uncommitted string
	// groups are those that no wait has covered, oldest first.
	groups []string
}

func (t *tileReads) append(key []byte) []byte {
	key = appendNumbers(appendText(appendText(key, t.unread), t.uncommitted), int64(len(t.groups)))
	for _, group := range t.groups {
		key = appendText(key, group)
	}
	return key
}

func (t *tileReads) read(key *reader) {
	t.unread, t.uncommitted = key.text(), key.text()
	for range key.signed() {
		t.groups = append(t.groups, key.text())
	}
}

// readAgain is for a cohort that has passed on its view. Another thread could then order a write after the reads so far, and
// before the wait, though the tensor core may be reading all the while.
func (m *machine) readAgain() {
	if !m.fewerReads {
		m.tiles.unread = strings.Join(m.tiles.groups, "") + m.tiles.uncommitted
	}
}

// tellsOthers reports whether an instruction that has made a request may have passed on the cohort's view. A copy does not
// count: it follows only the reads of its own thread, so it races with those of the rest of the warpgroup.
func (m *machine) tellsOthers(in *lower.Instruction, r *request) bool {
	switch in.Kind {
	case lower.Meet:
		return m.passesViews(in)
	case lower.Mbarrier:
		return in.Op != ops.MbarrierTest
	case lower.Store:
		return r.kind != ops.Write
	case lower.Barrier, lower.Atomic, lower.MMAWait:
		return true
	}
	return r.kind == ops.ClusterArrive
}

func (m *machine) multiply(s *strand, in *lower.Instruction) {
	if first := m.threads[0] / warpgroupSize; m.threads[len(m.threads)-1]/warpgroupSize != first {
		m.splitByWarpgroups(s)
		return
	}
	descriptors, has := m.operands(s, in)
	if !has || !m.together(s) {
		return
	}
	t := &m.tiles
	switch in.Kind {
	case lower.MMA:
		for i, tile := range in.Tiles {
			operand := string(appendNumbers(nil, int64(descriptors[i]), int64(tile.Rows), int64(truth(tile.Transposed).bits)))
			t.unread, t.uncommitted = t.unread+operand, t.uncommitted+operand
		}
	case lower.MMACommit:
		t.groups, t.uncommitted = append(t.groups, t.uncommitted), ""
	default:
		m.waitForTiles(s, in)
		return
	}
	m.goOn(s)
}

func (m *machine) splitByWarpgroups(s *strand) {
	var sets []threadSet
	for warps := range slices.Chunk(new(everyThread())[:], warpgroupSize/warpSize) {
		var set threadSet
		copy(set[len(sets)*len(warps):], warps)
		sets = append(sets, set)
	}
	m.revise(s, revision{Splits: sets})
}

func (m *machine) readTiles(s *strand) {
	if requests := m.readsOf(s, m.tiles.unread); m.next == nil {
		m.pause(s, requests...)
	}
}

func (m *machine) covered(in *lower.Instruction) int {
	return max(len(m.tiles.groups)-int(in.Offset), 0)
}

// waitForTiles reads the operands of the groups that a wait covers again, and has the warpgroup meet.
func (m *machine) waitForTiles(s *strand, in *lower.Instruction) {
	operands := ""
	for _, group := range m.tiles.groups[:m.covered(in)] {
		operands += group
	}
	if operands == "" {
		m.tilesAreDone(s, in)
		return
	}
	requests := m.readsOf(s, operands)
	first := int(m.threads[0]) / warpgroupSize * warpgroupSize
	cohorts := slices.Compact(slices.Sorted(slices.Values(m.partition.cohortOf[first:min(first+warpgroupSize, m.self.Threads)])))
	if m.next == nil {
		m.logMeeting(nil, value{})
		m.pause(s, append(requests, request{kind: ops.MMAMeet, value: int64(first / warpgroupSize), second: int64(len(cohorts))})...)
	}
}

func (m *machine) tilesAreDone(s *strand, in *lower.Instruction) {
	m.tiles.groups = m.tiles.groups[m.covered(in):]
	m.goOn(s)
}

func (m *machine) readsOf(s *strand, operands string) (requests []request) {
	for _, h := range remembered(&m.tileReads, operands, func() []hull { return bytesOfOperands(reader(operands)) }) {
		p := span{start: lower.SharedWindow + uint64(h.start), end: lower.SharedWindow + uint64(h.end)}
		var found bool
		if p.Place, found = m.locate(s, 0, p.start, h.end-h.start, bulkUnit); !found {
			return nil
		}
		if e := (entry{hull: hull{int64(p.start - p.Base), int64(p.end - p.Base)}, meeting: m.log.meeting}); m.keepsLog() {
			if !m.isSafe(s, nil, p.Base, &e, false) {
				return nil
			}
			m.shelve(p.Base, e, false)
		}
		r := m.over(&p, ops.MMARead)
		m.route(&r, &p)
		requests = append(requests, r)
	}
	return requests
}

// bytesOfOperands returns the ranges of shared memory that some operands cover, in order.
func bytesOfOperands(operands reader) (ranges []hull) {
	var chunks []uint64
	for len(operands) > 0 {
		chunks = appendChunks(chunks, uint64(operands.signed()), uint64(operands.signed()), operands.signed() != 0)
	}
	slices.Sort(chunks)
	for _, chunk := range slices.Compact(chunks) {
		if n := len(ranges); n == 0 || ranges[n-1].end != int64(chunk) {
			ranges = append(ranges, hull{start: int64(chunk)})
		}
		ranges[len(ranges)-1].end = int64(chunk) + bulkUnit
	}
	return ranges
}

// appendChunks adds the addresses of the 16-byte chunks of one operand. It is made of atoms of eight lines, each as wide
// as the swizzle, and the descriptor has two strides between the atoms.
func appendChunks(chunks []uint64, descriptor, rows uint64, transposed bool) []uint64 {
	field := func(shift int) uint64 { return descriptor >> shift & 0x3fff << 4 }
	start, leading, stride := field(0), field(16), field(32)
	width, shift := [...]uint64{16, 128, 64, 32}[descriptor>>62], descriptor>>49&7<<7
	// lines are rows, or if the tile is transposed, steps along its depth.
	lines, perLine := rows, uint64(2)
	if transposed {
		lines, perLine = 16, rows/8
	}
	alongLine, betweenLines := leading, stride
	if transposed && width == 16 {
		alongLine, betweenLines = stride, leading
	}
	for line := range lines {
		for chunk := range perLine {
			address := start + line/8*betweenLines + line%8*width + chunk*bulkUnit/width*alongLine + chunk*bulkUnit%width
			chunks = append(chunks, swizzled(address-shift, width)+shift)
		}
	}
	return chunks
}
