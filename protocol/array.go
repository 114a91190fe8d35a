package protocol

// Array is a symmetric allocation: every rank has a copy, or if it is shared, every block.
type Array struct {
	Name string `json:"name"`
	// Flags marks words that are meant to be accessed concurrently. Otherwise the array is a buffer of plain data.
	Flags bool  `json:"flags,omitempty"`
	Size  int64 `json:"size"`
	// Bits makes flags wrap at that width, up to 64, and unsigned unless Signed is set. With 0 they are signed 64-bit words.
	Bits   int  `json:"bits,omitempty"`
	Signed bool `json:"signed,omitempty"`
	// Silent marks a built-in library's own memory, through which it moves values and waits without passing on any
	// knowledge. Every node can address it, and its accesses never race, so the library must order them itself. A store
	// to silent flags carries nothing. What is copied out of a silent buffer has landed, as a put's data has (P1).
	Silent bool `json:"silent,omitempty"`
	// Shared puts it in shared memory. Mbarriers makes its cells mbarriers, whose initial values are their counts.
	Shared    bool `json:"shared,omitempty"`
	Mbarriers bool `json:"mbarriers,omitempty"`
	// HoldsOpaque lets the cells, their initial values and the operands of their operations be Opaque.
	HoldsOpaque bool `json:"holds_opaque,omitempty"`
	// Element is set if the cells are the bytes of a tensor. Arrays over the same tensor have the same name.
	Element *Element `json:"element,omitempty"`
	// Bundled is set if each cell stands for one word of every thread of a bundle. It lists those bytes, in order.
	Bundled []Stripes `json:"bundled,omitempty"`
	// Init gives a rank's initial values: one for all the cells, or one for each. Nil means zeros, or in shared memory garbage.
	Init func(pe int) []int64 `json:"-"`
}

// Opaque stands for a value that is not known, in an array that HoldsOpaque (X6).
const Opaque int64 = 0x5ca1_ab1e_d15e_a5e7

// Element relates an array's cells to the elements of its tensor.
type Element struct {
	CellBytes int `json:"cell_bytes"`
	Bytes     int `json:"bytes"`
	// Type is the name of the elements' type, such as "f32". Memory that has none is named by its bytes.
	Type string `json:"type,omitempty"`
	// Spell prints the elements that the values of some consecutive cells make up.
	Spell func(cells []int64) []string `json:"-"`
}

// Ref is a range of an array's cells. The zero Ref refers to nothing.
type Ref struct {
	Array      *Array
	Start, Len int64
	// Peer is the rank whose copy is meant. Unset, it is the running rank.
	Peer Optional
	// Block is the block of the cluster whose copy of a shared array is meant. Unset, it is the running block.
	Block Optional
	// team is empty unless the address is a multicast one. It is then a mark, and the ranks as varints.
	team string
}
