package run

import (
	"encoding/json"
	"math/bits"
	"slices"

	"github.com/fencepost/fencepost/protocol"
)

// This file says which threads of a block form cohorts. It starts with one for the whole block, and a thread that does
// what a cohort may not asks for a revision that splits it.

// threadSet has a bit for each of some threads of a block, by warp.
type threadSet [1024 / warpSize]uint32

func setOf(threads []uint16) (set threadSet) {
	for _, thread := range threads {
		set.add(thread)
	}
	return set
}

func (s *threadSet) add(thread uint16) { s[thread/warpSize] |= 1 << (thread % warpSize) }

func (s *threadSet) has(thread int) bool { return s[thread/warpSize]>>(thread%warpSize)&1 != 0 }

func (s *threadSet) size() (size int) {
	for _, lanes := range s {
		size += bits.OnesCount32(lanes)
	}
	return size
}

// shape is a kernel with the size of its blocks. All the blocks of one shape have the same cohorts.
type shape struct{ Kernel, Threads int }

// facts are what a draft takes to be true of a shape.
type facts struct {
	// class is the same for the threads of a cohort: it is the first of them.
	class    []int
	barriers [barrierIDs]barrierUse
	// pollers has the thread that polls in each loop in which the block waits together, or notTogether.
	pollers map[int]int
	// conflicts says that two threads of a cohort have been seen to. Others then may too, unnoticed.
	conflicts bool
	// A cohort of several threads that are in bundled is a bundle.
	bundled threadSet
	// rounds counts the drafts that have changed these facts.
	rounds int
}

const notTogether = -1

// barrierUse is what is known of a barrier with a count.
type barrierUse struct {
	Count   int
	Threads threadSet
	// Varies is true if its passages may have different threads, or one that does not wait.
	Varies bool
}

func (u barrierUse) with(other barrierUse) barrierUse {
	for warp, lanes := range other.Threads {
		u.Threads[warp] |= lanes
	}
	u.Varies = u.Varies || other.Varies || u.Count != 0 && u.Count != other.Count || u.Threads.size() > other.Count
	u.Count = max(u.Count, other.Count)
	return u
}

// revision is something that a thread has found out about its shape.
type revision struct {
	shape
	// Each of Splits is to share no cohort with other threads, and each thread in Alone is to be one by itself. What is left of
	// the threads in Bundle is to be bundles.
	Splits []threadSet `json:",omitempty"`
	Alone  threadSet   `json:",omitzero"`
	Bundle threadSet   `json:",omitzero"`
	// Conflict says that the threads in Alone do.
	Conflict bool      `json:",omitempty"`
	Barrier  *namedUse `json:",omitempty"`
	Poller   *poller   `json:",omitempty"`
}

type namedUse struct {
	ID int
	barrierUse
}

type poller struct{ Loop, Thread int }

func (r revision) String() string {
	text, _ := json.Marshal(r) // none of its fields can fail
	return string(text)
}

func newFacts(threads int) *facts { return &facts{class: make([]int, threads), pollers: map[int]int{}} }

func (f *facts) split(set *threadSet) {
	type side struct {
		class  int
		inside bool
	}
	first := map[side]int{}
	for thread, class := range f.class {
		key := side{class, set.has(thread)}
		if _, has := first[key]; !has {
			first[key] = thread
		}
		f.class[thread] = first[key]
	}
}

func (f *facts) setAlone(set *threadSet) {
	f.split(set)
	for thread := range f.class {
		if set.has(thread) {
			f.class[thread] = thread
		}
	}
}

func everyThread() (all threadSet) {
	for warp := range all {
		all[warp] = ^uint32(0)
	}
	return all
}

func (f *facts) hasCohorts() bool {
	for thread, class := range f.class {
		if class != thread {
			return true
		}
	}
	return false
}

func (f *facts) hasBundles() bool {
	for thread, class := range f.class {
		if class != thread && f.bundled.has(thread) {
			return true
		}
	}
	return false
}

// learn takes in a revision, and reports whether it was news.
func (f *facts) learn(r *revision) bool {
	if r.Conflict && f.conflicts { // one pair is enough to show a race
		return false
	}
	before, news := slices.Clone(f.class), r.Conflict
	f.conflicts = f.conflicts || r.Conflict
	for i := range r.Splits {
		f.split(&r.Splits[i])
	}
	f.setAlone(&r.Alone)
	f.split(&r.Bundle)
	for warp, lanes := range r.Bundle {
		news, f.bundled[warp] = news || lanes&^f.bundled[warp] != 0, f.bundled[warp]|lanes
	}
	if b := r.Barrier; b != nil && b.ID >= 0 && b.ID < barrierIDs && b.Count <= len(f.class) {
		use := f.barriers[b.ID].with(b.barrierUse)
		news, f.barriers[b.ID] = news || use != f.barriers[b.ID], use
		if f.split(&use.Threads); use.Varies {
			f.setAlone(&use.Threads)
		}
	}
	if p := r.Poller; p != nil {
		thread, has := f.pollers[p.Loop]
		if f.pollers[p.Loop] = p.Thread; has && thread != p.Thread {
			f.pollers[p.Loop] = notTogether
		}
		news = news || !has || thread != f.pollers[p.Loop]
	}
	return news || !slices.Equal(before, f.class)
}

// partition numbers the cohorts as the threads that the engines see.
type partition struct {
	// cohorts has empty ones, so that those of a warp are in one warp for the engines too, and so that every count fits.
	cohorts  [][]uint16
	cohortOf []int
	// counts has each barrier's count, in cohorts.
	counts [barrierIDs]int
}

func (f *facts) partition() *partition {
	p := &partition{cohortOf: make([]int, len(f.class))}
	for first := 0; first < len(f.class); first += warpSize {
		founders := 0
		for thread := first; thread < min(first+warpSize, len(f.class)); thread++ {
			founders += int(truth(f.class[thread] == thread).bits)
		}
		if room := warpSize - len(p.cohorts)%warpSize; founders > room {
			p.cohorts = append(p.cohorts, make([][]uint16, room)...)
		}
		for thread := first; thread < min(first+warpSize, len(f.class)); thread++ {
			if p.cohortOf[thread] = p.cohortOf[f.class[thread]]; f.class[thread] == thread {
				p.cohortOf[thread], p.cohorts = len(p.cohorts), append(p.cohorts, nil)
			}
			p.cohorts[p.cohortOf[thread]] = append(p.cohorts[p.cohortOf[thread]], uint16(thread))
		}
	}
	for id, use := range f.barriers {
		for thread, class := range f.class {
			p.counts[id] += int(truth(class == thread && use.Threads.has(thread)).bits)
		}
		if use.Varies {
			p.counts[id] = use.Count
		} else if use.Threads.size() < use.Count { // it waits for more threads than ever come
			p.counts[id]++
		}
		p.cohorts = append(p.cohorts, make([][]uint16, max(p.counts[id]-len(p.cohorts), 0))...)
	}
	return p
}

// revise ends the cohort's run, since the draft is not true to it.
func (m *machine) revise(s *strand, r revision) {
	r.shape = shape{m.kernel.number, m.self.Threads}
	if !m.bundled {
		r.addScouts(m.device.smallestBundle)
	}
	text := r.String()
	m.stop(s, protocol.Failure{Message: "the kernel's threads must be taken apart", Revision: text})
	m.note(text)
}

// alone reports whether a strand is a thread with no others in its cohort, and otherwise has it made so.
func (m *machine) alone(s *strand) bool {
	if len(m.threads) > 1 {
		m.revise(s, revision{Alone: setOf(s.threads)})
	}
	return len(m.threads) == 1
}

// together reports whether a strand is the whole cohort, and otherwise has it wait for the rest.
func (m *machine) together(s *strand) bool {
	s.waiting = len(s.threads) < len(m.threads)
	return !s.waiting
}

func (m *machine) splitByStrands() {
	var sets []threadSet
	for _, s := range m.strands {
		sets = append(sets, setOf(s.threads))
	}
	m.revise(m.strands[0], revision{Splits: sets})
}

// separate is for two threads whose accesses conflict.
func (m *machine) separate(s *strand, first, second uint16) {
	m.revise(s, revision{Alone: setOf([]uint16{first, second}), Conflict: true})
}
