package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
)

type stream struct {
	id int64
	// queued is the last kernel, and what stream_wait has named since.
	queued []*Kernel
	// lines has that of its kernels' own threads, then one for each number of a thread.
	lines []*line
}

func (r *recorder) stream(pe int32, id int64) *stream {
	rank := &r.ranks[pe]
	for _, s := range rank.streams {
		if s.id == id {
			return s
		}
	}
	rank.streams = append(rank.streams, &stream{id: id})
	return rank.streams[len(rank.streams)-1]
}

// awaitedBy lists the kernels that a stream_sync waits for.
func (r *recorder) awaitedBy(t *runner, op *machine.Op) []*Kernel {
	var kernels []*Kernel
	for _, s := range r.ranks[t.Name.PE].streams {
		if op.AllStreams || s.id == op.Value {
			kernels = append(kernels, s.queued...)
		}
	}
	return kernels
}

func (r *recorder) streamWait(t *runner, id, other int64) {
	s := r.stream(t.Name.PE, id)
	for _, k := range r.stream(t.Name.PE, other).queued {
		if !slices.Contains(s.queued, k) {
			s.queued = append(s.queued, k)
		}
	}
}

func (r *recorder) isFirst(launch *machine.Launch) bool {
	return launch.Loads != nil && !r.loaded[launch.Loads]
}

// launch queues a kernel, as the last event.
func (r *recorder) launch(t *runner, launch *machine.Launch) {
	s := r.stream(t.Name.PE, launch.Stream)
	k := &Kernel{Launch: launch, After: s.queued, Launched: t.last, index: int32(len(r.Kernels)), Loads: r.isFirst(launch)}
	if launch.Early && len(s.queued) > 0 && s.queued[0].Launch.Stream == s.id {
		k.Ahead = s.queued[0]
	}
	r.loaded[launch.Loads] = true
	r.ranks[t.Name.PE].unended++
	r.Events.At(t.last).Ref = k.index
	r.Kernels, s.queued = append(r.Kernels, k), []*Kernel{k}
	for _, earlier := range k.After {
		if earlier.Ended == 0 {
			earlier.followers = append(earlier.followers, k)
			k.unended++
		}
	}
	name := t.Name
	name.Kind, name.Device, name.Kernel = model.BlockAgent, true, t.launches
	t.launches++
	if r.kernelNames = append(r.kernelNames, name); k.unended == 0 {
		r.startKernel(k)
	}
}

func (r *recorder) startKernel(k *Kernel) {
	name, launch := r.kernelNames[k.index], k.Launch
	rank := &r.ranks[name.PE]
	if rank.resident += launch.SMs(); r.Program.World.SMs > 0 && rank.resident > r.Program.World.SMs {
		r.refuseAt(r.StateAt(k.Launched), TooManyBlocks)
		return
	}
	s, number := r.stream(name.PE, launch.Stream), 0
	if k.Ahead != nil { // its threads do not know what the earlier ones did, so they cannot continue their lines
		s.lines = nil
	}
	optional := r.Threads[r.Events.At(k.Launched).Thread].Optional
	add := func(public *Thread) *runner {
		public.Optional = optional
		if number == len(s.lines) {
			s.lines = append(s.lines, nil)
		}
		t := r.addThread(public, s.lines[number])
		s.lines[number] = t.line
		number++
		return t
	}
	k.Self, k.running = add(&Thread{Name: name, Kernel: k}).index, int32(launch.Blocks*launch.Threads)
	k.Started = r.Events.add(Event{Kind: KernelStart, Thread: k.Self, Ref: k.index})
	r.because(k.Launched)
	for _, earlier := range k.After {
		r.because(earlier.Ended)
	}
	name.Kind = model.ThreadAgent
	for name.Block = range int32(launch.Blocks) {
		b := &Block{Home: int32(len(r.threads)), running: int64(launch.Threads)}
		k.Blocks = append(k.Blocks, b)
		first := k.Blocks[name.Block-name.Block%int32(launch.Cluster)]
		for name.Thread = range int32(launch.Threads) {
			t := add(&Thread{Name: name, Home: b.Home, Cluster: first.Home, Kernel: k})
			t.block, t.owed = b, owesStart
		}
		if b.cluster = first.cluster; b == first {
			b.cluster = &cluster{absent: launch.Cluster * launch.Threads, running: launch.Cluster * launch.Threads}
		}
		if (int(name.Block)+1)%launch.Cluster == 0 {
			k.queue = append(k.queue, r.threads[first.Home:])
		}
	}
	if r.plan.Backwards != nil && r.plan.Backwards(name.PE) && !launch.Cooperative {
		slices.Reverse(k.queue)
	}
	k.places = launch.Places()
	r.admit(k)
}

// admit makes a kernel's next clusters resident, while there is room (K2, S2).
func (r *recorder) admit(k *Kernel) {
	for ; len(k.queue) > 0 && k.places >= k.Launch.Cluster; k.queue, k.places = k.queue[1:], k.places-k.Launch.Cluster {
		threads := k.queue[0]
		if k.admitted == 0 || !k.Launch.Cooperative {
			previous := k.admitted
			k.admitted = r.Events.add(Event{Kind: BlockStart, Thread: k.Self, Ref: threads[0].Name.Block})
			if r.because(k.Started); r.Program.World.BlocksInOrder { // otherwise a part of the run can do without those before it
				r.because(previous)
				r.because(k.freed...)
			}
		}
		k.freed, k.queue[0] = nil, nil
		for _, t := range threads {
			t.last = k.admitted
			r.wake(t)
		}
	}
}

// TooManyBlocks is the reason for refusing kernels that may have to share the SMs (K2).
const TooManyBlocks = "the kernels that can overlap have more blocks than there are SMs"

func (r *recorder) endKernel(k *Kernel) {
	k.Ended = r.Events.add(Event{Kind: KernelEnd, Thread: k.Self, Ref: k.index})
	for _, t := range r.threads[k.Self+1:][:k.Launch.Blocks*k.Launch.Threads] {
		r.because(t.Returned)
	}
	for _, tail := range k.Tails {
		for _, i := range tail.StandIns {
			r.because(r.threads[i].Returned)
		}
	}
	r.ranks[k.Launch.PE].resident -= k.Launch.SMs()
	r.ranks[k.Launch.PE].unended--
	for _, later := range k.followers {
		if later.unended--; later.unended == 0 {
			r.startKernel(later)
		}
	}
}
