package star_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// summary writes the fields of an operation that are not zero.
func summary(op protocol.Op) string {
	parts := []string{op.Kind.String()}
	for field, v := range reflect.ValueOf(op).Fields() {
		if v.IsZero() || field.Name == "Kind" {
			continue
		}
		text := fmt.Sprint(v)
		switch v := v.Interface().(type) {
		case protocol.Ref:
			if text = fmt.Sprintf("%s[%d+%d]", v.Array.Name, v.Start, v.Len); v.Peer.Set {
				text += fmt.Sprint("@", v.Peer.Value)
			}
		case protocol.Optional:
			text = fmt.Sprint(v.Value)
		case *protocol.Launch:
			text = fmt.Sprint(v.Blocks, v.Threads, v.Stream, v.Cooperative, v.Early, v.Daemon)
		case *protocol.Call:
			text = v.Name + v.Value.String()
		}
		parts = append(parts, field.Name+"="+text)
	}
	return strings.Join(parts, " ")
}

func TestEveryOperation(t *testing.T) {
	for call, want := range map[string]string{
		"read(a[2:6][1:][1])":                               "read Target=a[4+1]",
		"read_all(a[2:6].on(1)[1:3])":                       "read_all Target=a[3+2]@1",
		"holds(a[8:], 7)":                                   "holds Target=a[8+0] Value=7",
		"write(a[:0], [])":                                  "write Target=a[0+0] Values=[]",
		"write(value = (1, -2), ref = a[6:])":               "write Target=a[6+2] Values=[1 -2]",
		"write(f, (1 << 64) + 3)":                           "write Target=f[0+8] Value=3",
		"copy(a[1], a[2].on(0))":                            "copy Target=a[1+1] Source=a[2+1]@0",
		"atomic_load(f[1], scope = GPU)":                    "atomic_load Scope=GPU Target=f[1+1]",
		"atomic_store(f[1], 2, RELEASE)":                    "atomic_store Order=RELEASE Target=f[1+1] Value=2",
		"atomic_add(f[1], -(1 << 64) - 2)":                  "atomic_add Target=f[1+1] Value=-2 Unused=true",
		"atomic_swap(f[1], 2, ACQ_REL, BLOCK)":              "atomic_swap Order=ACQ_REL Scope=BLOCK Target=f[1+1] Value=2",
		"atomic_max(f[1], 2, ACQUIRE, SYS)":                 "atomic_max Order=ACQUIRE Target=f[1+1] Value=2 Unused=true",
		"atomic_or(f[1], 2, RELAXED)":                       "atomic_or Target=f[1+1] Value=2 Unused=true",
		"atomic_and(f[1], 2)":                               "atomic_and Target=f[1+1] Value=2 Unused=true",
		"atomic_cas(f[1], 2, 3)":                            "atomic_cas Target=f[1+1] Value=3 Second=2",
		"memory_fence()":                                    "memory_fence Order=SC",
		"put(a, 5, 0)":                                      "put PE=0 Target=a[0+8] Value=5",
		"put_nbi(f[0], a[1], qp = 3, pe = 2)":               "put_nbi PE=2 QP=3 Target=f[0+1] Source=a[1+1]",
		"put_signal(a[0], [4], f[1], 2, ADD, 3)":            "put_signal Update=ADD PE=3 Target=a[0+1] Signal=f[1+1] Second=2 Values=[4]",
		"put_signal_nbi(a[0], a[1], f[1], 2, SET, 3, None)": "put_signal_nbi PE=3 Target=a[0+1] Source=a[1+1] Signal=f[1+1] Second=2",
		"signal_op(f[1], 2, ADD, 3, 4)":                     "signal_op Update=ADD PE=3 QP=4 Signal=f[1+1] Second=2",
		"get(a[0], a[1], 2)":                                "get PE=2 Target=a[0+1] Source=a[1+1]",
		"get_nbi(a[0], a[1], 2)":                            "get_nbi PE=2 Target=a[0+1] Source=a[1+1]",
		"remote_store(f[1], 2, 3)":                          "remote_store PE=3 Target=f[1+1] Value=2",
		"remote_add(f[1], 2, 3)":                            "remote_add PE=3 Target=f[1+1] Value=2",
		"remote_load(f[1], 3)":                              "remote_load PE=3 Target=f[1+1]",
		"remote_fetch_add(f[1], 2, 3)":                      "remote_fetch_add PE=3 Target=f[1+1] Value=2",
		"remote_swap(f[1], 2, 3)":                           "remote_swap PE=3 Target=f[1+1] Value=2",
		"remote_cas(f[1], 2, 3, 4)":                         "remote_cas PE=4 Target=f[1+1] Value=3 Second=2",
		"fence()":                                           "fence",
		"quiet(qp = 0)":                                     "quiet QP=0",
		"wait_until(f[1], LE, 2)":                           "wait_until Compare=LE Target=f[1+1] Value=2",
		"signal_wait_until(f[1], GT, 2)":                    "signal_wait_until Compare=GT Target=f[1+1] Value=2",
		"test(f[1], NE, 2)":                                 "test Compare=NE Target=f[1+1] Value=2",
		"signal_fetch(f[1])":                                "signal_fetch Target=f[1+1]",
		"sync_all()":                                        "sync_all",
		"barrier_all(range(2))":                             "barrier_all Values=[0 1]",
		"launch(fence, (), 2, 3, 4, early = True)":          "launch Launch=2 3 4 false true false",
		"launch(fence, cooperative = True)":                 "launch Launch=1 1 0 true false false",
		"spawn(fence, daemon = True)":                       "spawn Launch=0 0 0 false false true",
		"stream_sync(2)":                                    "stream_sync Value=2",
		"stream_wait(1, 2)":                                 "stream_wait Value=1 Second=2",
		"block_sync()":                                      "block_sync",
		"named_sync(1, 2)":                                  "named_sync Value=1 Second=2",
		"named_arrive(count = 2, id = 1)":                   "named_arrive Value=1 Second=2",
		"launch_dependents()":                               "launch_dependents",
		"dependency_sync()":                                 "dependency_sync",
		"grid_sync()":                                       "grid_sync",
		"choose(3)":                                         "choose Value=3",
		"choose(['x', 'y'])":                                "choose Value=2",
		"begin('push', 1, [2])":                             "begin Call=push(1, [2])",
		"end({2: 0, 1: 0})":                                 "end Call={1: 0, 2: 0}",
		"check(True)":                                       "return",
	} {
		if got := summary(startMain(t, call).Op()); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", call, got, want)
		}
	}
	if got := startMain(t, "stream_sync()").Op().Kind; got != ops.StreamSyncAll {
		t.Errorf("stream_sync() has kind %d", got)
	}
}

func TestResults(t *testing.T) {
	for _, c := range []struct {
		body   string
		result protocol.Result
	}{
		{"check(atomic_load(f[0]) == -1)", protocol.Result{Value: -1}},
		{"check(atomic_load(u[0]) == (1 << 64) - 1)", protocol.Result{Value: -1}},
		{"check(read_all(u) == [1, 1 << 63])", protocol.Result{Values: []int64{1, math.MinInt64}}},
		{"check(read_all(a[:1]) == [-1])", protocol.Result{Values: []int64{-1}}},
		{"check(holds(u, 1) == True)", protocol.Result{Value: 1}},
		{"check(test(f[0], EQ, 1) == False)", protocol.Result{}},
		{"check(write(u, 1) == None)", protocol.Result{Value: 1}},
		{"check(choose(range(5, 9)) == 7)", protocol.Result{Value: 2}},
	} {
		if op := startMain(t, c.body).Next(c.result).Op(); op.Kind != ops.Return {
			t.Errorf("%s: %+v", c.body, op.Failure)
		}
	}
	if got := summary(feed(startMain(t, "join(spawn(fence))"), 41).Op()); got != "join Value=41" {
		t.Errorf("got %s", got)
	}
}

// failures runs each body, which must fail on its last line with the verdict and a part of the message.
func failures(t *testing.T, verdict protocol.Verdict, bodies map[string]string) {
	t.Helper()
	for body, want := range bodies {
		s := startMain(t, body)
		for !ended(s) {
			s = feed(s, 0)
		}
		failure, line := s.Op().Failure, mainLine+strings.Count(body, "\n")
		if failure == nil || failure.Verdict != verdict || !strings.Contains(failure.Message, want) || s.Stack()[0].Line != line {
			t.Errorf("%s:\ngot %+v at %v\nwant %s with %q at line %d", body, failure, s.Stack()[0], verdict, want, line)
		}
	}
}

func TestAssertions(t *testing.T) {
	failures(t, protocol.Assertion, map[string]string{
		"check(read(a[0]) == 1, 'stale %d' % 3)": "stale 3",
		"check(None)":                            "check failed",
		"check(0, message = [1])":                "[1]",
		"fail('no', 2, sep = '-')":               "no-2",
	})
}

func TestMisuse(t *testing.T) {
	const frozen = "cannot change a frozen list"
	failures(t, protocol.Misuse, map[string]string{
		"a[8]":                          "index 8 is out of range: a has 8 cells",
		"a[-1]":                         "index -1 is out of range",
		"a[2:3][1]":                     "a[2] has 1 cell",
		"a[1 << 70]":                    "out of range",
		"a[:9]":                         "out of bounds",
		"a[-1:]":                        "out of bounds",
		"a[3:2]":                        "reversed",
		"a[::2]":                        "step",
		"a[4 / 2]":                      "write // instead",
		"a[0] = 1":                      "write(ref[i], value)",
		"a[0] + 1":                      "get its value with read",
		"f[0] < 1":                      "get its value with read",
		"check(f[0])":                   "something that can be false",
		"a.on(1 << 32)":                 "pe is out of range",
		"a.onn(1)":                      "did you mean on?",
		"read(1)":                       "cell must be a reference",
		"write(a, True)":                "write int(x)",
		"write(a, [1, 'x'])":            `must be an int, not "x"`,
		"write(a, 1 << 63)":             "does not fit",
		"write(a, f)":                   "copy(dest, source)",
		"put(a, 1)":                     "missing argument for pe",
		"put(a, 1, None)":               "pe must be an int",
		"put(a, 1, 0, pe = 1)":          "two values for pe",
		"put(a, 1, pee = 1)":            "did you mean pe?",
		"put(a, 1, 1 << 32)":            "pe is out of range",
		"block_sync(1)":                 "want at most 0",
		"wait_until(f[0], 1, EQ)":       "cmp must be one of EQ, NE",
		"atomic_load(f[0], GPU)":        "order must be one of",
		"sync_all(2)":                   "a list of ranks",
		"join(0)":                       "what spawn returned",
		"launch(None)":                  "write f rather than f()",
		"launch(lambda x: 0, args = 1)": "such as (x,)",
		"launch(lambda x: 0)":           "missing argument for x",
		"choose(0)":                     "nothing to choose",
		"choose([])":                    "nothing to choose",
		"begin(1)":                      "want a name",
		"end(main)":                     "cannot hold a function",
		"buffer('b')":                   "only the top level",
		"LIST.append(1)":                frozen,
		"x = []\nspawn(len, args = [x])\nx.append(1)":       frozen,
		"x = [[]]\nlaunch(lambda: x)\nfence()\nx[0] += [1]": frozen,
		"x = [1]\nfor i in x: x.append(read(a[0]))":         "while a loop is running",
		"if read(a[0]): v = 1\nfence()\nv + 1":              "v is used before it is assigned",
		"1 // read(a[0])":                                   "division by zero",
		"[2, 1].sort()":                                     "sorted(x)",
		"struct(n = 1).n = 2":                               "cannot assign",
	})
}

func TestAThreadCannotChangeWhatItWasHanded(t *testing.T) {
	child := startMain(t, "spawn(lambda x: x.append(1), args = ([],))").Op().Launch.Body
	if failure := child.Start(host).Op().Failure; failure == nil || failure.Verdict != protocol.Misuse {
		t.Errorf("got %+v", failure)
	}
}

func TestLimitsOfAThread(t *testing.T) {
	const tooLarge = "a value is too large"
	failures(t, protocol.Unknown, map[string]string{
		"while True: [i for i in range(9)]":                          "the thread does not reach an operation",
		"for i in range(1 << 62): pass":                              "does not reach an operation",
		"sum(range(1 << 62))":                                        "limit of local computation",
		"(lambda g: g(g))(lambda g: g(g))":                           "recursion is too deep",
		"[0] * (1 << 40)":                                            tooLarge,
		"'ab' * (1 << 20)":                                           tooLarge,
		"list(range(1 << 40))":                                       tooLarge,
		"'x'.join(['a' * 100000] * 100000)":                          tooLarge,
		"str([[[0] * 1000] * 1000] * 1000)":                          tooLarge,
		"('a' * 100000).replace('a', 'b' * 100000)":                  "too much memory",
		"('{0}' * 100000).format('b' * 100000)":                      "too much memory",
		"'%s' * 100000 % (('b' * 100000,) * 100000)":                 "too much memory",
		"[[0] * 1000000 for _ in range(1000)]":                       "too much memory",
		"x = 3\nwhile True: x *= x":                                  "an int is too large",
		"int('9' * 100000)":                                          "an int is too large",
		"x = []\nfor _ in range(2000): x = [x]\nfence(); len(x)":     "nested too deeply",
		"x, y = [], []\nx.append(x); y.append(y)\nx == y":            "contains itself",
		"x = (1,)\nfor _ in range(99): x = (x, x)\n{x: 1}":           "limit of local computation",
		"x = set(range(20000))\nfence()\nx.add(-1)\nfence(); len(x)": "too large to change",
		"x = [[] for _ in range(300000)]\nfence(); len(x)":           "too large to save",
	})
}

func TestGarbageIsNotHeldAgainstAThread(t *testing.T) {
	mustReturn(t, startMain(t, "for i in range(120):\n    x = [i] * 100000"))
}

func TestEveryRankOfARunawayGetsTheSameAnswer(t *testing.T) {
	main := mustCompile(t, mustLoad(t, withMain("x = my_pe()\nwhile True:\n    for i in range(3):\n        x += i")), "default", nil).Main
	for pe := range 100 {
		s := main.Start(protocol.Self{PE: pe, PEs: 100})
		if failure := s.Op().Failure; failure.Verdict != protocol.Unknown || s.Stack()[0].Line != mainLine+1 {
			t.Fatalf("rank %d: %+v at %v", pe, failure, s.Stack())
		}
	}
}

func TestResultIsUnusedOnlyIfNothingCanReadIt(t *testing.T) {
	for body, want := range map[string]bool{
		"x = atomic_add(f[1], 1)":                             true,
		"(lambda: atomic_add(f[1], 1))()":                     true,
		"x = atomic_add(f[1], 1); x = 2; check(x)":            true,
		"check(atomic_add(f[1], 1))":                          false,
		"check((lambda: atomic_add(f[1], 1))())":              false,
		"x = atomic_add(f[1], 1); fence(); check(x)":          false,
		"g = lambda: x; x = atomic_add(f[1], 1); check(g())":  false,
		"sorted([1, 2], key = lambda _: atomic_add(f[1], 1))": false,
		"check(list((lambda: [atomic_add(f[1], 1)])())[0])":   false,
		"check((lambda: atomic_add(f[1], 1) or fence())())":   false,
	} {
		if got := startMain(t, body).Op(); got.Kind != ops.AtomicAdd || got.Unused != want {
			t.Errorf("%s gives %s", body, summary(got))
		}
	}
}
