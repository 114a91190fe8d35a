package record

import "math/bits"

// index maps keys to numbers other than 0. Unlike a map it keeps neighbouring keys together, so a thread that goes through
// its peers in order seldom misses the caches.
type index struct {
	entries []indexEntry
	count   int
}

type indexEntry struct{ key, number int32 }

// neighbours is how many consecutive keys stay together.
const neighbours = 8

// find returns the entry of a key, or the empty one that it would get.
func (x *index) find(key int32) *indexEntry {
	mask := uint32(len(x.entries) - 1)
	at := bits.RotateLeft32(uint32(key)/neighbours*0x9e3779b1, bits.Len32(mask)) + uint32(key)%neighbours
	for ; ; at++ {
		if e := &x.entries[at&mask]; e.number == 0 || e.key == key {
			return e
		}
	}
}

// get returns 0 for a key that has not been set.
func (x *index) get(key int32) int32 {
	if x.count == 0 {
		return 0
	}
	return x.find(key).number
}

func (x *index) set(key, number int32) {
	if old := x.entries; 2*x.count >= len(old) {
		x.entries = make([]indexEntry, max(2, 2*len(old)))
		for _, e := range old {
			if e.number != 0 {
				*x.find(e.key) = e
			}
		}
	}
	e := x.find(key)
	if e.number == 0 {
		x.count++
	}
	*e = indexEntry{key, number}
}
