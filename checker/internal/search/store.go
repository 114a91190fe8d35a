package search

import (
	"bytes"
	"hash/maphash"
	"math"
	"runtime"
	"sort"
)

// store holds the states of a pass, numbered in the order in which one worker searching breadth first would find
// them. It is filled a batch at a time, in phases that need no locks: workers expand chunks of the queue, then each
// sifts the candidates that fall in its own shards, and then each files the new states of a chunk. Keys are compared
// in full, and hold no pointers for the collector to follow.
type store struct {
	shards [shardCount]shard
	pages  []*page
	count  int32
}

const (
	shardBits  = 8
	shardCount = 1 << shardBits
	// mostStates leaves room for one more batch.
	mostStates = math.MaxInt32 / 8 * 7
)

// shard is an open-addressing table. A slot is 32 bits of the hash above a reference, and 0 when free. A reference is
// a state's number plus 1 or, within a batch, pendingBit with a candidate's number.
type shard struct {
	slots []uint64
	used  int
	_     [32]byte // keeps neighbours off one cache line
}

const pendingBit = 1 << 31

// fits numbers the candidates of a batch, and reports whether they and their keys can be referred to.
func fits(chunks []*chunk) bool {
	var candidates, keyBytes int
	for _, c := range chunks {
		c.firstCandidate = uint32(candidates)
		candidates, keyBytes = candidates+len(c.candidates), keyBytes+len(c.keys)
	}
	return candidates < pendingBit/8 && keyBytes <= math.MaxUint32
}

// page holds the states that one batch added.
type page struct {
	first int32
	keys  []byte
	// ends holds the end of each key.
	ends    []uint32
	parents []int32
}

// chunk is what one stretch of the queue led to.
type chunk struct {
	keys       []byte
	candidates []candidate
	// ends says of each state whether it is finished or has a violation.
	ends     []bool
	findings []finding
	keep     func(finding, []finding) bool
	// firstCandidate is the number of its first candidate among those of the batch.
	firstCandidate uint32
	// fresh and freshBytes count its new states, which are filed from firstID and firstByte.
	fresh, firstID        int32
	freshBytes, firstByte uint32
	_                     [64]byte // keeps neighbours off one cache line
}

type candidate struct {
	hash       uint64
	start, end uint32
	parent     int32
	// same is the reference of the equal state that was there first, or 0 if this one is new. id is then its number.
	same uint32
	id   int32
	fair bool
}

var hashSeed = maphash.MakeSeed()

func (c *chunk) reset() {
	c.firstCandidate = 0
	c.keys, c.candidates, c.ends, c.findings = c.keys[:0], c.candidates[:0], c.ends[:0], c.findings[:0]
}

func (c *chunk) add(parent int32, start int, fair bool) {
	c.candidates = append(c.candidates, candidate{
		hash: maphash.Bytes(hashSeed, c.keys[start:]), start: uint32(start), end: uint32(len(c.keys)), parent: parent, fair: fair,
	})
}

func (c *chunk) report(f finding) {
	if c.keep(f, c.findings) {
		c.findings = append(c.findings, f)
	}
}

func (c *chunk) key(i int) []byte { return c.keys[c.candidates[i].start:c.candidates[i].end] }

func (st *store) pageOf(id int32) *page {
	return st.pages[sort.Search(len(st.pages), func(i int) bool { return st.pages[i].first > id })-1]
}

func (st *store) key(id int32) []byte {
	p := st.pageOf(id)
	i := id - p.first
	if i == 0 {
		return p.keys[:p.ends[0]]
	}
	return p.keys[p.ends[i-1]:p.ends[i]]
}

func (st *store) parent(id int32) int32 {
	p := st.pageOf(id)
	return p.parents[id-p.first]
}

// pendingSlot is the slot of a candidate that has no number yet.
func (c *chunk) pendingSlot(tag uint64, place int) uint64 {
	return tag<<32 | pendingBit | (uint64(c.firstCandidate) + uint64(place))
}

// inPart reports whether a hash falls in one of some equal parts of the shards.
func inPart(hash uint64, part, parts int) bool { return int(hash%shardCount)*parts>>shardBits == part }

func pending(chunks []*chunk, reference uint32) (*chunk, int) {
	number := reference &^ pendingBit
	c := chunks[sort.Search(len(chunks), func(i int) bool { return chunks[i].firstCandidate > number })-1]
	return c, int(number - c.firstCandidate)
}

// file adds the new states among the chunks' candidates to the store.
func (st *store) file(chunks []*chunk, workers int) {
	workers = min(workers, shardCount, (len(chunks)+7)/8)
	forEach(workers, workers, func(_, part int) { st.sift(chunks, part, workers) })
	for _, c := range chunks {
		c.measure()
	}
	page := st.reserve(chunks)
	forEach(workers, len(chunks), func(_, i int) { chunks[i].file(page) })
	forEach(workers, workers, func(_, part int) { st.confirm(chunks, part, workers) })
}

// sift finds which candidates are new, among those in one part of the shards. The first of equals wins.
func (st *store) sift(chunks []*chunk, part, parts int) {
	var mine []int32
	for number, c := range chunks {
		// Touching the slots first lets their cache misses overlap.
		mine = mine[:0]
		var touched uint64
		for i := range c.candidates {
			if hash := c.candidates[i].hash; inPart(hash, part, parts) {
				if mine = append(mine, int32(i)); len(st.shards[hash%shardCount].slots) > 0 {
					slots := st.shards[hash%shardCount].slots
					touched |= slots[int(hash>>32)&(len(slots)-1)]
				}
			}
		}
		runtime.KeepAlive(touched)
		for _, i := range mine {
			st.insert(&st.shards[c.candidates[i].hash%shardCount], chunks, number, int(i))
		}
	}
}

func (st *store) insert(sh *shard, chunks []*chunk, number, place int) {
	if 4*sh.used >= 3*len(sh.slots) {
		sh.grow()
	}
	c := chunks[number]
	key, tag := c.key(place), c.candidates[place].hash>>32
	for at, mask := int(tag), len(sh.slots)-1; ; at++ {
		slot := sh.slots[at&mask]
		if slot == 0 {
			sh.slots[at&mask] = c.pendingSlot(tag, place)
			sh.used++
			return
		}
		if reference := uint32(slot); slot>>32 == tag && bytes.Equal(key, st.keyOf(chunks, reference)) {
			c.candidates[place].same = reference
			return
		}
	}
}

func (st *store) keyOf(chunks []*chunk, reference uint32) []byte {
	if reference&pendingBit == 0 {
		return st.key(int32(reference - 1))
	}
	c, place := pending(chunks, reference)
	return c.key(place)
}

func (sh *shard) grow() {
	old := sh.slots
	sh.slots = make([]uint64, max(4, 2*len(old)))
	mask := len(sh.slots) - 1
	for _, slot := range old {
		if slot != 0 {
			at := int(slot >> 32)
			for sh.slots[at&mask] != 0 {
				at++
			}
			sh.slots[at&mask] = slot
		}
	}
}

func (c *chunk) measure() {
	c.fresh, c.freshBytes = 0, 0
	for i := range c.candidates {
		if n := &c.candidates[i]; n.same == 0 {
			c.fresh, c.freshBytes = c.fresh+1, c.freshBytes+n.end-n.start
		}
	}
}

// reserve makes a page for the new states of measured chunks.
func (st *store) reserve(chunks []*chunk) *page {
	p := &page{first: st.count}
	var size uint32
	for _, c := range chunks {
		c.firstID, c.firstByte = st.count, size
		st.count, size = st.count+c.fresh, size+c.freshBytes
	}
	if fresh := st.count - p.first; fresh > 0 {
		p.keys, p.ends, p.parents = make([]byte, size), make([]uint32, fresh), make([]int32, fresh)
		st.pages = append(st.pages, p)
	}
	return p
}

// file copies a chunk's new states to the page.
func (c *chunk) file(p *page) {
	id, at := c.firstID, c.firstByte
	for i := range c.candidates {
		if n := &c.candidates[i]; n.same == 0 {
			at += uint32(copy(p.keys[at:], c.key(i)))
			n.id, p.ends[id-p.first], p.parents[id-p.first] = id, at, n.parent
			id++
		}
	}
}

// confirm gives the filed states their numbers in the table, for the same shards as sift.
func (st *store) confirm(chunks []*chunk, part, parts int) {
	for _, c := range chunks {
		for i := range c.candidates {
			n := &c.candidates[i]
			if n.same == 0 && inPart(n.hash, part, parts) {
				slots, tag := st.shards[n.hash%shardCount].slots, n.hash>>32
				at, mask := int(tag), len(slots)-1
				for slots[at&mask] != c.pendingSlot(tag, i) {
					at++
				}
				slots[at&mask] = tag<<32 | uint64(n.id+1)
			}
		}
	}
}

// numberOf returns the state that a candidate is, once its batch has been filed.
func numberOf(chunks []*chunk, n *candidate) int32 {
	switch {
	case n.same == 0:
		return n.id
	case n.same&pendingBit == 0:
		return int32(n.same - 1)
	}
	c, place := pending(chunks, n.same)
	return c.candidates[place].id
}
