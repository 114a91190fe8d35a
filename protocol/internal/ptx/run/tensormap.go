package run

import (
	"bytes"
	"encoding/binary"
)

// TensorMapBytes is the size of a CUtensorMap, and MostDimensions the most that one describes.
const (
	TensorMapBytes = 128
	MostDimensions = 5
)

// TensorMap describes a tiled tensor. Its lists have the innermost dimension first.
type TensorMap struct {
	Address uint64
	// Shape and Box count elements, and Strides bytes.
	Shape, Box [MostDimensions]uint32
	Strides    [MostDimensions]uint64
	Dimensions uint8
	// Type is the heap.Type of the elements, and Swizzle is 0, 32, 64 or 128 bytes.
	Type, Swizzle uint8
}

// tensorMapMark begins every tensor map that a harness makes. The driver's own form is not public.
const tensorMapMark = "tensormap"

// Encode returns the bytes that a kernel is given.
func (m TensorMap) Encode() []byte {
	encoded, _ := binary.Append([]byte(tensorMapMark), binary.LittleEndian, m) // it has a fixed size
	return append(encoded, make([]byte, TensorMapBytes-len(encoded))...)
}

func decodeTensorMap(encoded []byte) (m TensorMap, valid bool) {
	rest, marked := bytes.CutPrefix(encoded, []byte(tensorMapMark))
	_, err := binary.Decode(rest, binary.LittleEndian, &m)
	return m, marked && err == nil
}
