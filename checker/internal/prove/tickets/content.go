package tickets

import (
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

// values are those of a range of cells, as runs of equal ones. They are never changed once they are shared.
type values []run

// run has the offset after its last cell.
type run struct{ end, value int64 }

func (v values) length() int64 {
	if len(v) == 0 {
		return 0
	}
	return v[len(v)-1].end
}

func (v values) with(length, value int64) values {
	if last := len(v) - 1; last >= 0 && v[last].value == value {
		v[last].end += length
		return v
	}
	return append(v, run{v.length() + length, value})
}

// withPart appends the values of other at some offsets.
func (v values) withPart(other values, from, to int64) values {
	for i := sort.Search(len(other), func(i int) bool { return other[i].end > from }); from < to; i++ {
		end := min(to, other[i].end)
		v, from = v.with(end-from, other[i].value), end
	}
	return v
}

func (v values) part(from, to int64) values {
	if from == 0 && to == v.length() {
		return v
	}
	return values(nil).withPart(v, from, to)
}

func (v values) hasOpaque() bool {
	return slices.ContainsFunc(v, func(r run) bool { return r.value == protocol.Opaque })
}

func valuesOf(data machine.Data) (v values) {
	for _, r := range data {
		if r.Length > 0 {
			v = v.with(r.Length, r.Value)
		}
	}
	return v
}

func (v values) data() machine.Data {
	data, start := make(machine.Data, len(v)), int64(0)
	for i, r := range v {
		data[i], start = machine.Run{Length: r.end - start, Value: r.value}, r.end
	}
	return data
}

// option is what some cells may hold, with a guard that then holds.
type option struct {
	guard
	values values
}

// content is all that some cells may hold.
type content struct {
	options []option
	// varied is false if it is just what the run had. garbage says that the cells may not have been written (S1).
	varied, garbage bool
	// If every option answers one question, they are in the order of their answers.
	question question
	answers  []fact
}

// newContent takes over a list of options, which is not empty.
func newContent(options []option, varied bool) *content {
	if !slices.ContainsFunc(options, func(o option) bool { return !slices.Equal(o.values, options[0].values) }) {
		return &content{options: []option{{values: options[0].values}}, varied: varied}
	}
	c := &content{options: options, varied: true}
	c.question, c.answers = answersTo(len(options), func(i int) *guard { return &options[i].guard }, func([]fact) bool { return true })
	if !slices.IsSortedFunc(c.answers, fact.compare) {
		sort.Stable(byAnswer{c})
	}
	return c
}

type byAnswer struct{ *content }

func (c byAnswer) Len() int           { return len(c.options) }
func (c byAnswer) Less(i, j int) bool { return c.answers[i].compare(c.answers[j]) < 0 }

func (c byAnswer) Swap(i, j int) {
	c.options[i], c.options[j], c.answers[i], c.answers[j] = c.options[j], c.options[i], c.answers[j], c.answers[i]
}

// under returns a stretch of the options, outside which the guard excludes them all.
func (c *content) under(g *guard) []option {
	answer := c.question.answerIn(g)
	if answer.of == nil {
		return c.options
	}
	first, _ := slices.BinarySearchFunc(c.answers, answer, fact.compare)
	end := first
	for end < len(c.answers) && c.answers[end] == answer {
		end++
	}
	return c.options[first:end]
}

// piece is the cells of a content from one offset up to another. With no content they are opaque.
type piece struct {
	*content
	from, to int64
}

// use is one way in which an event may go: a variant, its operation, and the values that it moves.
type use struct {
	variant
	op     *machine.Op
	values values
	// pieces is what it has read, until those have been expanded.
	pieces []piece
}

// fewOptions is how many options are always worth trying against a guard.
const fewOptions = 8

// expand replaces each use by one for each combination of the values of its pieces. If those would be too many, a piece
// that has several is opaque.
func (r *replay) expand(uses []use) []use {
	lossy, count := false, len(uses)
	var previous question
	for _, p := range uses[0].pieces {
		if p.content != nil && (p.question != previous || p.answers == nil) && !lossy {
			count, previous = count*len(p.narrowedBy(&uses[0].guard)), p.question
			lossy = count > mostVariants
		}
	}
	expanded := make([]use, 0, len(uses))
	for _, u := range uses {
		u.values = nil
		expanded = r.choose(expanded, u, lossy)
	}
	if len(expanded) == 0 { // no execution gets here, since a check fails first, or a survey has left its values out
		uses[0].pieces, uses[0].values = nil, values{{sizeOf(uses[0].pieces), protocol.Opaque}}
		return uses[:1]
	}
	return expanded
}

func sizeOf(pieces []piece) (cells int64) {
	for _, p := range pieces {
		cells += p.to - p.from
	}
	return cells
}

// narrowedBy is under, but where the options are few it leaves out all that the guard excludes.
func (c *content) narrowedBy(g *guard) []option {
	options := c.under(g)
	excluded := func(o option) bool { return g.excludes(&o.guard) }
	if len(options) > fewOptions || !slices.ContainsFunc(options, excluded) {
		return options
	}
	return slices.DeleteFunc(slices.Clone(options), excluded)
}

func (r *replay) choose(expanded []use, u use, lossy bool) []use {
	for len(u.pieces) > 0 {
		p := u.pieces[0]
		u.pieces = u.pieces[1:]
		var options []option
		if p.content != nil {
			options = p.narrowedBy(&u.guard)
		}
		switch {
		case p.content == nil || lossy && len(options) > 1:
			u.values = u.values.with(p.to-p.from, protocol.Opaque)
		case len(options) == 1:
			u.guard, u.values = u.and(&options[0].guard), u.values.withPart(options[0].values, p.from, p.to)
		default:
			for i := 0; i < len(options) && r.spend(u.state, 1+len(u.values)/16) && r.fits(u.state, len(expanded)); i++ {
				if chosen := u; !u.excludes(&options[i].guard) {
					chosen.guard, chosen.values = u.and(&options[i].guard), slices.Clone(u.values).withPart(options[i].values, p.from, p.to)
					expanded = r.choose(expanded, chosen, lossy)
				}
			}
			return expanded
		}
	}
	return append(expanded, u)
}
