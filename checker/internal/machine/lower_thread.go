package machine

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

func (l *lowering) launch() {
	if !l.row.Takes(ops.Code) {
		return
	}
	device := l.out.Duty == ops.StartsKernel
	if l.in.Launch == nil || l.in.Launch.Body == nil {
		l.misuse("there is no code to run")
		return
	}
	launch := *l.in.Launch
	if device {
		launch.Daemon = false
	} else {
		launch = protocol.Launch{Body: launch.Body, Daemon: launch.Daemon, Blocks: 1, Threads: 1}
	}
	launch.Cluster, launch.Warp = cmp.Or(launch.Cluster, 1), cmp.Or(launch.Warp, ops.DefaultWarp)
	switch sms := l.program.World.SMs; {
	case launch.Blocks < 1 || launch.Threads < 1:
		l.misuse(fmt.Sprintf("a kernel cannot have %d blocks of %d threads", launch.Blocks, launch.Threads))
	case launch.Cluster < 1 || launch.Warp < 1:
		l.misuse(fmt.Sprintf("a kernel cannot have clusters of %d blocks and warps of %d threads", launch.Cluster, launch.Warp))
	case launch.Blocks%launch.Cluster != 0:
		l.misuse(fmt.Sprintf("clusters of %d do not divide its %d blocks (M5)", launch.Cluster, launch.Blocks))
	case sms > 0 && launch.Cluster > sms:
		l.misuse(fmt.Sprintf("a cluster of %d blocks does not fit on %d SMs (M5)", launch.Cluster, sms))
	case launch.Cooperative && sms > 0 && launch.Blocks > sms:
		l.misuse(fmt.Sprintf("the %d blocks of a cooperative kernel do not fit on %d SMs (K2)", launch.Blocks, sms))
	}
	l.limit("lanes", int64(launch.Warp), MaxLanes)
	l.limit("launches by one thread", int64(l.thread.started)+1, math.MaxUint16)
	l.limit("blocks", int64(launch.Blocks), MaxKernelThreads)
	l.limit("threads", int64(launch.Threads), MaxKernelThreads)
	l.limit("threads", int64(launch.Blocks)*int64(launch.Threads), MaxKernelThreads)
	if l.failure != nil {
		return
	}
	var origin *protocol.Frame
	if launch.StreamOp || !device && l.thread.inLibrary() {
		site := l.thread.Site()
		origin = l.program.origins.get(site, func(int32) *protocol.Frame { return &site })
	}
	key := launchKey{launch: launch, pe: l.me(), device: device, origin: origin}
	if l.program.HasShared {
		key.by, key.serial = l.thread.place, l.thread.started
	}
	l.out.Launch = l.program.launches.get(key, func(id int32) *Launch {
		made := &Launch{Launch: launch, ID: id, PE: l.me(), Device: device, program: l.program, origin: origin}
		if device && !launch.StreamOp && !l.program.World.EagerLoading {
			function := [2]int64{int64(l.me()), launch.Body.Function()}
			made.Loads = l.program.functions.get(function, func(id int32) *Function { return &Function{id, l.me()} })
		}
		return made
	})
}

func (l *lowering) meeting() {
	out, place := &l.out, l.thread.place
	switch out.Among {
	case ops.WholeBlock:
		if out.Gathers {
			out.Value, out.Fill = 0, l.in.Second
		}
		out.Second = int64(place.Threads)
	case ops.SomeOfBlock, ops.Warpgroup:
		if out.Gathers && len(l.in.Values) != 1 {
			l.misuse("it needs one value to contribute")
		} else if out.Gathers {
			out.Fill = l.in.Values[0]
		}
		if out.Second < 1 || out.Second > int64(place.Threads) {
			l.misuse(fmt.Sprintf("a count of %d is outside 1 to %d, the block's size (K5)", out.Second, place.Threads))
		}
	case ops.WholeGrid:
		if out.Second = int64(place.Blocks * place.Threads); !place.Cooperative {
			l.misuse("the kernel is not cooperative")
		}
	case ops.Warp:
		l.warp()
	case ops.Team:
		out.Team = l.team()
		out.Value, out.Second = int64(out.Team.ID), int64(len(out.Team.Ranks))
	}
	if out.Completes && l.thread.part == 0 {
		*out = Op{scalars: scalars{Kind: out.Kind, Traits: ops.Quiet.Row().Traits, PE: -1, Order: protocol.SC}}
	} else {
		out.Completes = false
	}
}

func (l *lowering) team() *Team {
	device := l.thread.place.Device
	if l.in.Values == nil {
		return l.program.everyone[device]
	}
	ranks := make([]int32, len(l.in.Values))
	for i, pe := range l.in.Values {
		ranks[i] = l.rank(pe)
	}
	slices.Sort(ranks)
	if !slices.Contains(ranks, l.me()) {
		l.misuse(fmt.Sprintf("pe%d is not in the team", l.me()))
	}
	return l.program.team(slices.Compact(ranks), l.in.Value, device)
}

func (l *lowering) warp() {
	out, place := &l.out, l.thread.place
	out.Fill, out.Lanes = int64(place.Thread/place.Warp), 1<<place.Warp-1
	out.Opaque = out.Result != ops.Nothing && l.program.World.Memory == protocol.PTX
	bit := func(lane int64) uint64 {
		if lane < 0 || lane >= int64(place.Warp) {
			l.misuse(fmt.Sprintf("there is no lane %d: a warp has %d (W2)", lane, place.Warp))
			return 0
		}
		return 1 << lane
	}
	if l.in.Values != nil {
		out.Lanes = 0
	}
	for _, lane := range l.in.Values {
		out.Lanes |= bit(lane)
	}
	if out.Lanes>>place.Lane()&1 == 0 {
		l.misuse(fmt.Sprintf("the caller is lane %d, which is not among its lanes (W2)", place.Lane()))
	}
	if out.Result == ops.Number {
		bit(out.Second)
	}
}

func (l *lowering) clusterBarrier() {
	out, arrived := &l.out, l.thread.arrived
	out.Order, out.Scope = l.in.Order, protocol.Cluster
	switch {
	case out.Act == ops.ArrivesAndWatches && l.thread.part == 0:
		out.Traits, out.Order = ops.ClusterArrive.Row().Traits, protocol.Release
	case out.Act != ops.Arrives:
		out.Traits, out.Order = ops.ClusterWait.Row().Traits, protocol.Acquire
	case out.Order != protocol.Relaxed && out.Order != protocol.Release:
		l.misuse(fmt.Sprintf("an arrival cannot have order %s (M5)", out.Order))
	case l.program.World.Memory == protocol.Sequential: // A6
		out.Order = protocol.Release
	}
	if out.Act == ops.Arrives && arrived {
		l.misuse("the thread has arrived already, and has not waited since (M5)")
	} else if out.Act == ops.Watches && !arrived {
		l.misuse("the thread has not arrived (M5)")
	}
}

// WarpResult returns what a meeting in a warp gives one of its members, as Thread.Next takes it. members has the
// operations of all of them, by lane, and nil for the lanes that are not there.
func (op *Op) WarpResult(members []*Op) (values []int64) {
	if op.Result == ops.Number && int(op.Second) < len(members) && members[op.Second] != nil {
		return []int64{members[op.Second].Value}
	}
	values = []int64{}
	for lane := 0; lane < len(members) && op.Result == ops.List; lane++ {
		switch {
		case members[lane] == nil:
		case op.Gathers:
			values = append(values, int64(lane), members[lane].Value)
		case members[lane].Value != 0:
			values = append(values, int64(lane))
		}
	}
	return values
}
