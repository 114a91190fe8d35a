package model

// hopper is the part of a state that only shared memory, clusters and multicast have any use for.
type hopper struct {
	mbarriers []mbarrier     // by machine.Mbarrier.ID
	memories  []sharedMemory // by machine.SharedMemory.ID
	// gatherings is in the order of the blocks.
	gatherings []gathering
	// withheld has the writes of a multimem call so far. Its thread learns of them at its end, so that none carries another (N1).
	withheld threadViews
	// origins has what the threads of early kernels knew at their last dependency_sync (X5), and operands masks a
	// thread's own reads for its warpgroup (X13).
	origins, operands threadViews
	// generic masks the accesses that a proxy fence is needed for, and genericGlobal those of them to global memory.
	// inits masks the inits of mbarriers.
	generic, genericGlobal, inits view `key:"derived"`
}

// byThread lists the views that only some threads have.
func (h *hopper) byThread() [3]*threadViews {
	return [...]*threadViews{&h.withheld, &h.origins, &h.operands}
}

func (h *hopper) lacksHopper() bool {
	return len(h.mbarriers)+len(h.memories)+len(h.gatherings)+len(h.withheld)+len(h.origins)+len(h.operands) == 0 && h.generic.empty()
}

func (h *hopper) reset() {
	if !h.lacksHopper() {
		*h = hopper{
			mbarriers: h.mbarriers[:0], memories: h.memories[:0], gatherings: h.gatherings[:0],
			withheld: h.withheld[:0], origins: h.origins[:0], operands: h.operands[:0],
		}
	}
}

func (h *hopper) copyHopper(from *hopper) {
	if h.reset(); !from.lacksHopper() {
		h.mbarriers, h.memories = append(h.mbarriers, from.mbarriers...), append(h.memories, from.memories...)
		h.gatherings, h.withheld = append(h.gatherings, from.gatherings...), append(h.withheld, from.withheld...)
		h.origins, h.operands = append(h.origins, from.origins...), append(h.operands, from.operands...)
		h.generic, h.genericGlobal, h.inits = from.generic, from.genericGlobal, from.inits
	}
}

func (s *State) withhold(thread int32, write event) {
	s.withheld.set(thread, s.withheld.of(thread).with(write))
}

func (s *State) endMulticast(thread int32) {
	s.threads[thread].view = s.threads[thread].view.join(s.withheld.of(thread))
	s.withheld.remove(thread)
}
