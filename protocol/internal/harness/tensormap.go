package harness

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// TensorMap is a tiled CUtensorMap. Its lists count elements, and have the outermost dimension first.
type TensorMap struct {
	Ref        protocol.Ref
	Shape, Box []int64
	// Strides may be nil, for a dense tensor.
	Strides []int64
	Swizzle int64
}

// What cuTensorMapEncodeTiled requires.
const (
	leastMapAlign = 64
	mapUnit       = 16 // bytes, of which the address, the strides and a row of the box are multiples
	largestBox    = 256
	largestStride = 1<<40 - 1
)

func (m TensorMap) lay(l layout) ([]byte, int64, error) {
	described, err := l.CheckMap(m)
	if err == nil {
		described.Address, err = l.Address(m.Ref, l.pe)
	}
	return described.Encode(), l.mapAlign, err
}

// CheckMap refuses a map that the driver would. The result lacks the address, which depends on the rank.
func (h *Harness) CheckMap(m TensorMap) (described run.TensorMap, err error) {
	view, isTensor := h.Heap.ViewOf(m.Ref.Array)
	size, dimensions := view.As.Size(), len(m.Shape)
	switch {
	case !isTensor:
		return described, errors.New("a tensor map must be over a tensor")
	case dimensions < 1 || dimensions > run.MostDimensions:
		return described, fmt.Errorf("the shape has %d dimensions, and may have from 1 to %d", dimensions, run.MostDimensions)
	case len(m.Box) != dimensions || m.Strides != nil && len(m.Strides) != dimensions:
		return described, fmt.Errorf("the box and the strides must each have %d numbers, as the shape has", dimensions)
	case slices.Min(m.Shape) < 1 || slices.Max(m.Shape) > math.MaxUint32:
		return described, fmt.Errorf("the shape is %v, and each size must be from 1 to %d", m.Shape, uint32(math.MaxUint32))
	case slices.Min(m.Box) < 1 || slices.Max(m.Box) > largestBox:
		return described, fmt.Errorf("the box is %v, and each size must be from 1 to %d", m.Box, largestBox)
	case m.Ref.Start*size%mapUnit != 0:
		return described, fmt.Errorf("the map starts at byte %d of %s, which is not a multiple of %d", m.Ref.Start*size, view.Name, mapUnit)
	case !slices.Contains([]int64{0, 32, 64, 128}, m.Swizzle):
		return described, fmt.Errorf("the swizzle must be 0, 32, 64 or 128 bytes, not %d", m.Swizzle)
	}
	switch row := m.Box[dimensions-1] * size; {
	case row%mapUnit != 0:
		return described, fmt.Errorf("a row of the box has %d bytes, which is not a multiple of %d", row, mapUnit)
	case m.Swizzle > 0 && row > m.Swizzle:
		return described, fmt.Errorf("a row of the box has %d bytes, which is more than the swizzle of %d", row, m.Swizzle)
	}
	described = run.TensorMap{Dimensions: uint8(dimensions), Type: uint8(view.As), Swizzle: uint8(m.Swizzle)}
	stride := int64(1)
	for inner := range dimensions {
		i := dimensions - 1 - inner
		if m.Strides != nil {
			stride = m.Strides[i]
		}
		switch {
		case inner == 0 && stride != 1:
			return described, fmt.Errorf("the last stride must be 1, not %d", stride)
		case inner > 0 && (stride < 0 || stride > largestStride/size || stride*size%mapUnit != 0):
			return described, fmt.Errorf("dimension %d has a stride of %d elements, which must come to a multiple of %d bytes below 2^40", i, stride, mapUnit)
		}
		described.Shape[inner], described.Box[inner], described.Strides[inner] = uint32(m.Shape[i]), uint32(m.Box[i]), uint64(stride*size)
		stride = min(stride, largestStride/m.Shape[i]+1) * m.Shape[i] // too large a product stays too large, and does not wrap
	}
	return described, nil
}
