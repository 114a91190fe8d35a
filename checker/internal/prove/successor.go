package prove

import (
	"sync"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

// successor is a local state on its way through an operation. Running the spec's code is most of a pass's work, and
// nothing needs the outcome until the thread's next event, so other cores may do it.
type successor struct {
	local
	result protocol.Result
	// whole is as machine.Thread.Whole says of the operation that it is on its way through.
	whole bool
	// If there are any variables, it has yet to take their values from a state that was shelved.
	variables machine.Variables
	shelved   machine.Thread
	foresight *foresight
	// op is set once the state has moved on, unless the successor before it has the same state.
	op machine.Op
}

func advance(successors []successor) {
	for i := range successors {
		s := &successors[i]
		if s.variables != (machine.Variables{}) {
			s.state = s.state.With(s.variables, s.shelved)
		}
		if s.whole {
			s.state = s.state.NextOfWhole(s.result)
		} else {
			s.state = s.state.Next(s.result)
		}
		if i == 0 || s.state != successors[i-1].state {
			if s.state.LoadOp(&s.op); s.foresight != nil {
				s.foresight.explore(s.state, &s.op)
			}
		}
	}
}

// batch is the successors of several threads. Whoever comes to it first advances them.
type batch struct {
	once    sync.Once
	threads [][]successor
	size    int
}

// fullBatch is enough successors to be worth a goroutine.
const fullBatch = 48

func (b *batch) finish() {
	b.once.Do(func() {
		for _, successors := range b.threads {
			advance(successors)
		}
	})
}

// moveOn has the thread's successors advanced by the time that it calls settle.
func (p *pass) moveOn(t *threadClaims) {
	if !p.parallel || len(t.locals) == 0 {
		advance(t.locals)
		return
	}
	if p.filling == nil {
		p.filling = &batch{}
	}
	b := p.filling
	t.batch, b.threads = b, append(b.threads, t.locals)
	if b.size += len(t.locals); b.size >= fullBatch {
		p.filling = nil
		go b.finish()
	}
}

func (p *pass) settle(t *threadClaims) {
	if t.batch == nil {
		return
	}
	if t.batch == p.filling {
		p.filling = nil
	}
	t.batch.finish()
	t.batch = nil
}
