package model

import (
	"encoding/binary"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

// Decoder turns keys back into states. It is the mirror of Encoder, and not safe for concurrent use.
type Decoder struct {
	// Labels is what the Encoder wrote beside the key. Without them, names and step numbers mean nothing.
	Labels []int64

	s     *State
	key   []byte
	at    int
	views []placedView
	// nextView indexes the first of views that has not been used, and slot counts the positions so far.
	nextView, slot int
}

// Decode overwrites s, which must be a state of the same program, with the state of a key.
func (d *Decoder) Decode(key []byte, s *State) {
	d.s, d.key, d.at, d.views, d.nextView, d.slot = s, key, 0, d.views[:0], 0, 0
	s.reset()
	s.clock = d.label()
	s.events = resize(s.events, d.number())
	d.readViews()
	d.hostThreads()
	d.kernels()
	d.transfers()
	d.cells()
	d.buffers()
	d.shared()
	d.hopper()
}

func (s *State) reset() {
	s.counters, s.directory = counters{finisher: none}, directory{}
	s.threads, s.transfers, s.kernels, s.blocks = s.threads[:0], s.transfers[:0], s.kernels[:0], s.blocks[:0]
	s.streams, s.meetings, s.history = s.streams[:0], s.meetings[:0], s.history[:0]
	s.cells, s.buffers, s.loaded = s.cells[:0], s.buffers[:0], s.loaded[:0]
	s.hopper.reset()
	clear(s.ranks)
}

func (d *Decoder) number() int {
	if b := d.key[d.at]; b < 0x80 {
		d.at++
		return int(b)
	}
	n, size := binary.Uvarint(d.key[d.at:])
	d.at += size
	return int(n)
}

func (d *Decoder) index() int32 { return int32(d.number() - 1) }

func (d *Decoder) event() event { return event(d.index()) }

func (d *Decoder) value() int64 {
	n := uint64(d.number())
	return int64(n>>1) ^ -int64(n&1)
}

func (d *Decoder) wideLabel() int64 {
	if len(d.Labels) == 0 {
		return 0
	}
	label := d.Labels[0]
	d.Labels = d.Labels[1:]
	return label
}

func (d *Decoder) label() int32 { return int32(d.wideLabel()) }

func (d *Decoder) name(kind AgentKind, pe int32, device bool) Agent {
	return Agent{kind, device, pe, Host(d.wideLabel()), d.label(), d.label(), d.label(), d.label()}
}

func (d *Decoder) readViews() {
	width := (len(d.s.events) + 7) / 8
	if width == 0 {
		return
	}
	for slot, header := -1, d.number(); header != 0; header = d.number() {
		slot += header >> (planes - 1)
		var bytes [planes][]byte
		for plane := range bytes {
			if plane == 0 || header>>(plane-1)&1 != 0 {
				bytes[plane] = d.key[d.at : d.at+width]
				d.at += width
			}
		}
		var v view
		for word := 0; 8*word < width; word++ {
			v = v.plusWord(int32(word), factsOf(&bytes, word))
		}
		d.views = append(d.views, placedView{slot, v})
	}
}

func factsOf(bytes *[planes][]byte, word int) facts {
	return facts{wordOf(bytes[0], word), wordOf(bytes[1], word), wordOf(bytes[2], word), wordOf(bytes[3], word)}
}

func wordOf(plane []byte, word int) (bits uint64) {
	for i := min(len(plane), 8*word+8) - 1; i >= 8*word; i-- {
		bits = bits<<8 | uint64(plane[i])
	}
	return bits
}

// view fills in a view that is empty so far.
func (d *Decoder) view(v *view) {
	if d.nextView < len(d.views) && d.views[d.nextView].slot == d.slot {
		*v = d.views[d.nextView].view
		d.nextView++
	}
	d.slot++
}

func (d *Decoder) location() location {
	n := d.number()
	l := location{pe: int32(n>>2) - 1, device: n&1 != 0, home: d.index()}
	if n&2 != 0 {
		l.cluster = d.index() + 1
	}
	return l
}

func (d *Decoder) scopedViews(offers []scopedView) []scopedView {
	for range d.number() {
		o := scopedView{scope: protocol.Scope(d.number())}
		if o.scope != protocol.Sys {
			o.domain = d.location()
		}
		d.view(&o.view)
		offers = append(offers, o)
	}
	return offers
}

func (d *Decoder) cells() {
	s := d.s
	for id, header := -1, d.number(); header != 0; header = d.number() {
		id += header >> 1
		at := s.program.CellByID(int32(id))
		if c := s.cell(at); header&1 == 0 {
			c.writes[0].value, c.filled = d.value(), at.Copy.Garbage()
		} else {
			d.sequence(c, at)
		}
	}
	for id := range d.label() {
		c := s.cell(s.program.CellByID(id))
		for i := range c.writes {
			c.writes[i].step = d.label()
		}
	}
}

func (d *Decoder) sequence(c *cell, at *machine.Cell) {
	s := d.s
	header := d.number()
	c.writes, c.filled = resize(c.writes, header>>1), header&1 != 0
	for i := range c.writes {
		w := &c.writes[i]
		*w = write{value: d.value(), event: d.event(), by: transferAccessor}
		kind := d.number()
		w.signal, w.chained = kind>>signalBit&1 != 0, kind>>chainedBit&1 != 0
		if kind>>locatedBit&1 != 0 {
			w.by = accessor{d.location(), protocol.Scope(kind >> scopeShift), kind>>plainBit&1 != 0}
			s.noteStore(w.event, w.by.pe, at.Copy.PE)
		}
		if d.view(&w.carried.wide); kind>>narrowCarryBit&1 != 0 {
			w.carried.narrow = d.scopedViews(nil)
		}
		c.had |= w.kinds()
		s.flagWrites = s.flagWrites.with(w.event)
	}
	for range d.number() {
		n := d.number()
		c.releases = append(c.releases, release{thread: int32(n >> 2), scope: protocol.Scope(n & 3)})
		d.view(&c.releases[len(c.releases)-1].view)
	}
}

func (d *Decoder) buffers() {
	s := d.s
	for id, skip := -1, d.number(); skip != 0; skip = d.number() {
		id += skip
		of := s.program.CopyByID(int32(id))
		s.makeRoomFor(of)
		segments := resize(s.buffers[id], d.number())
		var at int64
		for i := range segments {
			start := at + int64(d.number())
			at = start + int64(d.number())
			segments[i] = segment{Start: start, End: at}
			g := &segments[i].Value
			n := d.number()
			g.fed = n&8 != 0
			if g.storer, g.generic, g.consumed, g.written = int32(n>>4)+otherNode, n&4 != 0, n&2 != 0, n&1 != 0; g.written {
				g.value = d.value()
			}
			if g.write = d.event(); g.storer != none {
				s.noteStore(g.write, g.storer, of.PE)
			}
			d.view(&g.reads)
			if d.view(&g.sendings); s.program.HasShared {
				s.noteGeneric(g.genericAccesses(), of)
			}
		}
		s.buffers[id] = segments
	}
}

func (d *Decoder) shared() {
	s := d.s
	s.fenceFloors = d.scopedViews(s.fenceFloors[:0])
	if s.program.Protocol.Object == nil {
		return
	}
	d.view(&s.observed)
	for i := range d.number() {
		h := HistoryEvent{Call: s.program.CallByID(d.index()), Operation: i, Thread: none}
		if h.Call.Begin {
			h.Thread = d.index()
		} else {
			h.Operation = d.number()
		}
		s.history = append(s.history, h)
	}
}
