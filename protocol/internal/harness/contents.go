package harness

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// Contents returns the elements of a rank's tensor that begins with a struct or a tensor map. The rest are 0.
func (h *Harness) Contents(of heap.View, first Argument, pe int) ([]int64, error) {
	bytes, _, err := first.lay(layout{h, pe, leastMapAlign})
	if err != nil {
		return nil, err
	}
	if int64(len(bytes)) > of.Bytes() {
		return nil, fmt.Errorf("it has %d bytes, and the tensor %d", len(bytes), of.Bytes())
	}
	size := of.As.Size()
	elements := make([]int64, of.Bytes()/size)
	for i, part := range slices.Collect(slices.Chunk(bytes, int(size))) {
		var word [8]byte
		copy(word[:], part)
		elements[i] = of.As.Wrap(int64(binary.LittleEndian.Uint64(word[:])))
	}
	return elements, nil
}
