package run_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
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

func (s subject) protocol(t testing.TB) *protocol.Protocol {
	t.Helper()
	p, err := s.load()
	if err != nil {
		t.Fatalf("%v\n%s", err, s.body)
	}
	return p
}

func (s subject) load() (*protocol.Protocol, error) {
	module, err := parse.Parse("k.ptx", prologue+s.body+"\nret;\n}\n")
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
	var params []byte
	for _, name := range []string{"data", "flag"} {
		region, err := device.Heap.Declare(heap.Declaration{Name: name, Size: 1 << 12, Type: heap.U32})
		if err != nil {
			return nil, err
		}
		params = binary.LittleEndian.AppendUint64(params, region.Address(0))
	}
	kernel, err := device.Load(module, module.Functions[0], func(string) *run.Function { return nil })
	if err != nil {
		return nil, err
	}
	var main host
	for turn := max(s.launches, 1) - 1; turn >= 0; turn-- {
		body := run.Launch{Kernel: kernel, Grid: [3]int{s.blocks, 1, 1}, Block: [3]int{s.threads, 1, 1}, Cluster: [3]int{1, 1, 1}}
		body.Params = string(binary.LittleEndian.AppendUint64(params, uint64(turn)))
		main = host{&protocol.Launch{Body: body, Blocks: s.blocks, Threads: s.threads, Early: s.launches > 0}, new(main)}
	}
	p := &protocol.Protocol{World: protocol.World{Memory: s.memory}, Main: main}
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

// host makes its launches, if it has any, and returns.
type host struct {
	launch *protocol.Launch
	rest   *host
}

func (h host) Start(protocol.Self) protocol.State  { return h }
func (host) Function() int64                       { return 0 }
func (host) Sources() map[string]string            { return map[string]string{} }
func (h host) Next(protocol.Result) protocol.State { return *h.rest }
func (host) Stack() []protocol.Frame               { return nil }

func (h host) Op() protocol.Op {
	if h.launch == nil {
		return protocol.Op{Kind: ops.Return}
	}
	return protocol.Op{Kind: ops.Launch, Launch: h.launch}
}
