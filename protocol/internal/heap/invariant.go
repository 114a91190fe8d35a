package heap

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// The engines know X5 only for buffers. A read of flags through the non-coherent cache is made as a plain read, which finds
// the writes that it is not ordered with. That is all of X5 if the stream orders every write with the whole kernel, as when one
// kernel counts and the next reads the counts. So the layout learns who writes such a region, and otherwise the read is refused.

// author is the kernel of a thread.
type author struct {
	stream, function int64
	// inOrder is false on the host, for a kernel that starts early, and for a write to another rank or by a transfer.
	inOrder bool
}

const (
	invariantRevision = "invariant %d"
	authorRevision    = "author %d %d %d %t"
)

// translatorOf returns the translator for the threads of a launch.
func (t *Translator) translatorOf(kind ops.Kind, launch *protocol.Launch) *Translator {
	var by author
	if kind == ops.Launch && !launch.Early {
		by = author{launch.Stream, launch.Body.Function(), true}
	}
	stored, _ := t.Layout.translators.LoadOrStore(translatorKey{t.root(), by}, &Translator{t.Layout, t.Adapt, t.root(), by})
	translator, _ := stored.(*Translator)
	return translator
}

type translatorKey struct {
	root *Translator
	author
}

func (t *Translator) root() *Translator {
	if t.ofMain != nil {
		return t.ofMain
	}
	return t
}

// noteAuthor is given each operation as the engines see it.
func (t *Translator) noteAuthor(op *protocol.Op) *protocol.Failure {
	row, l := op.Kind.Row(), t.Layout
	if !l.rehearsing && !l.hasInvariants || !row.Writes && row.Modify == ops.Keep && row.Via != ops.Posted && !row.Reduces {
		return nil
	}
	l.lock()
	defer l.unlock()
	for _, ref := range [...]*protocol.Ref{&op.Target, &op.Signal} {
		if ref.Array == nil || !ref.Array.Flags || l.owners[ref.Array] == nil {
			continue
		}
		r, by := l.owners[ref.Array], t.author
		if row.Via != ops.Direct || row.Multicast || row.Reduces || ref.Peer.Set {
			by = author{}
		}
		switch {
		case r.authors[by]:
		case l.rehearsing:
			r.authors[by] = true
		case r.invariant:
			return Revision(authorRevision, r.index, by.stream, by.function, by.inOrder)
		}
	}
	return nil
}

// checkInvariant is called once a thread has read flags through the non-coherent cache.
func (t *translation) checkInvariant(r *laidOut) {
	if t.rehearsing {
		r.invariant, t.hasInvariants = true, true
		return
	}
	if !r.invariant {
		t.Stop(Revision(invariantRevision, r.index))
	}
	for writer := range r.authors {
		if !writer.inOrder || !t.author.inOrder || writer.stream != t.author.stream || writer.function == t.author.function {
			t.Fail(protocol.Unknown, "%s has flags that are read through the non-coherent cache (ld.global.nc), which is modelled only if "+
				"other kernels of the same stream make all the writes to its flags (X5)", r.Name)
		}
	}
}
