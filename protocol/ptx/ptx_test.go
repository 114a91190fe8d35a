package ptx_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/checkertest"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/ptx"
)

const file = "../star/testdata/kernels.ptx"

// host is a protocol in the making, with the tensors that most tests need.
type host struct {
	*ptx.Harness
	protocol     *protocol.Protocol
	ints, floats protocol.Ref
}

func newHost(pes int) host {
	p := &protocol.Protocol{World: protocol.World{PEs: pes}}
	h := ptx.New(p, ptx.Options{})
	return host{h, p, h.Tensor("ints", 16, ptx.I32, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), h.Tensor("floats", 2, ptx.F32, ptx.F32.Element(1.5))}
}

// launch is what a host thread does first.
type launch func(protocol.Self) protocol.Action

func once(k *ptx.Kernel, args ...ptx.Arg) launch {
	return func(self protocol.Self) protocol.Action { return self.Launch(k.With(self, args...), 1, 1) }
}

// attach makes every rank launch, wait, and check some elements.
func (h host) attach(first launch, got protocol.Ref, want ...int64) error {
	h.protocol.Main = protocol.NewMachine(func(self protocol.Self, at int, last protocol.Result) (int, protocol.Action) {
		switch at {
		case 0:
			return 1, first(self)
		case 1:
			return 2, self.StreamSyncAll()
		case 2:
			return 3, self.ReadAll(got)
		case 3:
			return 4, self.Check(slices.Equal(last.Values, want), "differs")
		}
		return at, self.Return()
	})
	return h.Attach()
}

func TestLaunches(t *testing.T) {
	type outcome struct {
		first launch
		got   protocol.Ref
		want  []int64
	}
	for name, declare := range map[string]func(h host) outcome{
		"a shape": func(h host) outcome {
			fill := h.Kernel(file, "fill")
			return outcome{func(self protocol.Self) protocol.Action {
				return self.Launch(fill.With(self, ptx.Ref(h.ints.At(2)), ptx.Int(-7)).Shaped(ptx.Shape{Threads: [3]int{1, 2}}), 2, 0)
			}, h.ints.Slice(1, 7), []int64{1, -7, -7, -7, -7, 6}}
		},
		"floats and bools": func(h host) outcome {
			return outcome{once(h.Kernel(file, "scale"), ptx.Ref(h.floats), ptx.Float(3), ptx.Bool(true)), h.floats.At(0), []int64{ptx.F32.Element(-4.5)}}
		},
		"a view": func(h host) outcome {
			return outcome{once(h.Kernel(file, "fill"), ptx.Ref(h.ints), ptx.Int(-2)), h.View(h.ints.At(0), ptx.U16), []int64{0xFFFE, 0xFFFF}}
		},
		"a struct": func(h host) outcome {
			job := ptx.Pack(ptx.Int(-1).As(ptx.I8), ptx.Ref(h.ints.At(3)), ptx.Int(20).As(ptx.I16), ptx.Int(300).As(ptx.I16))
			return outcome{once(h.Kernel(file, "unpack"), job), h.ints.At(3), []int64{319}}
		},
		"pointers": func(h host) outcome {
			return outcome{once(h.Kernel(file, "follow"), ptx.Ref(h.Pointers("table", protocol.Ref{}, h.ints.At(5)))), h.ints.At(5), []int64{9}}
		},
		"a symbol": func(h host) outcome {
			follow := h.Kernel(file, "follow")
			return outcome{once(follow, ptx.Ref(h.Pointers("table", h.ints, h.ints))), follow.Symbol("launches", ptx.U32), []int64{6}}
		},
		"opaque elements that are overwritten": func(h host) outcome {
			own := h.Declare(ptx.Tensor{Name: "own", Size: 2, Type: ptx.I32, Init: func(int) []int64 { return []int64{8, ptx.Any} }})
			return outcome{once(h.Kernel(file, "fill"), ptx.Ref(own.At(1)), ptx.Int(4)), own, []int64{8, 4}}
		},
		"a tensor map": func(h host) outcome {
			k, out := h.Kernel(file, "load_tile"), h.Tensor("out", 1, ptx.I32)
			return outcome{func(self protocol.Self) protocol.Action {
				tiles := ptx.TensorMap(h.ints, []int64{2, 8}, []int64{1, 4}, nil, 0)
				return self.Launch(k.With(self, tiles, ptx.Ref(out)).Shaped(ptx.Shape{Shared: 16}), 1, 1)
			}, out, []int64{12}}
		},
		"an extern": func(h host) outcome {
			timesFirstByte := protocol.NewMachine(func(self protocol.Self, s externState, last protocol.Result) (externState, protocol.Action) {
				if s.hasRead {
					return s, self.ReturnValue(last.Value * s.step)
				}
				s.hasRead = true
				return s, self.Read(s.from.At(0))
			})
			ask := h.Load(ptx.Source{Path: file, Name: "ask", Externs: map[string]ptx.Extern{"next_value": func(args []ptx.Received) protocol.Body {
				return timesFirstByte.From(externState{from: args[0].Bytes, step: args[1].Value})
			}}})
			return outcome{once(ask, ptx.Ref(h.ints.At(6))), h.ints.At(6), []int64{21}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			// With the wrong elements it must fail, which shows that the check is reached.
			for wrongBy, verdict := range []protocol.Verdict{protocol.OK, protocol.Assertion} {
				h := newHost(2)
				o := declare(h)
				o.want[0] += int64(wrongBy)
				if err := h.attach(o.first, o.got, o.want...); err != nil {
					t.Fatal(err)
				}
				checkertest.Check(t, h.protocol, checker.Options{Expect: []protocol.Verdict{verdict}})
			}
		})
	}
}

type externState struct {
	from    protocol.Ref
	step    int64
	hasRead bool
}

func TestBadLaunchesAreMisuses(t *testing.T) {
	for want, first := range map[string]func(h host) launch{
		"parameter 1 (value, of type int) has none": func(h host) launch { return once(h.Kernel(file, "fill"), ptx.Ref(h.ints)) },
		"parameter 1 (value, of type int) of fill: it is an integer of 32 bits, and is given 0.5": func(h host) launch {
			return once(h.Kernel(file, "fill"), ptx.Ref(h.ints), ptx.Float(0.5))
		},
		"parameter 0 (job, of type Job) of unpack: the field 1 has no type": func(h host) launch { return once(h.Kernel(file, "unpack"), ptx.Pack(ptx.Int(1))) },
		"parameter 0 (job, of type Job) of unpack: there is no type 99":     func(h host) launch { return once(h.Kernel(file, "unpack"), ptx.Pack(ptx.Int(1).As(99))) },
		"parameter 0 (to, of type int*) of fill: plain has no address": func(h host) launch {
			return once(h.Kernel(file, "fill"), ptx.Ref(h.protocol.Buffer("plain", 1)), ptx.Int(1))
		},
		"parameter 0 (to, of type int*) of fill: ints is on rank 3": func(h host) launch {
			return once(h.Kernel(file, "fill"), ptx.Ref(h.ints.On(3)), ptx.Int(1))
		},
		"a tensor map must be over a tensor": func(h host) launch {
			return once(h.Kernel(file, "load_tile"), ptx.TensorMap(protocol.Ref{}, []int64{4}, []int64{4}, nil, 0), ptx.Arg{})
		},
		"both the shape and the launch give its blocks": func(h host) launch {
			fill := h.Kernel(file, "fill")
			return func(self protocol.Self) protocol.Action {
				return self.Launch(fill.With(self, ptx.Ref(h.ints), ptx.Int(1)).Shaped(ptx.Shape{Blocks: [3]int{2}}), 1, 1)
			}
		},
		"CUDA would refuse to launch fill: threads is 2000": func(h host) launch {
			fill := h.Kernel(file, "fill")
			return func(self protocol.Self) protocol.Action {
				return self.Launch(fill.With(self, ptx.Ref(h.ints), ptx.Int(1)), 1, 2000)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			h := newHost(1)
			if err := h.attach(first(h), h.ints); err != nil {
				t.Fatal(err)
			}
			checkertest.Check(t, h.protocol, checker.Options{Expect: []protocol.Verdict{protocol.Misuse}, Match: want})
		})
	}
}

func TestAttachReturnsTheFirstMistake(t *testing.T) {
	for want, declare := range map[string]func(h host){
		"cannot read absent.ptx":                 func(h host) { h.Kernel("absent.ptx", "").Symbol("x", ptx.U8); h.Kernel(file, "fil") },
		"fil":                                    func(h host) { h.Kernel(file, "fil") },
		"launchs":                                func(h host) { h.Kernel(file, "fill").Symbol("launchs", ptx.U8) },
		`there is already a tensor named "ints"`: func(h host) { h.Tensor("ints", 1, ptx.U8) },
		"t has -1 elements":                      func(h host) { h.Tensor("t", -1, ptx.U8) },
		"t has 3 elements, but rank 0 is given 2": func(h host) { h.Tensor("t", 3, ptx.U8, 1, 2) },
		"plain has no address":                    func(h host) { h.Pointers("table", h.protocol.Buffer("plain", 1)) },
		"a reference to nothing has no view":      func(h host) { h.View(protocol.Ref{}, ptx.U8) },
		"there is no type 97":                     func(h host) { h.Tensor("t", 1, 97) },
		"there is no type 98":                     func(h host) { h.View(h.ints, 98) },
		"there is no type 99":                     func(h host) { h.Kernel(file, "fill").Symbol("launches", 99) },
		"N is defined as a []int":                 func(h host) { h.Load(ptx.Source{Path: "k.cu", Define: map[string]any{"N": []int{1}}}) },
		"the extern next_value is nil": func(h host) {
			h.Load(ptx.Source{Path: file, Name: "ask", Externs: map[string]ptx.Extern{"next_value": nil}})
		},
	} {
		h := newHost(1)
		declare(h)
		if err := h.attach(nil, h.ints); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if err := newHost(1).Attach(); err == nil || !strings.Contains(err.Error(), "Main") {
		t.Errorf("with no Main, got %v", err)
	}
}

// Go code cannot be run for every value, as a spec can, so it must not be given one value in place of them all.
func TestAnOpaqueResultIsUnknown(t *testing.T) {
	h := newHost(1)
	if err := h.attach(once(h.Kernel(file, "fill"), ptx.Ref(h.ints), ptx.Int(1)), h.Tensor("any", 1, ptx.I32, ptx.Any), ptx.Any); err != nil {
		t.Fatal(err)
	}
	if result, err := checker.Check(t.Context(), h.protocol, checker.Options{}); err != nil || result.Verdict != protocol.Unknown {
		t.Errorf("got %s and %v", result.Verdict, err)
	}
}

func TestElementsOfFloats(t *testing.T) {
	for as, bits := range map[ptx.Type]int64{ptx.F16: 0x4100, ptx.BF16: 0x4020, ptx.F32: 0x40200000, ptx.F64: 0x4004 << 48} {
		if as.Element(2.5) != bits || as.Float(bits) != 2.5 {
			t.Errorf("type %d makes %#x of 2.5, and %v of %#x", as, as.Element(2.5), as.Float(bits), bits)
		}
	}
}

func TestATraceOfBundlesReplaysFromItsRecording(t *testing.T) {
	h := newHost(1)
	lines, send := h.Tensor("lines", 128, ptx.U32), h.Kernel("../internal/heap/testdata/bands.ptx", "send")
	sending := func(self protocol.Self) protocol.Action {
		return self.Launch(send.With(self, ptx.Ref(lines), ptx.Int(0)), 1, 64)
	}
	if err := h.attach(sending, lines, 0); err != nil {
		t.Fatal(err)
	}
	result, err := checker.Check(t.Context(), h.protocol, checker.Options{})
	if err != nil || result.Verdict != protocol.Assertion || !slices.Contains(result.Trace.Revisions, protocol.WithBundles) {
		t.Fatalf("it gives %+v, %v", result, err)
	}
	again, err := checker.Replay(t.Context(), result.Trace, nil)
	if err != nil || !reflect.DeepEqual(again.Steps, result.Trace.Steps) {
		t.Errorf("the replay gives %v, and\n%+v\nin place of\n%+v", err, again, result.Trace.Steps)
	}
}
