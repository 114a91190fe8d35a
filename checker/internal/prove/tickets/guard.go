package tickets

import "cmp"

// fact says that an add has a position from one to another. The zero fact says nothing.
type fact struct {
	of       *draw
	from, to int32
}

func (f fact) exact() bool { return f.of != nil && f.from == f.to }

// excludes reports whether two facts cannot both hold: an add has one position, and no two adds cover the same.
func (f fact) excludes(other fact) bool {
	if f.of == other.of {
		return f.to < other.from || other.to < f.from
	}
	return f.of.epoch == other.of.epoch && max(f.to, other.to) < min(f.from+f.of.weight, other.from+other.of.weight)
}

func (f fact) compare(other fact) int {
	return cmp.Or(cmp.Compare(f.of.Time, other.of.Time), cmp.Compare(f.from, other.from))
}

// guard is facts about different adds, which all hold, and then zero facts. To leave one out is always sound.
type guard [3]fact

func (g *guard) facts() []fact {
	for i := range g {
		if g[i].of == nil {
			return g[:i]
		}
	}
	return g[:]
}

func (g *guard) excludes(other *guard) bool {
	for _, a := range g.facts() {
		for _, b := range other.facts() {
			if a.excludes(b) {
				return true
			}
		}
	}
	return false
}

// and returns as much as fits of two guards that do not exclude each other.
func (g guard) and(other *guard) guard {
	for _, f := range other.facts() {
		for i := range g {
			if g[i].of == nil {
				g[i] = f
			}
			if g[i].of == f.of {
				g[i].from, g[i].to = max(g[i].from, f.from), min(g[i].to, f.to)
				break
			}
		}
	}
	return g
}

// or returns what holds if either guard does.
func (g *guard) or(other *guard) (either guard) {
	kept := 0
	for _, a := range g.facts() {
		for _, b := range other.facts() {
			both := fact{a.of, min(a.from, b.from), max(a.to, b.to)}
			if a.of == b.of && both != (fact{a.of, a.of.lowest, a.of.highest}) {
				either[kept] = both
				kept++
			}
		}
	}
	return either
}

// question has exact facts for answers, of which just one holds in any execution. It asks which position an add has, or
// which add covers some positions, or is still open to both readings. The zero question has no answers.
type question struct {
	// where is the add, or nil.
	where *draw
	// The positions are those of epoch from one up to another, if there are any.
	epoch    *Epoch
	from, to int32
}

// questionOf returns the question that has an exact fact for an answer, and is open to every reading.
func questionOf(f fact) question { return question{f.of, f.of.epoch, f.from, f.from + f.of.weight} }

// narrowed returns the readings of the question that have one more answer too.
func (q question) narrowed(f fact) question {
	if q.where != f.of {
		q.where = nil
	}
	q.from, q.to = max(q.from, f.from), min(q.to, f.from+f.of.weight)
	if q.epoch != f.of.epoch || q.from >= q.to {
		q.epoch, q.from, q.to = nil, 0, 0
	}
	return q
}

// answerIn returns a guard's answer to the question, or the zero fact.
func (q question) answerIn(g *guard) fact {
	for _, f := range g.facts() {
		if f.exact() && q.narrowed(f) != (question{}) {
			return f
		}
	}
	return fact{}
}

// isSettledBy reports whether so many different answers are all that one of its readings has.
func (q question) isSettledBy(answers int) bool {
	return q.where != nil && answers == int(q.where.highest-q.where.lowest)+1 || q.epoch != nil && answers == q.epoch.holdersOf(q.from)
}

// answersTo finds a question that each of count guards answers, and that fits. It returns the answers, or nil.
func answersTo(count int, guardAt func(int) *guard, fits func([]fact) bool) (question, []fact) {
	for _, seed := range guardAt(0).facts() {
		if !seed.exact() {
			continue
		}
		q, answers := questionOf(seed), make([]fact, 0, count)
		for i := range count {
			answer := q.answerIn(guardAt(i))
			if answer.of == nil {
				break
			}
			q, answers = q.narrowed(answer), append(answers, answer)
		}
		if len(answers) == count && fits(answers) {
			return q, answers
		}
	}
	return question{}, nil
}
