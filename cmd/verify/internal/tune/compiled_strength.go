package tune

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
	"github.com/fencepost/fencepost/protocol"
)

// This file moves the orders and the scopes of a compiled kernel's atomics and fences.

var (
	ptxOrders = []string{protocol.Relaxed: "relaxed", protocol.Acquire: "acquire", protocol.Release: "release", protocol.AcqRel: "acq_rel", protocol.SC: "sc"}
	ptxScopes = []string{protocol.Sys: "sys", protocol.GPU: "gpu", protocol.Cluster: "cluster", protocol.Block: "cta"}
	cudaScope = []string{protocol.Sys: "system", protocol.GPU: "device", protocol.Cluster: "cluster", protocol.Block: "block"}
)

func (s strength) modifiers() string { return ptxOrders[s.order] + "." + ptxScopes[s.scope] }

// An atomicForm is a kind of instruction that has a strength.
type atomicForm struct {
	// name is how its spelling begins.
	name   string
	orders []protocol.Order
	// unsaid is its strength where it names none.
	unsaid strength
}

// formOf returns a step's form, if it has one. A volatile access has none, and atomicAdd() and the like have only one order,
// since CUDA orders those with fences.
func formOf(step *ptxedit.Step) (form atomicForm, ok bool) {
	relaxed, ordered := strength{protocol.Relaxed, protocol.GPU}, step.Has(ptxOrders...)
	switch name := step.Opcode; {
	case name == "membar" && !step.Has("proxy"):
		return atomicForm{name, []protocol.Order{protocol.SC}, strength{protocol.SC, protocol.GPU}}, true
	case name == "fence" && !step.Has("proxy", "mbarrier_init"):
		return atomicForm{name, []protocol.Order{protocol.AcqRel, protocol.SC}, strength{order: protocol.AcqRel}}, !step.Has("acquire", "release")
	case name == "ld":
		return atomicForm{name, loadOrders, relaxed}, ordered
	case name == "st":
		return atomicForm{name, storeOrders, relaxed}, ordered
	case (name == "atom" || name == "red") && !ordered:
		return atomicForm{name, []protocol.Order{protocol.Relaxed}, relaxed}, true
	case name == "atom":
		return atomicForm{name, []protocol.Order{protocol.Relaxed, protocol.Acquire, protocol.Release, protocol.AcqRel}, relaxed}, true
	case name == "red":
		return atomicForm{name, storeOrders, relaxed}, true
	case name == "multimem" && step.Has("red"):
		return atomicForm{"multimem.red", storeOrders, strength{protocol.Relaxed, protocol.Sys}}, true
	case name == "mbarrier" && step.Has("arrive"):
		return atomicForm{"mbarrier.arrive", storeOrders, strength{protocol.Release, protocol.Block}}, true
	case name == "mbarrier" && step.Has("try_wait", "test_wait"):
		return atomicForm{"mbarrier." + step.Modifiers[0], loadOrders, strength{protocol.Acquire, protocol.Block}}, true
	}
	return form, false
}

func formKind(step *ptxedit.Step) string {
	if form, ok := formOf(step); ok {
		return fmt.Sprint(form.name, len(form.orders))
	}
	return ""
}

func (f atomicForm) strengthOf(step *ptxedit.Step) strength {
	s := f.unsaid
	for _, modifier := range step.Modifiers {
		if order := slices.Index(ptxOrders, modifier); order >= 0 {
			s.order = protocol.Order(order)
		}
		if scope := slices.Index(ptxScopes, modifier); scope >= 0 {
			s.scope = protocol.Scope(scope)
		}
	}
	return s
}

// reaches reports whether the source has a way to ask for a scope.
func (f atomicForm) reaches(scope protocol.Scope, language ptxedit.Language) bool {
	if strings.HasPrefix(f.name, "mbarrier") {
		return scope >= protocol.Cluster
	}
	return scope != protocol.Cluster || len(f.orders) > 1 && language != ptxedit.Triton
}

func (f atomicForm) respell(step *ptxedit.Step, s strength) string {
	if f.name == "membar" {
		return "fence." + s.modifiers() + ";"
	}
	return without(step, slices.Concat(ptxOrders, ptxScopes)...) + "." + s.modifiers() + " " + step.Operands + ";"
}

// restrengthen returns a slot for each atomic and fence that has been reached, with the edits that move its strength.
func (r reach) restrengthen(d direction) (slots []slot) {
	for _, s := range r.sites(formKind) {
		slots = append(slots, r.turn(s, d))
	}
	return slots
}

func (r reach) turn(s *site, d direction) (edits slot) {
	form, _ := formOf(s.steps[0])
	// The PTX may have a template's other instances, so what the line has been seen to do says which are in use.
	var inUse []strength
	for _, step := range s.steps {
		own := form.strengthOf(step)
		seen := func(u use) bool {
			return strength{u.order, u.scope} == own && u.ordered() && (d == stronger || !u.fixed)
		}
		if slices.ContainsFunc(s.uses, seen) && !slices.Contains(inUse, own) {
			inUse = append(inUse, own)
		}
	}
	for _, target := range strengths(form.orders, scopesFor(s.uses)) {
		if !form.reaches(target.scope, s.Language) || !d.moves(inUse, target) {
			continue
		}
		class := scopeChange
		if slices.ContainsFunc(inUse, func(from strength) bool { return from.order != target.order }) {
			class = orderChange
		}
		edits = append(edits, r.rewrite(s, class, target.weight(), s.tellTurn(form, inUse[0], target), func(step *ptxedit.Step) (string, bool) {
			return form.respell(step, target), formKind(step) == s.kind && d.moves([]strength{form.strengthOf(step)}, target)
		}))
	}
	return edits
}

var (
	tritonAtomic = regexp.MustCompile(`\btl\.atomic_\w+`)
	cudaAtomic   = regexp.MustCompile(`\batomic[A-Z][A-Za-z]*`)
)

// written returns what a pattern finds in the lines that a site comes from, the innermost first.
func (s *site) written(pattern *regexp.Regexp) string {
	for _, line := range s.steps[0].Lines() {
		if found := pattern.FindString(line.Text()); found != "" || line == s.Line {
			return found
		}
	}
	return ""
}

// naming refers to a call of a function that is on the site's line, or in a wrapper that the line calls.
func (s *site) naming(function string) string {
	if strings.Contains(s.Text(), function) {
		return function + "()"
	}
	return function + "()" + s.inCall()
}

// tellTurn describes a change of strength in the terms that the source seems to use.
func (s *site) tellTurn(form atomicForm, from, to strength) string {
	change := func(what string, order, scope func(strength) string) string {
		spell := func(s strength) string { return order(s) + " and " + scope(s) }
		if from.order == to.order {
			spell = scope
		} else if from.scope == to.scope {
			spell = order
		}
		return "change " + what + " from " + spell(from) + " to " + spell(to)
	}
	suffixes := map[protocol.Scope]string{protocol.Block: "_block", protocol.Sys: "_system"}
	switch triton, cuda := s.written(tritonAtomic), s.written(cudaAtomic); {
	case s.Language == ptxedit.Triton && triton != "":
		return change(s.naming(triton),
			func(s strength) string { return fmt.Sprintf("sem=%q", ptxOrders[s.order]) },
			func(s strength) string { return fmt.Sprintf("scope=%q", ptxScopes[s.scope]) })
	case s.Language == ptxedit.CUDA && form.name == "membar":
		return "use " + threadfences[to.scope] + " in place of " + s.naming(strings.TrimSuffix(threadfences[from.scope], "()"))
	case s.Language == ptxedit.CUDA && len(form.orders) == 1 && cuda != "":
		return "use " + cuda + suffixes[to.scope] + "() in place of " + s.naming(cuda+suffixes[from.scope])
	case s.Language == ptxedit.CUDA && s.steps[0].Stack[0].Library && !strings.Contains(form.name, "."):
		return change(map[string]string{"ld": "the load", "st": "the store", "atom": "the atomic", "red": "the atomic", "fence": "the fence"}[form.name],
			func(s strength) string {
				return "memory_order_" + strings.Replace(ptxOrders[s.order], "sc", "seq_cst", 1)
			},
			func(s strength) string { return "thread_scope_" + cudaScope[s.scope] })
	}
	return "change " + form.name + "." + from.modifiers() + " to " + form.name + "." + to.modifiers() + s.inCall()
}
