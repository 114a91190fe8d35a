package model

import (
	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
)

// demand sums up who may yet access a segment.
type demand struct {
	// read is true if someone may read its value, and write if someone who does not know its write may access it.
	read, write bool
	// asynchronous is true if someone may access it through that proxy.
	asynchronous bool
	// reads masks the reads that some future writer does not know.
	reads view
}

func (d *demand) add(g *history, known view, reads, writes, asynchronous bool) {
	d.read, d.asynchronous = d.read || reads, d.asynchronous || asynchronous
	d.write = d.write || (reads || writes) && !g.writeKnown(known, asynchronous)
	if writes && !g.reads.empty() {
		d.reads = d.reads.join(g.unknownReads(known, asynchronous))
	}
}

// forgetBuffers drops the values that nobody will read (or read again), and the accesses that everyone who could race with them knows.
func (f *Forgetter) forgetBuffers() {
	for id, segments := range f.s.buffers {
		if len(segments) == 0 {
			continue
		}
		of, kept := f.s.program.CopyByID(int32(id)), segments[:0]
		for i := range segments {
			cells := &segments[i]
			g, d := &cells.Value, f.demandFor(of, cells)
			if of.In != nil { // the block's last return asks after these (S5)
				visits := f.s.sharedMemory(of.In).visits
				d.reads, d.write = d.reads.join(g.reads.edit(keepAll, visits)), d.write || g.write != noEvent && visits.knows(g.write)
			}
			if g.reads, g.generic = d.reads, g.generic && d.write && d.asynchronous; !d.write {
				g.write, g.storer, g.sendings = noEvent, none, view{}
			}
			g.fed = g.fed && g.generic
			g.consumed = g.consumed && d.read && !f.graph.Reread(of)
			if !d.read || g.consumed || of.Uniform() && !of.Garbage() && g.value == of.Initial(0) && f.graph.Reread(of) {
				g.value, g.written = 0, false
			}
			switch last := len(kept) - 1; {
			case !g.written && !g.consumed && g.write == noEvent && g.reads.empty():
			case last >= 0 && kept[last].End == cells.Start && kept[last].Value.equal(g):
				kept[last].End = cells.End
			default:
				kept = append(kept, *cells)
			}
		}
		f.s.buffers[id] = kept
	}
}

func (f *Forgetter) demandFor(of *machine.Copy, g *segment) demand {
	f.regions = f.regions[:0]
	for _, region := range f.graph.Regions(int(of.ID)) {
		if region.Start < g.End && g.Start < region.End {
			f.regions = append(f.regions, region.ID)
		}
	}
	meets := func(set future.Set) bool {
		for _, id := range f.regions {
			if set.Has(id) {
				return true
			}
		}
		return false
	}
	d := demand{read: meets(f.graph.Finisher.Reads)}
	for i := range f.prospects {
		p := &f.prospects[i]
		if reads, writes := meets(p.footprint.Reads), meets(p.footprint.Writes); reads || writes {
			d.add(&g.Value, p.known, reads, writes, meets(p.footprint.Asynchronous))
			if p.footprint.Uses&future.InvariantRead != 0 && meets(p.footprint.Invariant) {
				d.add(&g.Value, p.origin, true, false, false)
			}
		}
	}
	span := machine.Span{Copy: of, Start: g.Start, Len: g.End - g.Start}
	for _, i := range f.flying {
		x := &f.s.transfers[i]
		reads, writes := x.phase == ReadSource && span.Overlaps(x.op().Read), x.phase <= WriteDestination && span.Overlaps(x.op().Write)
		if reads || writes {
			d.add(&g.Value, x.view, reads, writes, x.op().Asynchronous)
		}
	}
	return d
}
