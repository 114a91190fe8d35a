package tune

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
)

// lesserCalls has the NVSHMEM functions that only synchronize, and what each may be weakened to.
var lesserCalls = map[string]struct {
	function string
	class    class
}{
	"nvshmem_fence":              {"", transferFence},
	"nvshmem_quiet":              {"nvshmem_fence", completion},
	"nvshmem_sync_all":           {"", barrier},
	"nvshmemx_sync_all_warp":     {"", barrier},
	"nvshmemx_sync_all_block":    {"", barrier},
	"nvshmem_barrier_all":        {"nvshmem_sync_all", barrier},
	"nvshmemx_barrier_all_warp":  {"nvshmemx_sync_all_warp", barrier},
	"nvshmemx_barrier_all_block": {"nvshmemx_sync_all_block", barrier},
}

// synchronizerClass returns the class of a step that does nothing but synchronize, and that the user wrote.
func synchronizerClass(step *ptxedit.Step) (class, bool) {
	if lesser, known := lesserCalls[step.Callee]; known {
		return lesser.class, true
	}
	// Triton's compiler adds barriers and fences of its own.
	if lines := step.Lines(); len(lines) == 0 || lines[0].Language == ptxedit.Triton && !asksInTriton.MatchString(lines[0].Text()) {
		return 0, false
	}
	switch step.Opcode {
	case "bar", "barrier":
		return barrier, !step.Has("red", "cluster")
	case "cp":
		return copyWait, step.Has("wait_group", "wait_all")
	case "fence", "membar":
		if step.Has("mbarrier_init") {
			return initFence, true
		}
		if step.Has("proxy") {
			return proxyFence, step.Has("async") // the other proxies are not modelled, so nothing would miss their fences
		}
		return memoryFence, true
	}
	return 0, false
}

var (
	asksInTriton = regexp.MustCompile(`debug_barrier|inline_asm`)
	intrinsic    = regexp.MustCompile(`\b(__sync(threads|warp)|__threadfence\w*|tl\.debug_barrier)\b`)
)

func synchronizerKind(step *ptxedit.Step) string {
	if _, ok := synchronizerClass(step); !ok {
		return ""
	}
	return cmp.Or(step.Callee, step.Name())
}

// removals returns the ways to drop or weaken the synchronization that has been reached in some source files.
func (r reach) removals(editable []*file) (slots []slot) {
	weakenings := map[*ptxedit.Step]slot{}
	atomics := r.sites(formKind)
	for _, s := range atomics {
		weakenings[s.steps[0]] = r.turn(s, weaker)
	}
	for _, s := range r.sites(synchronizerKind) {
		if edits := r.removal(s); edits != nil {
			slots = append(slots, append(edits, weakenings[s.steps[0]]...))
		}
	}
	for _, s := range atomics {
		if s.steps[0].Opcode != "fence" && s.steps[0].Opcode != "membar" {
			slots = append(slots, weakenings[s.steps[0]])
		}
	}
	return slices.DeleteFunc(slots, func(s slot) bool { return len(s) == 0 || !slices.Contains(editable, s[0].file) })
}

// removal returns the edits that drop a site or make it a lesser call, if it has been put to the test.
func (r reach) removal(s *site) slot {
	first := s.steps[0]
	class, _ := synchronizerClass(first)
	tested := func(u use) bool {
		cost, removable := costOf(u.kind.Row())
		return cost == class && (removable || class == barrier) && !u.moot
	}
	if !slices.ContainsFunc(s.uses, tested) {
		return nil
	}
	name := first.Name() + s.inCall()
	if first.Callee != "" {
		name = first.Callee + "()"
	}
	if written := s.written(intrinsic); written != "" && strings.Contains(written, "fence") == (class == memoryFence) && first.Callee == "" {
		name = s.naming(written)
	}
	edits := slot{r.rewrite(s, class, 0, "remove "+name, func(step *ptxedit.Step) (string, bool) { return "", synchronizerKind(step) == s.kind })}
	edits[0].removes = true
	if lesser := lesserCalls[first.Callee].function; lesser != "" {
		edits = append(edits, r.rewrite(s, class, 0, "weaken "+name+" to "+lesser+"()", func(step *ptxedit.Step) (string, bool) {
			return callInstead(step, lesser), step.Callee == first.Callee
		}))
	}
	return edits
}
