package run

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the states of a cohort whose instruction makes several operations, as one with scattered addresses does.

// queue is the operations of one instruction. It lasts as long as its draft, so it is kept small.
type queue struct {
	who   *member
	key   reader
	count int
	// requests has them all, or else the first, from which the others differ only in their addresses and values.
	requests          []request
	addresses, values numbers
}

// numbers is a list, or if that is nil, numbers that rise from first by a fixed step.
type numbers struct {
	first, step int64
	list        []int64
}

func numbersFrom(requests []request, of func(*request) int64) numbers {
	n := numbers{first: of(&requests[0]), step: of(&requests[1]) - of(&requests[0])}
	for i := range requests {
		if of(&requests[i]) == n.at(i) {
			continue
		}
		n.list = make([]int64, len(requests))
		for j := range requests {
			n.list[j] = of(&requests[j])
		}
		break
	}
	return n
}

func (n *numbers) at(i int) int64 {
	if n.list != nil {
		return n.list[i]
	}
	return n.first + int64(i)*n.step
}

func newQueue(who *member, key reader, requests []request) *queue {
	q, first := &queue{who: who, key: key, count: len(requests)}, &requests[0]
	differs := func(r request) bool {
		return r.kind != first.kind || r.route != first.route || r.as != first.as || r.size != first.size || r.second != first.second || r.values != nil || r.whole != nil
	}
	if len(requests) == 1 || slices.ContainsFunc(requests, differs) {
		q.requests = slices.Clone(requests)
		return q
	}
	q.requests = []request{*first}
	q.addresses = numbersFrom(requests, func(r *request) int64 { return int64(r.address) })
	q.values = numbersFrom(requests, func(r *request) int64 { return r.value })
	return q
}

func (q *queue) at(i int) request {
	if len(q.requests) == q.count {
		return q.requests[i]
	}
	r := q.requests[0]
	r.address, r.value = uint64(q.addresses.at(i)), q.values.at(i)
	return r
}

func (m *machine) queueAt(key string, requests []request) *queue {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.queues[key] == nil {
		if m.queues == nil {
			m.queues = map[string]*queue{}
		}
		m.queues[key] = newQueue(m.member, reader(key), requests)
	}
	return m.queues[key]
}

// queued is a cohort on its way through a queue.
type queued struct {
	*queue
	done int
	// results is the number, in the draft's table, of the last result, after the number of those before it.
	results int64
}

// DirectKind implements heap.Direct.
func (q queued) DirectKind() (ops.Kind, bool) {
	r := q.at(q.done)
	return r.kind, r.route != toView
}

func (q queued) Op() protocol.Op {
	return q.who.operation(q.who.instructionAt(q.key), new(q.at(q.done)))
}

func (q queued) Stack() []protocol.Frame {
	return q.who.stackAt(q.who.origin(q.key, new(q.at(q.done))))
}

func (q queued) Next(result protocol.Result) protocol.State {
	table := &q.who.table
	if q.done < q.count-1 {
		if q.at(q.done).kind.Row().Result != ops.Nothing {
			q.results = table.Number(appendNumbers(appendNumbers(nil, q.results, result.Value, int64(len(result.Values))), result.Values...))
		}
		q.done++
		return q
	}
	requests, results := make([]request, q.count), make([]protocol.Result, q.count)
	for i := range requests {
		requests[i] = q.at(i)
	}
	results[q.done] = result
	for i := q.done - 1; i >= 0; i-- {
		if requests[i].kind.Row().Result == ops.Nothing {
			continue
		}
		code := reader(table.Bytes(q.results))
		q.results, results[i].Value = code.signed(), code.signed()
		results[i].Values = make([]int64, code.signed())
		for j := range results[i].Values {
			results[i].Values[j] = code.signed()
		}
	}
	return q.who.resume(q.key, requests, results)
}
