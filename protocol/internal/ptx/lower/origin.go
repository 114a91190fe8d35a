package lower

import "slices"

// A lap may choose what it hands on by what it was handed, as NCCL's waits do with an abort flag that they remember. If the laps
// that are left out can give that state a value from just one *origin*, one lap does what many do. With two it may go to and fro,
// and show their number.

// Origins lists those of an instruction. At a branch they are those of the arms that Onward passes over.
func (l *Loop) Origins(at int32, onward bool) []Operand {
	if onward {
		return l.onward[at].origins
	}
	return l.origins[at]
}

func (l *Loop) findOrigins() {
	carried := l.carriedData()
	chosen := l.chosenBy(l.spread(l.setOf(carried...), carriesValue))
	state := l.setOf(slices.DeleteFunc(slices.Clone(carried), func(r Register) bool { return !chosen.has(r) })...)
	for _, r := range state.list() { // its first value may decide whether a watcher is heeded
		if l.events && !slices.Contains(l.Inputs, r) {
			l.Inputs = append(l.Inputs, r)
		}
	}
	written := l.setOf()
	for _, in := range l.instructions {
		for r := range in.writes {
			written.add(r)
		}
	}
	for before := 0; l.events && before != len(state.list()); {
		before, l.origins = len(state.list()), map[int32][]Operand{}
		for at, in := range l.instructions {
			switch {
			case !in.writesAny(state):
			case in.makesPredicate():
				l.origins[at] = []Operand{constant(0), constant(1)}
			case !in.Pure():
				l.origins[at] = []Operand{{Kind: Undefined, Index: at}}
			default:
				for i, source := range in.Sources {
					switch {
					case in.Kind == Select && i == 2:
					case source.Kind == InRegister && written.has(source.Index):
						state.add(source.Index)
					default:
						l.origins[at] = append(l.origins[at], source)
					}
				}
			}
		}
	}
	for branch, next := range l.onward {
		for at := range l.instructions {
			if l.origins[at] != nil && at != next.to && at != l.Head && l.leadsTo(branch, at, next.to) {
				next.origins = append(next.origins, l.origins[at]...)
			}
		}
		l.onward[branch] = next
	}
}

// chosenBy returns the registers that depend on some values through a comparison, a guard or a branch within the loop.
func (l *Loop) chosenBy(values registerSet) registerSet {
	chosen := l.setOf()
	for before := -1; before != len(chosen.list()); {
		before = len(chosen.list())
		for at, in := range l.instructions {
			if !slices.ContainsFunc(slices.Collect(in.reads), func(r Register) bool { return chosen.has(r) || values.has(r) && !carriesValue(in, r) }) {
				continue
			}
			written := slices.Collect(in.writes)
			if in.Kind == Branch && l.Contains(in.Target) && l.Contains(at+1) {
				_, taken := l.walk(in.Target, in.Join)
				_, skipped := l.walk(at+1, in.Join)
				written = append(taken, skipped...)
			}
			for _, r := range written {
				chosen.add(r)
			}
		}
	}
	return chosen
}
