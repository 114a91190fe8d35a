package run_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/nvshmem"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// subject is one launch of a kernel, of which it has the instructions after the prologue.
type subject struct {
	body            string
	blocks, threads int
	memory          protocol.Memory
	literal         bool
	// smallBundles lets two threads make one.
	smallBundles bool
	// launches, if not 0, is how often it is launched, each time as an early kernel with its number in the parameter turn.
	launches int
	// streams gives each of those launches a stream of its own instead.
	streams bool
	// ranks each make the launches, and nodeSize and cluster are as in a spec.
	ranks, nodeSize, cluster int
}

// prologue gives the thread's number %t, its block's %b and its number in the grid %g. %data and %flag point to tensors of
// words, which start as 0, and %tile to shared memory. %sum starts as %t + 1.
const prologue = `.version 8.0
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 data, .param .u64 flag, .param .u64 turn) {
.reg .pred %p<64>; .reg .b32 %r<64>, %t, %b, %g, %n, %sum; .reg .b64 %a<8>, %data, %flag, %tile;
.shared .align 1024 .b8 tile[16384];
ld.param.u64 %data, [data]; ld.param.u64 %flag, [flag]; cvta.shared.u64 %tile, tile;
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %n, %ntid.x; mad.lo.u32 %g, %b, %n, %t; add.u32 %sum, %t, 1;
`

// library declares the functions that a body may call.
const library = `.extern .func (.param .b32 r) nvshmem_my_pe();
.extern .func (.param .b64 r) nvshmem_ptr(.param .b64 ptr, .param .b32 pe);
.extern .func nvshmem_fence();
.extern .func nvshmem_quiet();
.extern .func nvshmem_uint32_p(.param .b64 dest, .param .b32 value, .param .b32 pe);
.extern .func nvshmem_uint32_atomic_set(.param .b64 dest, .param .b32 value, .param .b32 pe);
.extern .func nvshmem_uint32_wait_until(.param .b64 ivar, .param .b32 cmp, .param .b32 value);
.extern .func nvshmem_uint32_put_nbi(.param .b64 dest, .param .b64 source, .param .b64 nelems, .param .b32 pe);
.extern .func nvshmemx_uint32_put_warp(.param .b64 dest, .param .b64 source, .param .b64 nelems, .param .b32 pe);
`

func (s subject) protocol(t testing.TB) *protocol.Protocol {
	t.Helper()
	p, err := s.load()
	if err != nil {
		t.Fatalf("%v\n%s", err, s.body)
	}
	return p
}

func (s subject) load() (*protocol.Protocol, error) {
	module, err := parse.Parse("k.ptx", prologue+s.body+"\nret;\n}\n"+library)
	if err != nil {
		return nil, err
	}
	device := run.NewDevice()
	if s.literal {
		device.TakeLiterally()
	}
	if s.smallBundles {
		device.BundleFrom(2)
	}
	var regions []*heap.Region
	for _, name := range []string{"data", "flag"} {
		region, err := device.Heap.Declare(heap.Declaration{Name: name, Size: 1 << 12, Type: heap.U32})
		if err != nil {
			return nil, err
		}
		regions = append(regions, region)
	}
	world := protocol.World{PEs: max(s.ranks, 1), NodeSize: s.nodeSize, Memory: s.memory}
	kernel, err := device.Load(module, module.Functions[0], nvshmem.Externs(device.Heap, func() protocol.World { return world }))
	if err != nil {
		return nil, err
	}
	main := make(hosts, world.PEs)
	for pe := range main {
		for turn := max(s.launches, 1) - 1; turn >= 0; turn-- {
			body := run.Launch{Kernel: kernel, Grid: [3]int{s.blocks, 1, 1}, Block: [3]int{s.threads, 1, 1}, Cluster: [3]int{max(s.cluster, 1), 1, 1}}
			for _, param := range []uint64{regions[0].Address(pe), regions[1].Address(pe), uint64(turn)} {
				body.Params += string(binary.LittleEndian.AppendUint64(nil, param))
			}
			launch := &protocol.Launch{Body: body, Blocks: s.blocks, Threads: s.threads, Cluster: s.cluster, Early: s.launches > 0 && !s.streams}
			if s.streams {
				launch.Stream = int64(turn)
			}
			main[pe] = host{launch, new(main[pe])}
		}
	}
	p := &protocol.Protocol{World: world, Main: &main}
	device.Attach(p)
	return p, nil
}

func (s subject) check(t testing.TB, options checker.Options) checker.Result {
	t.Helper()
	options.Workers = 1
	result, err := checker.Check(t.Context(), s.protocol(t), options)
	if err != nil {
		t.Fatalf("%v\n%s", err, s.body)
	}
	return result
}

// checkBundles also reports whether the verdict is that of a draft with bundles.
func (s subject) checkBundles(t testing.TB, options checker.Options) (result checker.Result, bundled bool) {
	t.Helper()
	options.Stats = func(name string, _ int64) {
		if strings.HasPrefix(name, "drafts.") {
			bundled = name == "drafts.bundled"
		}
	}
	result = s.check(t, options)
	return result, bundled
}

// hosts has one for each rank.
type hosts []host

func (h *hosts) Start(self protocol.Self) protocol.State { return (*h)[self.PE] }
func (*hosts) Function() int64                           { return 0 }
func (*hosts) Sources() map[string]string                { return map[string]string{} }

// host makes its launches, if it has any, and returns.
type host struct {
	launch *protocol.Launch
	rest   *host
}

func (h host) Next(protocol.Result) protocol.State { return *h.rest }
func (host) Stack() []protocol.Frame               { return nil }

func (h host) Op() protocol.Op {
	if h.launch == nil {
		return protocol.Op{Kind: ops.Return}
	}
	return protocol.Op{Kind: ops.Launch, Launch: h.launch}
}
