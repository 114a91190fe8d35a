package protocol_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// spelled prints an operation with what its pointers refer to, so that those of two protocols can be compared.
func spelled(op protocol.Op) string {
	var text string
	for _, ref := range []*protocol.Ref{&op.Target, &op.Source, &op.Signal} {
		if ref.Array != nil {
			text += ref.Array.Name
		}
		text, ref.Array = text+"; ", nil
	}
	if op.Launch != nil {
		launch := *op.Launch
		if launch.Body = nil; op.Kind == ops.Spawn {
			launch = protocol.Launch{Daemon: launch.Daemon}
		}
		text += fmt.Sprintf("%+v", launch)
	}
	if op.Call != nil {
		text += op.Call.Name + op.Call.Value.String()
	}
	op.Launch, op.Call = nil, nil
	return text + fmt.Sprintf("%+v, listed %t", op, op.Values != nil)
}

type arguments string

func (a arguments) String() string { return string(a) }

func TestActionsAreTheOperationsOfTheLanguage(t *testing.T) {
	var p protocol.Protocol
	a, b, words := p.Buffer("a", 2), p.Buffer("b", 2), p.Flags("words", 2)
	w := words.At(1)
	idle := protocol.NewMachine(func(t self, s int, _ result) (int, action) { return s, t.Return() })
	const rel, gpu, ge = protocol.Release, protocol.GPU, protocol.GE
	var s self
	twins := map[string]action{
		"read(a[1].on(1))":                       s.Read(a.At(1).On(1)),
		"read_all(a[1:2])":                       s.ReadAll(a.Slice(1, 2)),
		"holds(a, 3)":                            s.Holds(a, 3),
		"write(a, 3)":                            s.Write(a, 3),
		"write(a, [3, -1 << 63])":                s.Write(a, 3, -1<<63),
		"copy(a, b)":                             s.Copy(a, b),
		"atomic_load(w, ACQUIRE, GPU)":           s.AtomicLoad(w, protocol.Acquire, gpu),
		"atomic_store(w, 3, RELEASE, GPU)":       s.AtomicStore(w, 3, rel, gpu),
		"atomic_add(w, 3, RELEASE, GPU)":         s.AtomicAdd(w, 3, rel, gpu),
		"atomic_swap(w, 3, RELEASE, GPU)":        s.AtomicSwap(w, 3, rel, gpu),
		"atomic_max(w, 3, RELEASE, GPU)":         s.AtomicMax(w, 3, rel, gpu),
		"atomic_or(w, 3, RELEASE, GPU)":          s.AtomicOr(w, 3, rel, gpu),
		"atomic_and(w, 3, RELEASE, GPU)":         s.AtomicAnd(w, 3, rel, gpu),
		"atomic_min(w, 3, RELEASE, GPU)":         s.AtomicMin(w, 3, rel, gpu),
		"atomic_xor(w, 3, RELEASE, GPU)":         s.AtomicXor(w, 3, rel, gpu),
		"atomic_cas(w, 3, 4, RELEASE, GPU)":      s.AtomicCAS(w, 3, 4, rel, gpu),
		"memory_fence(SC, GPU)":                  s.MemoryFence(protocol.SC, gpu),
		"put(a, b, 1, qp = 2)":                   s.Put(a, b, 1).QP(2),
		"put_nbi(a, [3, 4], 1)":                  s.PutNBI(a, protocol.Ints{3, 4}, 1),
		"put_signal(a, 3, w, 4, ADD, 1)":         s.PutSignal(a, protocol.Int(3), w, 4, protocol.Add, 1),
		"put_signal_nbi(a, b, w, 4, ADD, 1)":     s.PutSignalNBI(a, b, w, 4, protocol.Add, 1),
		"signal_op(w, 4, ADD, 1)":                s.SignalOp(w, 4, protocol.Add, 1),
		"get(a, b, 1)":                           s.Get(a, b, 1),
		"get_nbi(a, b, 1)":                       s.GetNBI(a, b, 1),
		"remote_store(w, 3, 1)":                  s.RemoteStore(w, 3, 1),
		"remote_add(w, 3, 1)":                    s.RemoteAdd(w, 3, 1),
		"remote_load(w, 1)":                      s.RemoteLoad(w, 1),
		"remote_fetch_add(w, 3, 1)":              s.RemoteFetchAdd(w, 3, 1),
		"remote_swap(w, 3, 1)":                   s.RemoteSwap(w, 3, 1),
		"remote_cas(w, 3, 4, 1)":                 s.RemoteCAS(w, 3, 4, 1),
		"fence()":                                s.Fence(),
		"quiet(qp = 2)":                          s.Quiet().QP(2),
		"quiet(1)":                               s.QuietPE(1),
		"wait_until(w, GE, 3)":                   s.WaitUntil(w, ge, 3),
		"signal_wait_until(w, GE, 3)":            s.SignalWaitUntil(w, ge, 3),
		"test(w, GE, 3)":                         s.Test(w, ge, 3),
		"signal_fetch(w)":                        s.SignalFetch(w),
		"sync_all([0, 1])":                       s.SyncAll(0, 1),
		"barrier_all()":                          s.BarrierAll(),
		"launch(idle, blocks = 2, threads = 3)":  s.Launch(idle, 2, 3),
		"launch(idle, stream = 2, early = True)": s.LaunchWith(protocol.Launch{Body: idle, Blocks: 1, Threads: 1, Stream: 2, Early: true}),
		"stream_sync(2)":                         s.StreamSync(2),
		"stream_sync()":                          s.StreamSyncAll(),
		"stream_wait(2, 3)":                      s.StreamWait(2, 3),
		"spawn(idle)":                            s.Spawn(idle),
		"spawn(idle, daemon = True)":             s.SpawnDaemon(idle),
		"join(spawn(idle))":                      s.Join(5),
		"block_sync()":                           s.BlockSync(),
		"named_sync(2, 3)":                       s.NamedSync(2, 3),
		"named_arrive(2, 3)":                     s.NamedArrive(2, 3),
		"launch_dependents()":                    s.LaunchDependents(),
		"dependency_sync()":                      s.DependencySync(),
		"grid_sync()":                            s.GridSync(),
		"choose(3)":                              s.Choose(3),
		`begin("add", 1, 2)`:                     s.Begin("add", arguments("(1, 2)")),
		"end()":                                  s.End(nil),
		"put(a, b, 1, ctx = 2)":                  s.Put(a, b, 1).Context(2),
		"return":                                 s.Return(),
	}

	maps.Copy(twins, hopperTwins(&p, a, w, idle))

	kinds := map[ops.Kind]bool{ops.Fail: true}
	for call, twin := range twins {
		path := filepath.Join(t.TempDir(), "twin.star")
		spec, err := star.Load(path, star.Options{Overlay: map[string]string{path: twinPrelude + call + "\n"}})
		if err != nil {
			t.Fatal(err)
		}
		compiled, err := spec.Compile("default", nil)
		if err != nil {
			t.Fatal(err)
		}
		want := compiled.Main.Start(self{PEs: 2, Blocks: 1, Threads: 1})
		if strings.HasPrefix(call, "join") {
			want = want.Next(result{Value: 5})
		}
		got := startWith(func(self) action { return twin })
		wanted := want.Op()
		wanted.Unused = false // only a spec's compiler can tell
		if spelled(got.Op()) != spelled(wanted) {
			t.Errorf("%s:\n got %s\nwant %s", call, spelled(got.Op()), spelled(wanted))
		}
		if line := sourceAt(t, got); !strings.Contains(line, call) {
			t.Errorf("%s points at %q", call, line)
		}
		kinds[got.Op().Kind] = true
	}
	for _, kind := range ops.Kinds() {
		if !kinds[kind] && kind.Row().Where != ops.LibraryOnly && !kind.Row().Compiled {
			t.Errorf("%s was not compared", kind)
		}
	}
}

func hopperTwins(p *protocol.Protocol, a, w protocol.Ref, idle protocol.Body) map[string]action {
	tile, bar := p.SharedBuffer("tile", 2), p.Mbarriers("bar", 1)
	const relaxed, release, acquire = protocol.Relaxed, protocol.Release, protocol.Acquire
	const block, cluster, sys = protocol.Block, protocol.Cluster, protocol.Sys
	var s self
	return map[string]action{
		"launch(idle, cluster = 2, warp = 4)":          s.LaunchWith(protocol.Launch{Body: idle, Blocks: 1, Threads: 1, Cluster: 2, Warp: 4}),
		"quiet(1, ctx = 0)":                            s.QuietPE(1).Context(0),
		"memory_fence(ACQUIRE, CLUSTER)":               s.MemoryFence(acquire, cluster),
		"read(tile.in_block(1)[1])":                    s.Read(tile.InBlock(1).At(1)),
		"mbarrier_init(bar, 2)":                        s.MbarrierInit(bar, 2),
		"mbarrier_init_fence()":                        s.MbarrierInitFence(),
		"mbarrier_arrive(bar)":                         s.MbarrierArrive(bar, 1, 0, release, block),
		"mbarrier_arrive(bar, 2, 3, RELAXED, CLUSTER)": s.MbarrierArrive(bar, 2, 3, relaxed, cluster),
		"mbarrier_expect_tx(bar.in_block(1), 3)":       s.MbarrierExpectTx(bar.InBlock(1), 3),
		"mbarrier_wait(bar, 1)":                        s.MbarrierWait(bar, 1, acquire, block),
		"mbarrier_test(bar, 1, RELAXED, CLUSTER)":      s.MbarrierTest(bar, 1, relaxed, cluster),
		"cluster_arrive()":                             s.ClusterArrive(release),
		"cluster_arrive(release = False)":              s.ClusterArrive(relaxed),
		"cluster_wait()":                               s.ClusterWait(),
		"cluster_sync()":                               s.ClusterSync(),
		"bulk_copy(tile, a.on(1), bar)":                s.BulkCopy(tile, a.On(1), bar),
		"bulk_copy(a, tile)":                           s.BulkCopy(a, tile, protocol.Ref{}),
		"bulk_add(w, tile[0])":                         s.BulkAdd(w, tile.At(0)),
		"bulk_commit()":                                s.BulkCommit(),
		"bulk_wait()":                                  s.BulkWait(0),
		"bulk_wait(2, read = True)":                    s.BulkWaitRead(2),
		"async_copy(tile, a)":                          s.AsyncCopy(tile, a),
		"async_commit()":                               s.AsyncCommit(),
		"async_wait(2)":                                s.AsyncWait(2),
		"mma_holds(tile, 3)":                           s.MMAHolds(tile, 3),
		"proxy_fence()":                                s.ProxyFence(protocol.Everything),
		"proxy_fence(SHARED)":                          s.ProxyFence(protocol.Shared),
		"proxy_fence(GLOBAL)":                          s.ProxyFence(protocol.Global),
		"multimem_store(a.multicast(), [3, 4])":        s.MultimemStore(a.Multicast(), protocol.Ints{3, 4}, relaxed, sys),
		"multimem_store(w.multicast(), 3, RELEASE)":    s.MultimemStore(w.Multicast(), protocol.Int(3), release, sys),
		"multimem_add(w.multicast([1, 0]), 3)":         s.MultimemAdd(w.Multicast(1, 0), 3, relaxed, sys),
		"multimem_sum(w.multicast([]), ACQUIRE)":       s.MultimemSum(w.Multicast([]int{}...), acquire, sys),
		"warp_sync()":                                  s.WarpSync(),
		"warp_sync([0, 2])":                            s.WarpSync(0, 2),
		"warp_shuffle(7, 1, range(2))":                 s.WarpShuffle(7, 1, 0, 1),
		"warp_ballot(5)":                               s.WarpBallot(true),
		"warp_ballot(False, [0])":                      s.WarpBallot(false, 0),
	}
}

const twinPrelude = `
world(pes = 2)
OPENS = begin
linearizable(0, lambda state, name, args: (state, None))
a, b, w = buffer("a", 2), buffer("b", 2), flags("words", 2)[1]
tile, bar = buffer("tile", 2, shared = True), mbarriers("bar")
def idle():
    pass
def main():
    `

func TestDeclarations(t *testing.T) {
	var p protocol.Protocol
	init := []int64{1, 2}
	data, ready := p.Buffer("data", 2, init...), p.Flags("ready", 3)
	init[0] = 9
	if !reflect.DeepEqual(p.Arrays, []*protocol.Array{data.Array, ready.Array}) || data.Array.Flags || !ready.Array.Flags {
		t.Errorf("the arrays are %+v", p.Arrays)
	}
	if got := data.Array.Init(0); !reflect.DeepEqual(got, []int64{1, 2}) || ready.Array.Init != nil || ready.Len != 3 {
		t.Errorf("data starts as %v, and ready is %+v", got, ready)
	}
}

func TestSharedDeclarationsAreThoseOfTheLanguage(t *testing.T) {
	p := protocol.Protocol{World: protocol.World{PEs: 1, Blocking: []int64{1, 2}}}
	p.SharedBuffer("garbage", 2)
	p.SharedBuffer("zeros", 2, 0)
	p.SharedFlags("words", 2, 3, 4).Array.Signed = true
	p.Mbarriers("raw", 2)
	p.Mbarriers("ready", 2, 3)
	spec, err := star.Load("twin.star", star.Options{Overlay: map[string]string{"twin.star": `
world(blocking = [1, 2])
buffer("garbage", 2, shared = True)
buffer("zeros", 2, init = 0, shared = True)
flags("words", 2, init = [3, 4], shared = True)
mbarriers("raw", 2)
mbarriers("ready", 2, count = 3)
def main():
    pass
`}})
	if err != nil {
		t.Fatal(err)
	}
	want, err := spec.Compile("default", nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := declared(&p), declared(want); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func declared(p *protocol.Protocol) string {
	text := fmt.Sprintf("%+v", p.World)
	for _, pointer := range p.Arrays {
		array := *pointer
		if array.Init != nil {
			text += fmt.Sprint(array.Init(0))
		}
		array.Init = nil
		text += fmt.Sprintf("%+v", array)
	}
	return text
}

func TestAddressesThatMeanNothingAreAMisuse(t *testing.T) {
	var p protocol.Protocol
	a := p.Buffer("a", 2)
	for _, c := range []struct {
		do   func(self) action
		want string
	}{
		{func(s self) action { return s.MultimemSum(a.On(1).Multicast(), 0, 0) }, "both On and Multicast"},
		{func(s self) action { return s.MultimemSum(a.Multicast(0).On(1), 0, 0) }, "both On and Multicast"},
		{func(s self) action { return s.MultimemStore(a.Multicast(), a, 0, 0) }, "must be an Int or Ints"},
		{func(s self) action { return s.Read(a.InBlock(1 << 32)) }, "block 4294967296 is out of range"},
	} {
		state := startWith(c.do)
		if got := state.Op().Failure; got == nil || got.Verdict != protocol.Misuse || !strings.Contains(got.Message, c.want) {
			t.Errorf("got %+v, want a misuse with %q", got, c.want)
		} else if line := sourceAt(t, state); !strings.Contains(line, c.want) {
			t.Errorf("%q points at %q", c.want, line)
		}
	}
}
