package lower

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// block is a basic block: the instructions from start up to end.
type block struct {
	start, end     int32
	next, previous []int32
	liveIn         registerSet
}

func (f *Function) successors(at int32) []int32 {
	var next []int32
	switch in := &f.Code[at]; {
	case in.Kind == Branch:
		next = []int32{in.Target}
	case in.Kind == Switch:
		next = slices.Clone(in.Targets)
	case !in.ends():
		return []int32{at + 1}
	}
	if f.Code[at].Guarded() {
		next = append(next, at+1)
	}
	return next
}

// ends reports whether a thread that takes the instruction goes no further in its function.
func (in *Instruction) ends() bool {
	return in.Kind == Return || in.Kind == Exit || in.Kind == Trap || in.Kind == Assert || in.Kind == Unmodelled
}

func (f *Function) findBlocks() {
	starts := make([]bool, len(f.Code)+1)
	for at := range f.Code {
		if in := &f.Code[at]; in.Kind == Branch || in.Kind == Switch || in.ends() {
			starts[at+1] = true
			for _, next := range f.successors(int32(at)) {
				starts[next] = true
			}
		}
	}
	f.blockOf = make([]int32, len(f.Code))
	for at := range f.Code {
		if at == 0 || starts[at] {
			f.blocks = append(f.blocks, block{start: int32(at)})
		}
		f.blockOf[at], f.blocks[len(f.blocks)-1].end = int32(len(f.blocks)-1), int32(at+1)
	}
	for i := range f.blocks {
		for _, at := range f.successors(f.blocks[i].end - 1) {
			next := f.blockOf[at]
			f.blocks[i].next, f.blocks[next].previous = append(f.blocks[i].next, next), append(f.blocks[next].previous, int32(i))
		}
	}
}

// dominators returns each node's immediate dominator, or -1 if the root does not lead to it. The algorithm is Cooper,
// Harvey and Kennedy's.
func dominators(nodes int, root int32, next, previous func(int32) []int32) []int32 {
	var order []int32
	rank := make([]int, nodes) // from 1, in postorder
	var visit func(int32)
	visit = func(n int32) {
		rank[n] = -1
		for _, m := range next(n) {
			if rank[m] == 0 {
				visit(m)
			}
		}
		order = append(order, n)
		rank[n] = len(order)
	}
	visit(root)
	parent := slices.Repeat([]int32{-1}, nodes)
	parent[root] = root
	for changed := true; changed; {
		changed = false
		for _, n := range slices.Backward(order[:len(order)-1]) {
			common := int32(-1)
			for _, p := range previous(n) {
				if parent[p] < 0 {
					continue
				}
				for common >= 0 && common != p {
					if rank[common] < rank[p] {
						common = parent[common]
					} else {
						p = parent[p]
					}
				}
				common = p
			}
			changed, parent[n] = changed || parent[n] != common, common
		}
	}
	return parent
}

// findJoins gives each branch its immediate post-dominator, with the paths that end in a failure left out.
func (f *Function) findJoins() {
	last := int32(len(f.blocks) - 1)
	parent := dominators(len(f.blocks), last, func(b int32) []int32 { return f.blocks[b].previous }, func(b int32) []int32 { return f.blocks[b].next })
	for i, b := range f.blocks {
		if f.Code[b.end-1].Join = -1; parent[i] >= 0 {
			f.Code[b.end-1].Join = f.blocks[parent[i]].start
		}
	}
}

type registerSet []uint64

func newRegisterSet(registers int) registerSet { return make(registerSet, (registers+63)/64) }

func (s registerSet) has(r Register) bool {
	return r >= 0 && int(r/64) < len(s) && s[r/64]>>(r%64)&1 != 0
}
func (s registerSet) add(r Register)    { s[r/64] |= 1 << (r % 64) }
func (s registerSet) remove(r Register) { s[r/64] &^= 1 << (r % 64) }

func (s registerSet) list() []Register {
	list := []Register{}
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			list = append(list, Register(64*i+bits.TrailingZeros64(word)))
		}
	}
	return list
}

// reads yields the registers that an instruction reads, its guard's too.
func (in *Instruction) reads(yield func(Register) bool) {
	if in.Guard.Kind == InRegister && !yield(in.Guard.Index) {
		return
	}
	for _, source := range in.Sources {
		if source.Kind == InRegister && !yield(source.Index) {
			return
		}
	}
}

func (in *Instruction) writes(yield func(Register) bool) {
	for _, dest := range in.Dests {
		if dest.Register != None && !yield(dest.Register) {
			return
		}
	}
}

func (in *Instruction) writesAny(set registerSet) bool {
	return slices.ContainsFunc(in.Dests, func(d Dest) bool { return set.has(d.Register) })
}

// passBack turns the registers that are live after an instruction into those that are live before it. What only feeds a
// result that nothing uses is not live.
func (in *Instruction) passBack(live registerSet) {
	if !in.Pure() || in.writesAny(live) {
		for r := range in.writes {
			if !in.Guarded() {
				live.remove(r)
			}
		}
		for r := range in.reads {
			live.add(r)
		}
	}
	if in.Heads != nil {
		for _, r := range slices.Concat(in.Heads.Saved, in.Heads.Kept) {
			live.add(r)
		}
	}
}

func (f *Function) liveOut(b *block) registerSet {
	live := newRegisterSet(f.Registers)
	for _, next := range b.next {
		for i, word := range f.blocks[next].liveIn {
			live[i] |= word
		}
	}
	for _, next := range b.next {
		for _, r := range f.SetOnEntry(b.end-1, f.blocks[next].start) {
			live.remove(r)
		}
	}
	return live
}

// SetOnEntry lists the registers that a loop has for itself, if a step from one instruction to another enters it. Entering sets
// them. If they counted as live outside, a thread's state would show which of its waits had gone round.
func (f *Function) SetOnEntry(from, to int32) []Register {
	if loop := f.Code[to].Heads; loop != nil && !loop.Contains(from) {
		return slices.Concat(loop.Saved, loop.Kept)
	}
	return nil
}

func (f *Function) findLiveness() {
	f.live = make([]atomic.Pointer[[]Register], len(f.Code))
	stale := slices.Repeat([]bool{true}, len(f.blocks))
	for slices.Contains(stale, true) {
		for i := len(f.blocks) - 1; i >= 0; i-- {
			if !stale[i] {
				continue
			}
			b := &f.blocks[i]
			live := f.liveOut(b)
			for at := b.end - 1; at >= b.start; at-- {
				f.Code[at].passBack(live)
			}
			if stale[i] = false; !slices.Equal(live, b.liveIn) {
				b.liveIn = live
				for _, previous := range b.previous {
					stale[previous] = true
				}
			}
		}
	}
}

// dropUnused removes the computations and the results that nothing uses.
func (f *Function) dropUnused() {
	for i := range f.blocks {
		b := &f.blocks[i]
		live := f.liveOut(b)
		for at := b.end - 1; at >= b.start; at-- {
			in := &f.Code[at]
			if in.Pure() && !in.writesAny(live) {
				*in = Instruction{Guard: constant(1), Source: in.Source}
			}
			for j, dest := range in.Dests {
				if !live.has(dest.Register) {
					in.Dests[j].Register = None
				}
			}
			in.passBack(live)
		}
	}
}

// Live returns the registers whose values may be used from an instruction on.
func (f *Function) Live(at int32) []Register {
	if known := f.live[at].Load(); known != nil {
		return *known
	}
	b := &f.blocks[f.blockOf[at]]
	live := f.liveOut(b)
	for i := b.end - 1; i >= at; i-- {
		f.Code[i].passBack(live)
	}
	list := live.list()
	f.live[at].Store(&list)
	return list
}
