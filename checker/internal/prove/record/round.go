package record

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

// The threads take turns in rounds. Most of the work is running a thread's code from one operation to the next, which depends
// on nothing but that operation's result. So it is put off until the next round, in which any core may do it. The operations
// themselves are done by one goroutine, in an order that does not depend on the others.

// owed is the code that a thread has yet to run before its next operation.
type owed uint8

const (
	nothingOwed owed = iota
	owesStart
	owesNext
	owesNextOfWhole
)

// resume has a thread go on with a result, at its next turn.
func (r *recorder) resume(t *runner, how owed, result protocol.Result) {
	t.owed, t.result = how, result
	r.wake(t)
}

// standing is where a thread is when its turn comes.
type standing struct {
	state machine.Thread
	op    machine.Op
}

// catchUp runs the code that the thread owes. It changes nothing but the standing.
func (t *runner) catchUp(into *standing) {
	switch t.owed {
	case nothingOwed:
		into.state = t.state
	case owesStart:
		into.state = t.firstState()
	case owesNext:
		into.state = t.state.Next(t.result)
	case owesNextOfWhole:
		into.state = t.state.NextOfWhole(t.result)
	}
	into.state.LoadOp(&into.op)
}

const (
	// widestWindow bounds how many threads are caught up ahead of their turns, so that they stay in the caches.
	widestWindow = 1 << 11
	// A window is cut into about so many shares, unless it has fewer than leastShared threads.
	sharesOfWindow, leastShared = 64, 16
)

// window is the next threads of a round. Whoever first comes to a share of it catches those threads up.
type window struct {
	threads   []*runner
	standings []standing
	shareSize int
	shares    []share
	claimed   atomic.Int32
	helpers   sync.WaitGroup
}

type share struct {
	once sync.Once
	done atomic.Bool
}

func (w *window) open(threads []*runner, workers int) {
	w.threads, w.shareSize = threads, (len(threads)+sharesOfWindow-1)/sharesOfWindow
	if len(w.standings) < len(threads) {
		w.standings = make([]standing, min(2*len(threads), widestWindow))
	}
	if w.shares = w.shares[:0]; workers <= 1 || len(threads) < leastShared {
		return
	}
	w.shares = append(w.shares, make([]share, (len(threads)+w.shareSize-1)/w.shareSize)...)
	w.claimed.Store(0)
	for range min(workers-1, len(threads)/leastShared) {
		w.helpers.Go(func() {
			for w.takeShare() {
			}
		})
	}
}

// takeShare does the first share that nobody has claimed, and reports whether there was one.
func (w *window) takeShare() bool {
	number := int(w.claimed.Add(1)) - 1
	if number < len(w.shares) {
		w.finish(number)
	}
	return number < len(w.shares)
}

func (w *window) finish(number int) {
	w.shares[number].once.Do(func() {
		for i := number * w.shareSize; i < min((number+1)*w.shareSize, len(w.threads)); i++ {
			w.threads[i].catchUp(&w.standings[i])
		}
		w.shares[number].done.Store(true)
	})
}

// standing returns that of the thread at an index. Rather than wait for another core, it does later shares.
func (w *window) standing(i int) *standing {
	if len(w.shares) == 0 {
		w.threads[i].catchUp(&w.standings[0])
		return &w.standings[0]
	}
	if number := i / w.shareSize; i%w.shareSize == 0 {
		for !w.shares[number].done.Load() && w.takeShare() {
		}
		w.finish(number)
	}
	return &w.standings[i]
}

func (w *window) close() {
	w.claimed.Store(int32(len(w.shares)))
	w.helpers.Wait()
}

// takeTurns runs the threads in lockstep, and reports whether it went on until none could move.
func (r *recorder) takeTurns(ctx context.Context) bool {
	var round []*runner
	for len(r.ready) > 0 || r.release() {
		round, r.ready = r.ready, round[:0]
		for first := 0; first < len(round); first += widestWindow {
			if !r.giveTurns(ctx, round[first:min(first+widestWindow, len(round))]) {
				return false
			}
		}
	}
	return r.Refusal == nil
}

// giveTurns reports whether the run goes on after a turn of each thread.
func (r *recorder) giveTurns(ctx context.Context, threads []*runner) bool {
	r.window.open(threads, r.plan.Workers)
	defer r.window.close()
	for i, t := range threads {
		events := int64(r.Events.Last())
		if r.turns++; r.turns%64 == 0 {
			if r.Stopped = ctx.Err() != nil || r.spotsRace(); r.plan.Progress != nil {
				r.plan.Progress(events)
			}
		}
		if r.Stopped = r.Stopped || events > r.plan.MaxEvents; r.Stopped || r.Refusal != nil || r.over() {
			return false
		}
		at := r.window.standing(i)
		t.state, t.owed, t.result = at.state, nothingOwed, protocol.Result{}
		r.turn(t, &at.op)
	}
	return true
}
