package tune

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// additions returns the edits to compiled kernels that might fix a case, at the lines that it has reached.
func (r reach) additions() (slots []slot) {
	used := featuresOf(r.reached)
	// Lanes of one cohort meet without an operation, so it takes the code to tell.
	used.warps = slices.ContainsFunc(r.modules, func(m *ptxedit.Module) bool { return slices.ContainsFunc(m.Steps, meetsLanes) })
	transfers := r.reached.has(func(u use) bool { return u.device && isTransfer(u.kind) })
	for _, place := range ptxedit.Places(r.modules, func(line ptxedit.Line) bool { return r.usesOf(line) != nil }) {
		g := compiledGap{place, r.fileOf(place.Source), r.usesOf(place.Lines...)}
		slots = slices.Concat(slots, g.waits(used), g.fences(used, transfers), g.barriers(used))
	}
	slots = append(slots, r.restrengthen(stronger)...)
	for _, s := range r.sites(repairable) {
		slots = append(slots, r.repair(s))
	}
	return slices.DeleteFunc(slots, func(s slot) bool { return len(s) == 0 })
}

func meetsLanes(step *ptxedit.Step) bool {
	return slices.Contains([]string{"shfl", "vote", "match", "redux", "elect"}, step.Opcode) || step.Has("warp")
}

// A phrase is some PTX, and what CUDA and Triton call it. Where a language has no name for it, it takes inline assembly.
type phrase struct{ ptx, cuda, triton string }

func (p phrase) in(language ptxedit.Language) string {
	switch {
	case language == ptxedit.Triton && p.triton != "":
		return p.triton
	case language == ptxedit.Triton:
		return fmt.Sprintf(`tl.inline_asm_elementwise(%q, "=r", [], tl.int32, False, 1)`, p.ptx)
	case language == ptxedit.PTX && !strings.Contains(p.ptx, "call"):
		return strings.TrimSuffix(p.ptx, ";")
	case p.cuda != "":
		return p.cuda
	}
	return fmt.Sprintf(`asm volatile(%q ::: "memory")`, p.ptx)
}

// calling returns a call of a function that the PTX file may not declare.
func calling(function, operands string) string {
	return fmt.Sprintf("{ .extern .func %s(); call %s; }", function, operands)
}

func nvshmemCall(name string) phrase {
	return phrase{calling("nvshmem_"+name, "nvshmem_"+name), "nvshmem_" + name + "()", "nvshmem." + name + "()"}
}

type compiledGap struct {
	ptxedit.Place
	file *file
	uses []use
}

func (g compiledGap) insert(class class, weight int, p phrase) *edit {
	where, offset := "before this line", 2*g.Line().Number
	if g.After {
		where, offset = "after this line", offset+1
	}
	if g.After && g.Compound != "" {
		where = "after the " + g.Compound + " that ends at this line"
	}
	return &edit{
		file: g.file, offset: offset, description: "insert " + p.in(g.Language) + " " + where, class: class, weight: weight,
		surroundings: surroundings{loops: g.Loops, branches: g.Branches}, ptx: ptxedit.Insertion{Gap: g.Gap, PTX: p.ptx},
	}
}

func (g compiledGap) has(such func(use) bool) bool { return slices.ContainsFunc(g.uses, such) }

// assembly makes a slot of some PTX, the weakest first. As in a spec, it had best go beside an access or an arrival.
func (g compiledGap) assembly(class class, options ...string) (s slot) {
	aloof := 1
	if g.has(use.needsCopyOrdering) {
		aloof = 0
	}
	for i, ptx := range options {
		s = append(s, g.insert(class, 2*i+aloof, phrase{ptx: ptx}))
		s[i].slight = true
	}
	return s
}

func (g compiledGap) waits(used features) (slots []slot) {
	if used.bulkGroups {
		const commit, waitForReads, wait = "cp.async.bulk.commit_group;", "cp.async.bulk.wait_group.read 0;", "cp.async.bulk.wait_group 0;"
		slots = append(slots, g.assembly(copyWait, commit, waitForReads, wait, commit+" "+waitForReads, commit+" "+wait))
	}
	if used.asyncGroups {
		slots = append(slots, g.assembly(copyWait, "cp.async.commit_group;", "cp.async.wait_group 0;", "cp.async.wait_all;"))
	}
	return slots
}

func (g compiledGap) fences(used features, transfers bool) (slots []slot) {
	if transfers {
		slots = append(slots, slot{g.insert(transferFence, 0, nvshmemCall("fence"))}, slot{g.insert(completion, 0, nvshmemCall("quiet"))})
	}
	var fences slot
	orders := []protocol.Order{protocol.SC} // which is what __threadfence() is
	if g.Language != ptxedit.CUDA {
		orders = []protocol.Order{protocol.AcqRel, protocol.SC}
	}
	for _, s := range strengths(orders, scopesFor(g.uses)) {
		e := g.insert(memoryFence, s.weight(), phrase{ptx: "fence." + s.modifiers() + ";", cuda: threadfences[s.scope]})
		e.slight, fences = s.scope > scopeToHoldBack(g.uses), append(fences, e)
	}
	if slots = append(slots, fences); used.proxy {
		slots = append(slots, g.assembly(proxyFence, "fence.proxy.async.shared::cta;", "fence.proxy.async.global;", "fence.proxy.async;"))
	}
	if used.inits && g.has(func(u use) bool { return u.clustered }) {
		slots = append(slots, g.assembly(initFence, "fence.mbarrier_init.release.cluster;"))
	}
	return slots
}

var threadfences = map[protocol.Scope]string{
	protocol.Block: "__threadfence_block()", protocol.GPU: "__threadfence()", protocol.Sys: "__threadfence_system()",
}

// In isolation (see barriers.go), a block's barrier has a number of its own and counts the whole block. The lanes of a warp
// match a number of their own, and hang unless all that the warp has are there.
const (
	countThreads  = ".reg .b32 %tune<3>; mov.u32 %tune0, %ntid.x; mul.lo.u32 %tune0, %tune0, %ntid.y; mul.lo.u32 %tune0, %tune0, %ntid.z; "
	isolatedBlock = "{ " + countThreads + "bar.sync NUMBER, %tune0; }"
	isolatedWarp  = "{ " + countThreads + ".reg .pred %uneven; mad.lo.s32 %tune0, %warpid, -32, %tune0; min.u32 %tune0, %tune0, 32; " +
		"match.any.sync.b32 %tune1, 0x7e57000+NUMBER, -1; popc.b32 %tune2, %tune1; setp.ne.u32 %uneven, %tune2, %tune0; " +
		"$tune_stay: @%uneven bra $tune_stay; bar.warp.sync -1; }"
)

func (g compiledGap) barriers(used features) (slots []slot) {
	add := func(weight int, p phrase, isolated string) {
		e := g.insert(barrier, weight, p)
		if slots = append(slots, slot{e}); isolated != "" {
			e.isolatedPTX = func(number int) ptxedit.Edit {
				return ptxedit.Insertion{Gap: g.Gap, PTX: strings.ReplaceAll(isolated, "NUMBER", strconv.Itoa(number))}
			}
		}
	}
	if g.has(func(u use) bool { return u.crowded }) {
		add(ofBlock, phrase{"bar.sync 0;", "__syncthreads()", "tl.debug_barrier()"}, isolatedBlock)
		if used.warps && g.Language != ptxedit.Triton {
			add(ofWarp, phrase{ptx: "bar.warp.sync -1;", cuda: "__syncwarp()"}, isolatedWarp)
			if !g.has(func(u use) bool { return u.severalWarps }) {
				slots[1][0].description += " (the case's block is one warp, and a larger one may need the block's barrier)"
			}
		}
	}
	if g.has(func(u use) bool { return u.clustered }) {
		add(ofCluster+g.Branches, phrase{ptx: "barrier.cluster.arrive; barrier.cluster.wait;", cuda: "cooperative_groups::this_cluster().sync()"}, "")
	}
	return slots
}

// The kinds of step that repair knows.
const (
	groupWait      = "wait for groups"
	partialProxy   = "proxy fence of one space"
	relaxedArrival = "relaxed arrival at the cluster's barrier"
	readOnlyLoad   = "read-only load"
	replacedCall   = "call of "
)

// betterCalls has the NVSHMEM functions that may have been meant in place of others.
var betterCalls = map[string]struct {
	function string
	class    class
}{
	"nvshmem_sync_all":          {"nvshmem_barrier_all", completion},
	"nvshmemx_sync_all_warp":    {"nvshmemx_barrier_all_warp", completion},
	"nvshmemx_sync_all_block":   {"nvshmemx_barrier_all_block", completion},
	"nvshmem_fence":             {"nvshmem_quiet", transferFence},
	"nvshmem_uint64_wait_until": {"nvshmem_signal_wait_until", matchingWait},
	"nvshmem_signal_wait_until": {"nvshmem_uint64_wait_until", matchingWait},
}

func repairable(step *ptxedit.Step) string {
	switch {
	case step.Has("wait_group"):
		return groupWait + step.Name()
	case step.Opcode == "fence" && step.Has("async") && step.Name() != "fence.proxy.async":
		return partialProxy
	case step.Has("cluster") && step.Has("arrive") && step.Has("relaxed") && step.Opcode == "barrier":
		return relaxedArrival
	case step.Opcode == "ld" && step.Has("nc"):
		return readOnlyLoad
	case betterCalls[step.Callee].function != "":
		return replacedCall + step.Callee
	}
	return ""
}

// without spells a step's name less some modifiers.
func without(step *ptxedit.Step, modifiers ...string) string {
	kept := slices.DeleteFunc(slices.Clone(step.Modifiers), func(m string) bool { return slices.Contains(modifiers, m) })
	return strings.Join(append([]string{step.Opcode}, kept...), ".")
}

// inCall says which wrapper an instruction is in, if any.
func (s *site) inCall() string {
	switch first := s.steps[0]; {
	case first.Lines()[0] == s.Line:
		return ""
	case first.Via != "":
		return " in this call of " + first.Via + "()"
	}
	return " in the function that this line calls"
}

// callInstead returns a step that is a call, with another callee.
func callInstead(step *ptxedit.Step, function string) string {
	return calling(function, strings.Replace(step.Operands, step.Callee, function, 1))
}

// pendingOf returns the groups that a wait leaves pending.
func pendingOf(step *ptxedit.Step) int {
	pending, _ := strconv.ParseInt(strings.TrimSpace(step.Operands), 0, 32) // one that is an expression is taken for 0
	return int(pending)
}

// repair returns the edits that make a site's instructions wait for more, or order more.
func (r reach) repair(s *site) (edits slot) {
	first := s.steps[0]
	add := func(class class, description string, replace func(*ptxedit.Step) string) {
		edits = append(edits, r.rewrite(s, class, len(edits), description, func(step *ptxedit.Step) (string, bool) {
			return replace(step), repairable(step) == s.kind
		}))
	}
	change := func(class class, from, to string) {
		add(class, "change "+from+" to "+to+s.inCall(), func(*ptxedit.Step) string { return to + ";" })
	}
	switch s.kind {
	case partialProxy:
		change(scopeChange, first.Name(), "fence.proxy.async")
	case relaxedArrival:
		change(orderChange, first.Name(), without(first, "relaxed"))
	case readOnlyLoad:
		if slices.ContainsFunc(s.uses, func(u use) bool { return u.kind == ops.ReadOnly }) {
			add(orderChange, "use a plain load in place of ld.global.nc, which comes of __ldg() or of a const __restrict__ pointer",
				func(step *ptxedit.Step) string { return without(step, "nc") + " " + step.Operands + ";" })
		}
	case replacedCall + first.Callee:
		better := betterCalls[first.Callee]
		add(better.class, "call "+better.function+"() in place of "+first.Callee+"()", func(step *ptxedit.Step) string { return callInstead(step, better.function) })
	default:
		// A template's instances may differ in what they leave pending. One that leaves less stays as it is.
		most := 0
		for _, step := range s.steps {
			seen := func(u use) bool { return u.kind.Row().Act == ops.Drains && u.pending == int64(pendingOf(step)) }
			if step.Opcode == "wgmma" || slices.ContainsFunc(s.uses, seen) {
				most = max(most, pendingOf(step))
			}
		}
		for _, pending := range slices.Compact([]int{most, max(most-1, 0), 0}) {
			for _, name := range slices.Compact([]string{first.Name(), without(first, "read")}) {
				if pending < most || name != first.Name() {
					add(longerWait, fmt.Sprintf("change %s %d to %s %d%s", first.Name(), most, name, pending, s.inCall()), func(step *ptxedit.Step) string {
						return fmt.Sprintf("%s %d;", name, min(pendingOf(step), pending))
					})
				}
			}
		}
	}
	return edits
}
