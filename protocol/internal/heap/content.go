package heap

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/fencepost/fencepost/protocol"
)

// content is bytes on their way between cells of different widths.
type content struct {
	data   []byte
	opaque []bool
}

// add appends cells of a width. The table is needed only for those that are wider than a value.
func (c *content) add(cells []int64, width int64, wide *Table) {
	c.data, c.opaque = slices.Grow(c.data, len(cells)*int(width)), slices.Grow(c.opaque, len(cells)*int(width))
	for _, cell := range cells {
		var room [widestWord]byte
		switch {
		case cell == protocol.Opaque:
		case width == widestWord:
			copy(room[:], wide.Bytes(cell))
		default:
			binary.LittleEndian.PutUint64(room[:], uint64(cell))
		}
		c.data = append(c.data, room[:width]...)
		for range width {
			c.opaque = append(c.opaque, cell == protocol.Opaque)
		}
	}
}

func (c content) slice(start, end int64) content {
	return content{c.data[start:end], c.opaque[start:end]}
}

func (c *content) append(more content) {
	c.data, c.opaque = append(c.data, more.data...), append(c.opaque, more.opaque...)
}

// padded adds zeros up to a whole number of cells.
func (c content) padded(width int64) content {
	missing := -len(c.data) & int(width-1)
	return content{append(slices.Clip(c.data), make([]byte, missing)...), append(slices.Clip(c.opaque), make([]bool, missing)...)}
}

// cells cuts the bytes into cells of a width. One with an opaque byte is opaque.
func (c content) cells(width int64, wide *Table) []int64 {
	cells := make([]int64, int64(len(c.data))/width)
	for i := range cells {
		part := c.slice(int64(i)*width, int64(i+1)*width)
		var room [8]byte
		switch {
		case slices.Contains(part.opaque, true):
			cells[i] = protocol.Opaque
		case width == widestWord:
			cells[i] = wide.Number(part.data)
		default:
			copy(room[:], part.data)
			cells[i] = int64(binary.LittleEndian.Uint64(room[:]))
		}
	}
	return cells
}

// mixes reports whether cutting the bytes into cells would make a known byte opaque.
func (c content) mixes(width int64) bool {
	for i, opaque := range c.opaque {
		if opaque != c.opaque[i&^int(width-1)] {
			return true
		}
	}
	return false
}

// Table gives numbers to strings of bytes, so that an operation can carry them as values. Zeros at the end of a string do
// not count. The number is a hash, so it does not depend on the order in which threads ask. It is safe for concurrent use.
type Table struct{ shards [64]tableShard }

type tableShard struct {
	mutex   sync.Mutex
	strings map[int64]string
}

// Number returns the number of a string. One of up to seven bytes is its own number.
func (t *Table) Number(data []byte) int64 {
	for len(data) > 0 && data[len(data)-1] == 0 {
		data = data[:len(data)-1]
	}
	if len(data) < 8 {
		var room [8]byte
		copy(room[:], data)
		return int64(binary.LittleEndian.Uint64(room[:]))
	}
	number := int64(hashOf(data)>>4 | 1<<60)
	shard := t.shard(number)
	shard.mutex.Lock()
	defer shard.mutex.Unlock()
	if shard.strings == nil {
		shard.strings = map[int64]string{}
	}
	for ; ; number += int64(len(t.shards)) {
		if known, taken := shard.strings[number]; !taken {
			shard.strings[number] = string(data)
			return number
		} else if known == string(data) {
			return number
		}
	}
}

func (t *Table) shard(number int64) *tableShard {
	return &t.shards[uint64(number)%uint64(len(t.shards))]
}

// Bytes returns the string that has a number, with or without zeros at its end.
func (t *Table) Bytes(number int64) string {
	if number>>56 == 0 {
		return string(binary.LittleEndian.AppendUint64(nil, uint64(number)))
	}
	shard := t.shard(number)
	shard.mutex.Lock()
	defer shard.mutex.Unlock()
	return shard.strings[number]
}

// hashOf takes at least eight bytes. Unlike the runtime's hash it is the same in every process, as a trace's numbers must be.
func hashOf(data []byte) uint64 {
	hash := uint64(len(data))
	for at := 0; at < len(data); at += 8 {
		high, low := bits.Mul64(hash^binary.LittleEndian.Uint64(data[min(at, len(data)-8):])^0xa0761d6478bd642f, 0x9e3779b97f4a7c15)
		hash = high ^ low
	}
	return hash
}
