package run

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// Attach makes a protocol, whose Main and Finish are set, one that can use the device's tensors and launch its kernels.
func (d *Device) Attach(p *protocol.Protocol) { d.attached, p.Drafter = true, d }

// Bounds on rehearsing. What is left to learn then comes as revisions from the engines.
const (
	mostRehearsals = 200
	// mostRounds is how many drafts may split the cohorts of one shape, before each thread becomes one.
	mostRounds = 16
	// mostBundlingRehearsals is how many may have bundles, before the draft goes without.
	mostBundlingRehearsals = 12
)

// drafting is the work on one protocol.
type drafting struct {
	device   *Device
	given    *protocol.Protocol
	layout   *heap.Layout
	memory   protocol.Memory
	nodeSize int
	known    map[shape]*facts
	// bundling lets cohorts become bundles.
	bundling bool
	// fewerReads is as protocol.WithFewerReads says.
	fewerReads bool
}

// Draft implements protocol.Drafter. A draft that is left with no bundle is the same as one that was allowed none.
func (d *Device) Draft(p *protocol.Protocol, revisions []string, rehearse func(*protocol.Protocol) bool) (*protocol.Protocol, string) {
	work := d.startDrafting(p, revisions, slices.Contains(revisions, protocol.WithBundles) && !d.literal)
	if !work.rehearse(rehearse) {
		work = d.startDrafting(p, revisions, false)
		work.rehearse(rehearse)
	}
	doubt := cmp.Or(work.doubt(), work.layout.UnwrittenBand())
	settled := (&draft{drafting: work}).protocol(work.layout.Settle())
	settled.Bundled = work.anyShape((*facts).hasBundles)
	return settled, doubt
}

func (d *Device) startDrafting(p *protocol.Protocol, revisions []string, bundling bool) *drafting {
	work := &drafting{
		device: d, given: p, layout: d.Heap.NewLayout(p.World.Memory), known: map[shape]*facts{}, bundling: bundling,
		memory: p.World.Memory, nodeSize: max(cmp.Or(p.World.NodeSize, p.World.PEs), 1), fewerReads: slices.Contains(revisions, protocol.WithFewerReads),
	}
	if bundling {
		work.layout.AllowBundles(max(p.World.PEs, 1))
	}
	for _, text := range revisions {
		work.layout.Learn(text)
		work.learn([]string{text})
	}
	return work
}

// rehearse goes on until nothing changes. It returns false if it has tried bundles, and they have come to nothing.
func (w *drafting) rehearse(run func(*protocol.Protocol) bool) bool {
	tries := 0
	for range mostRehearsals {
		rehearsal := &draft{drafting: w, notes: map[string]bool{}}
		if !run(rehearsal.protocol(w.layout.Rehearse())) {
			break
		}
		news := w.learn(slices.Sorted(maps.Keys(rehearsal.notes)))
		if w.anyShape(func(f *facts) bool { return f.bundled != threadSet{} }) {
			if tries++; tries > mostBundlingRehearsals || !w.anyShape((*facts).hasBundles) {
				return false
			}
		}
		if news {
			w.layout.ForgetBands()
		} else if !w.layout.Changed() {
			break
		}
	}
	w.bundling = tries > 0
	return true
}

func (w *drafting) anyShape(holds func(*facts) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(w.known)), holds)
}

func (w *drafting) factsOf(s shape) *facts {
	if w.known[s] == nil {
		if w.known[s] = newFacts(s.Threads); w.device.literal {
			w.known[s].setAlone(new(everyThread()))
		}
	}
	return w.known[s]
}

// learn reports whether some revisions are news. It ignores those that are not about this device.
func (w *drafting) learn(revisions []string) bool {
	changed := map[*facts]bool{}
	for _, text := range revisions {
		var r revision
		if json.Unmarshal([]byte(text), &r) != nil || r.Threads < 1 || r.Threads > len(r.Alone)*warpSize {
			continue
		}
		if !w.bundling {
			r.Bundle = threadSet{}
		}
		if f := w.factsOf(r.shape); f.learn(&r) {
			changed[f] = true
		}
	}
	for f := range changed {
		if f.rounds++; f.rounds >= mostRounds {
			f.setAlone(new(everyThread()))
		}
	}
	return len(changed) > 0
}

// doubt returns the revision that takes apart all the cohorts of a shape whose threads conflict.
func (w *drafting) doubt() string {
	for _, s := range slices.SortedFunc(maps.Keys(w.known), func(a, b shape) int { return cmp.Or(a.Kernel-b.Kernel, a.Threads-b.Threads) }) {
		if f := w.known[s]; f.conflicts && f.hasCohorts() {
			return revision{shape: s, Alone: everyThread()}.String()
		}
	}
	return ""
}

// draft is what the threads of one rehearsal, or of the engines, share.
type draft struct {
	*drafting
	table heap.Table

	mutex    sync.Mutex
	launches map[launched]*launched
	// notes collects the revisions of a rehearsal, and is otherwise nil.
	notes map[string]bool

	// These remember what is slow to work out.
	tileReads, pieces sync.Map
}

func (d *draft) note(revision string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.notes != nil {
		d.notes[revision] = true
	}
}

func (d *draft) protocol(arrays []*protocol.Array) *protocol.Protocol {
	p := *d.given
	translator := &heap.Translator{Layout: d.layout, Adapt: d.adapt}
	p.Drafter, p.Arrays, p.Main = nil, slices.Concat(p.Arrays, arrays), translator.Translate(p.Main)
	if spec, isSpec := d.given.Main.(interface{ Sources() map[string]string }); isSpec {
		p.Main = &specMain{p.Main, sync.OnceValue(func() map[string]string { return d.device.sources(spec.Sources()) })}
	}
	if p.Finish != nil {
		p.Finish = translator.Translate(p.Finish)
	}
	return &p
}

// specMain adds the text of the kernels to that of a spec.
type specMain struct {
	protocol.Body
	sources func() map[string]string
}

func (s *specMain) Sources() map[string]string { return s.sources() }

// adapt makes a compiled kernel's launch one of its cohorts.
func (d *draft) adapt(launch protocol.Launch) protocol.Launch {
	compiled, is := launch.Body.(Launch)
	if !is {
		return launch
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	key := launched{Launch: compiled, cooperative: launch.Cooperative, stream: launch.Stream}
	if d.launches[key] == nil {
		if d.launches == nil {
			d.launches = map[launched]*launched{}
		}
		made := key
		made.draft, made.kernel, made.facts = d, compiled.Kernel, d.factsOf(shape{compiled.Kernel.number, launch.Threads})
		made.partition, made.members = made.facts.partition(), new(members)
		d.launches[key] = &made
	}
	body := d.launches[key]
	launch.Body, launch.Threads, launch.Warp = body, len(body.partition.cohorts), warpSize
	return launch
}
