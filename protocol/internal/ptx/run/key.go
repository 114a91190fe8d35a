package run

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file turns a machine into a string, and back. Only live registers are in it, so a poll that fails leads to the
// state that it came from.

// The first byte of a value. A small number is itself, above these.
const (
	tagHalf  = iota // four bytes follow
	tagWhole        // eight do
	tagUnknown
	tagPartlyOpaque
	tagColumn
	tagRepeat // of words of local memory
	tagSmall
)

// longestColumn is the most bytes of a column that a key has itself. A longer one is in the draft's table.
const longestColumn = 24

func (m *machine) appendValue(key []byte, v value) []byte {
	switch {
	case v.column != nil:
		if v.column.code == "" {
			v.column.code = m.codeOf(v.column.scalars)
		}
		return appendText(append(key, tagColumn), v.column.code)
	case v.scalar == unknown:
		return append(key, tagUnknown)
	case v.opaque != 0:
		return binary.AppendUvarint(append(key, tagPartlyOpaque, v.opaque), v.bits)
	}
	return appendBits(key, v.bits)
}

func appendBits(key []byte, bits uint64) []byte {
	if bits <= 0xff-tagSmall {
		return append(key, byte(bits+tagSmall))
	}
	if bits <= math.MaxUint32 {
		return binary.LittleEndian.AppendUint32(append(key, tagHalf), uint32(bits))
	}
	return binary.LittleEndian.AppendUint64(append(key, tagWhole), bits)
}

// codeOf returns a short string for some scalars. One that begins with 0 has a number in the table.
func (m *machine) codeOf(scalars []scalar) string {
	var room [2 * longestColumn]byte
	code := appendColumn(room[:0], scalars)
	if len(code) > longestColumn {
		code = binary.AppendVarint([]byte{0}, m.table.Number(code))
	}
	return string(code)
}

func (m *machine) scalarsOf(code string) []scalar {
	stretches := reader(code)
	if code[0] == 0 {
		stretches = stretches[1:]
		stretches = reader(m.table.Bytes(stretches.signed()))
	}
	room := m.newScalars(len(m.threads))
	return readColumn(room[:0], stretches)
}

func (m *machine) expand(v value) value {
	if v.column != nil && v.column.scalars == nil {
		v.column.scalars = m.scalarsOf(v.column.code)
	}
	return v
}

func readValue(key *reader) (v value) {
	switch tag := key.byte(); tag {
	case tagHalf:
		v.bits, *key = uint64(key.half()), (*key)[4:]
	case tagWhole:
		v.bits, *key = key.whole(), (*key)[8:]
	case tagUnknown:
		v.scalar = unknown
	case tagPartlyOpaque:
		v.opaque, v.bits = key.byte(), key.number()
	case tagColumn:
		v.column = &column{code: key.text()}
	default:
		v.bits = uint64(tag - tagSmall)
	}
	return v
}

// readRegisters is readValue for each of some registers, with the common cases in line.
func readRegisters(registers []value, live []lower.Register, key reader) (rest reader) {
	at := 0
	for _, r := range live {
		tag := key[at]
		switch at++; {
		case tag >= tagSmall:
			registers[r] = uniform(known(uint64(tag - tagSmall)))
		case tag == tagHalf:
			registers[r], at = uniform(known(uint64(key[at:].half()))), at+4
		case tag == tagWhole:
			registers[r], at = uniform(known(key[at:].whole())), at+8
		default:
			rest := key[at-1:]
			registers[r] = readValue(&rest)
			key, at = rest, 0
		}
	}
	return key[at:]
}

func (r reader) half() uint32 {
	_ = r[3]
	return uint32(r[0]) | uint32(r[1])<<8 | uint32(r[2])<<16 | uint32(r[3])<<24
}

func (r reader) whole() uint64 { return uint64(r.half()) | uint64(r[4:].half())<<32 }

func (s *strand) appendPlace(key []byte) []byte {
	key = binary.AppendUvarint(key, uint64(len(s.frames)))
	for _, f := range s.frames {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(f.Index)), uint64(f.pc))
	}
	return key
}

func (s *strand) place() string { return string(s.appendPlace(nil)) }

func (who *member) readPlace(frames []frame, key *reader) []frame {
	for range key.number() {
		frames = append(frames, frame{Function: who.kernel.code.Functions[key.number()], pc: int32(key.number())})
	}
	return frames
}

func (who *member) instructionAt(key reader) *lower.Instruction {
	var function, pc uint64
	for range key.number() {
		function, pc = key.number(), key.number()
	}
	return &who.kernel.code.Functions[function].Code[pc]
}

// appendState puts one strand first.
func (m *machine) appendState(key []byte, first *strand) []byte {
	key = m.appendStrand(key, first)
	if len(m.threads) > 1 {
		key = binary.AppendUvarint(key, uint64(len(m.strands)-1))
		for _, s := range m.strands {
			if s != first {
				key = m.appendStrand(key, s)
			}
		}
		key = m.log.append(key)
	}
	if m.kernel.mayRelay {
		key = appendNumbers(key, m.decided)
	}
	if m.kernel.multiplies {
		key = m.tiles.append(key)
	}
	return key
}

func (m *machine) appendStrand(key []byte, s *strand) []byte {
	key = s.appendPlace(key)
	if len(m.threads) > 1 {
		key = appendText(append(key, byte(truth(s.apart).bits)), m.codeOfThreads(s.threads))
	}
	for depth := range s.frames {
		registers := s.frames[depth].registers
		for _, r := range s.live(depth) {
			switch v := &registers[r]; {
			case v.column != nil || v.opaque != 0:
				key = m.appendValue(key, *v)
			default:
				key = appendBits(key, v.bits)
			}
		}
	}
	for words := s.local; len(words) > 0; {
		count := 1
		for count < len(words) && words[count].column == nil && words[count] == words[0] {
			count++
		}
		if count > 1 {
			key = binary.AppendUvarint(append(key, tagRepeat), uint64(count))
		}
		key, words = m.appendValue(key, words[0]), words[count:]
	}
	return key
}

// codeOfThreads is empty for the whole cohort.
func (m *machine) codeOfThreads(threads []uint16) string {
	if len(threads) == len(m.threads) {
		return ""
	}
	scalars := m.newScalars(len(threads))
	for i, thread := range threads {
		scalars[i] = known(uint64(thread))
	}
	return m.codeOf(scalars)
}

func (m *machine) threadsOf(code string) (threads []uint16) {
	if code == "" {
		return m.threads
	}
	for _, thread := range m.scalarsOf(code) {
		threads = append(threads, uint16(thread.bits))
	}
	return threads
}

// restore is the reverse of appendState, and returns the first strand.
func (m *machine) restore(key reader) *strand {
	m.readStrand(&m.first, &key)
	if len(m.threads) > 1 {
		for range key.number() {
			m.readStrand(new(strand), &key)
		}
		m.log.read(&key)
	}
	if m.kernel.mayRelay {
		m.decided = key.signed()
	}
	if m.kernel.multiplies {
		m.tiles.read(&key)
	}
	return &m.first
}

func (m *machine) readStrand(s *strand, key *reader) {
	s.frames, s.threads = m.readPlace(s.frames, key), m.threads
	if len(m.threads) > 1 {
		s.apart, s.threads = key.byte() != 0, m.threadsOf(key.text())
	}
	var words int64
	for depth := range s.frames {
		f := &s.frames[depth]
		f.registers, words = m.newRegisters(f.Function), words+f.LocalBytes/8
		*key = readRegisters(f.registers, s.live(depth), *key)
	}
	s.local = slices.Grow(s.local, int(words))
	for int64(len(s.local)) < words {
		count := uint64(1)
		if (*key)[0] == tagRepeat {
			*key = (*key)[1:]
			count = key.number()
		}
		word := readValue(key)
		for range count {
			s.local = append(s.local, word)
		}
	}
	m.strands = append(m.strands, s)
}
