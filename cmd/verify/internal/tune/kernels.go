package tune

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the edits that only a kernel can take: those for the asynchronous proxy, copies, mbarriers, clusters and
// warps.

// features says what a case has been seen to use, and so which insertions could matter to it.
type features struct{ proxy, bulkGroups, asyncGroups, inits, warps bool }

func featuresOf(reached usage) features {
	uses := func(such func(*ops.Row) bool) bool {
		return reached.has(func(u use) bool { return such(u.kind.Row()) })
	}
	return features{
		proxy:       uses(func(r *ops.Row) bool { return r.Asynchronous }),
		bulkGroups:  uses(func(r *ops.Row) bool { return r.Act == ops.Issues && r.Groups == ops.BulkGroups }),
		asyncGroups: uses(func(r *ops.Row) bool { return r.Act == ops.Issues && r.Groups == ops.AsyncGroups }),
		inits:       uses(func(r *ops.Row) bool { return r.Act == ops.Initializes }),
		warps:       uses(func(r *ops.Row) bool { return r.Among == ops.Warp }),
	}
}

// needsCopyOrdering reports whether a use is of the kind that a proxy fence or a wait for copies is there for.
func (u use) needsCopyOrdering() bool {
	row := u.kind.Row()
	return row.Family == ops.Access || row.Family == ops.Copying || row.Act == ops.Arrives || row.Act == ops.Initializes
}

// kernelFillings returns a slot for each kind of a kernel's operation that could matter in the gap. bars holds the
// mbarriers that its function could wait on.
func (g gap) kernelFillings(used features, bars []string) (slots []slot) {
	if slices.ContainsFunc(g.uses, func(u use) bool { return !u.device }) {
		return nil
	}
	// A reader looks for these calls beside the accesses and arrivals that they are for, so other places come second.
	aloof := 1
	if slices.ContainsFunc(g.uses, use.needsCopyOrdering) {
		aloof = 0
	}
	// options makes a slot of some series of calls, the weakest first.
	options := func(class class, series ...[]string) {
		var s slot
		for i, operations := range series {
			s = append(s, g.insert(class, 2*i+aloof, operations...))
			s[i].slight = true
		}
		slots = append(slots, s)
	}
	clustered := slices.ContainsFunc(g.uses, func(u use) bool { return u.clustered })
	if used.proxy {
		options(proxyFence, []string{"proxy_fence(SHARED)"}, []string{"proxy_fence(GLOBAL)"}, []string{"proxy_fence()"})
	}
	if used.inits && clustered {
		options(initFence, []string{"mbarrier_init_fence()"})
	}
	if used.bulkGroups {
		const commit, waitForReads, wait = "bulk_commit()", "bulk_wait(read = True)", "bulk_wait()"
		options(copyWait, []string{commit}, []string{waitForReads}, []string{wait}, []string{commit, waitForReads}, []string{commit, wait})
	}
	if used.asyncGroups {
		const commit, wait = "async_commit()", "async_wait()"
		options(copyWait, []string{commit}, []string{wait}, []string{commit, wait})
	}
	if used.warps && slices.ContainsFunc(g.uses, func(u use) bool { return u.crowded }) {
		slots = append(slots, slot{g.insert(barrier, ofWarp, "warp_sync()")})
	}
	for _, bar := range bars {
		slots = append(slots, slot{g.insert(barrier, ofMbarrier, "mbarrier_wait("+bar+", 0)")})
	}
	// The cluster's barrier lets threads return instead of arriving, but is meant for a place that all of them reach.
	if clustered {
		slots = append(slots, slot{g.insert(barrier, ofCluster+g.branches, "cluster_sync()")})
	}
	return slots
}

// paidBars returns the text of the mbarriers of its own block that each function arrives at or has a copy pay, and
// does not wait on.
func paidBars(f *file, reached usage) map[string][]string {
	bars, awaited := map[string][]string{}, map[[2]string]bool{}
	for _, c := range f.calls {
		uses := reached.own(c)
		if len(uses) == 0 {
			continue
		}
		row := uses[0].kind.Row()
		position := slices.IndexFunc(row.Operands, func(o ops.Operand) bool { return strings.HasPrefix(o.Name, "bar") })
		bar := parameter{position, "bar"}
		if libraryFunction(c, uses[0]) == "cp_async_bulk" {
			bar = parameter{3, "smem_bar"}
		}
		given, _ := c.argument(bar)
		if position < 0 || given == nil || row.Act == ops.Initializes {
			continue
		}
		// The wait repeats the argument, so that must call nothing. This also leaves out another block's.
		text := f.of(f.span(given))
		if row.Act == ops.Watches {
			awaited[[2]string{c.function, text}] = true
		} else if !strings.ContainsAny(text, "(\n") && !slices.Contains(bars[c.function], text) {
			bars[c.function] = append(bars[c.function], text)
		}
	}
	for function := range bars {
		bars[function] = slices.DeleteFunc(bars[function], func(text string) bool { return awaited[[2]string{function, text}] })
	}
	return bars
}

// allAre reports whether a call has been reached, and has only made one kind of operation.
func allAre(uses []use, kind ops.Kind) bool {
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(u use) bool { return u.kind != kind })
}

// give returns the edit that sets some of a call's arguments, unless the call hides them.
func (c *call) give(class class, weight int, settings ...setting) slot {
	changes, ok := c.set(settings...)
	if !ok {
		return nil
	}
	var arguments []string
	for _, s := range settings {
		arguments = append(arguments, s.name+" = "+s.constant)
	}
	return slot{c.edit(class, weight, fmt.Sprintf("give %s %s", c.callee(), strings.Join(arguments, " and ")), changes...)}
}

// swap is give for a call that also becomes one of another function of the cuda library.
func (c *call) swap(class class, weight int, function string, settings ...setting) slot {
	edits := c.give(class, weight, settings...)
	for _, e := range edits {
		description := fmt.Sprintf("use %s in place of %s", function, c.callee())
		if settings != nil {
			description = e.description + ", and " + description
		}
		e.description, e.changes = description, append(e.changes, c.rename("cuda", function)...)
	}
	return edits
}

var (
	pendingGroups = parameter{0, "pending"}
	readsOnly     = parameter{1, "read"}
	fencedSpace   = parameter{0, "space"}
	releases      = parameter{0, "release"}
)

// waitLonger returns the edits that make a wait for copies leave fewer groups pending, or wait for more than their reads.
func waitLonger(c *call, uses []use) (edits slot) {
	if !allAre(uses, ops.BulkWait) && !allAre(uses, ops.AsyncWait) {
		return nil
	}
	least, most, partial := uses[0].pending, uses[0].pending, false
	for _, u := range uses {
		least, most, partial = min(least, u.pending), max(most, u.pending), partial || u.readsOnly
	}
	fewer, pending, inLibrary := [][]setting{nil}, pendingGroups, libraryFunction(c, uses[0]) != ""
	if inLibrary {
		pending.name = "N"
	}
	if least > 1 {
		fewer = append(fewer, []setting{{pending, fmt.Sprint(least - 1)}})
	}
	if most > 0 {
		fewer = append(fewer, []setting{{pending, "0"}})
	}
	for _, settings := range fewer {
		if settings != nil {
			edits = append(edits, c.give(longerWait, len(edits), settings...)...)
		}
		if partial && inLibrary {
			edits = append(edits, c.swap(longerWait, len(edits), "cp_async_bulk_wait_group", settings...)...)
		} else if partial {
			edits = append(edits, c.give(longerWait, len(edits), append(settings, setting{readsOnly, "False"})...)...)
		}
	}
	return edits
}

// waitForReads returns the edit that makes a bulk_wait wait only for its copies' reads.
func waitForReads(c *call, uses []use) slot {
	if !slices.ContainsFunc(uses, func(u use) bool { return !u.readsOnly }) {
		return nil
	}
	if libraryFunction(c, uses[0]) != "" {
		return c.swap(copyWait, 0, "cp_async_bulk_wait_group_read")
	}
	return c.give(copyWait, 0, setting{readsOnly, "True"})
}

// widenSpace returns the edit that makes a proxy fence cover everything.
func widenSpace(c *call, uses []use) slot {
	if !allAre(uses, ops.FenceProxy) || !slices.ContainsFunc(uses, func(u use) bool { return u.space != protocol.Everything }) {
		return nil
	}
	return c.give(scopeChange, 0, setting{fencedSpace, protocol.Everything.String()})
}

// narrowSpace returns the edits that give a proxy fence for everything one space.
func narrowSpace(c *call, uses []use) slot {
	if slices.ContainsFunc(uses, func(u use) bool { return u.space != protocol.Everything }) {
		return nil
	}
	return slices.Concat(c.give(proxyFence, 0, setting{fencedSpace, protocol.Shared.String()}),
		c.give(proxyFence, 1, setting{fencedSpace, protocol.Global.String()}))
}

// releaseAtArrival returns the edit that makes a cluster_arrive release, or not.
func releaseAtArrival(c *call, uses []use, d direction) slot {
	order, constant := protocol.Release, "True"
	if d == weaker {
		order, constant = protocol.Relaxed, "False"
	}
	if !allAre(uses, ops.ClusterArrive) || !slices.ContainsFunc(uses, func(u use) bool { return u.order != order }) {
		return nil
	}
	weight := strength{order, protocol.Cluster}.weight()
	switch libraryFunction(c, uses[0]) {
	case "":
		return c.give(orderChange, weight, setting{releases, constant})
	case "cluster_arrive_relaxed":
		return c.swap(orderChange, weight, "cluster_arrive")
	}
	return c.give(orderChange, weight, setting{parameter{0, "order"}, order.String()})
}
