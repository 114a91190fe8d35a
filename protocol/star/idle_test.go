package star_test

import (
	"testing"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

type idler interface {
	Differences(from protocol.State) (depth int, registers uint64)
	Leaves(depth int, registers uint64) bool
	With(depth int, registers uint64, from protocol.State) protocol.State
}

// Two threads load different values and come to a fence. For as long as the first is said to leave alone what they differ in, it
// must stand for the second. The number is that of the operations, from that fence on, at which it is said to.
func TestAStateStandsForThoseThatDifferInIdleVariables(t *testing.T) {
	for body, want := range map[string]int{
		"x = look(); fence(); check(x < 9)":                                     0,
		"x = look(); fence(); fence(); fence(); check(x < 9)":                   2,
		"x = look(); fence(); look(); check(x < 9)":                             0,
		"x = look(); fence(); look(); read(a[0]); fence(); check(x < 9)":        3,
		"x = look(); fence(); read(f[0:2]); check(x < 9)":                       0,
		"x = look(); fence(); stop(); check(x < 9)":                             1,
		"x = look(); fence(); stop_if(True); check(x < 9)":                      0,
		"x = look(); fence(); recur(1); check(x < 9)":                           0,
		"x = look(); fence(); write(a[0], x)":                                   0,
		"x = look(); fence(); x = look() or x; fence(); check(x < 9)":           0,
		"x = look(); y = (x, 1); z = [2]; fence(); fence(); print(x, y, z)":     1,
		"z = [[2]]; w = z[0]; x = look() << 40; stop(); stop(); print(x, z, w)": 1,
		"x = [look()]; fence(); fence(); print(x)":                              0,
		"x = look(); fence(); fence(); print(lambda: x)":                        0,
		"keep(look())": 1,
		"x = look()\nfor i in range(3): fence()\nprint(x)":           0,
		"x = look(); fence()\nif look(): x = 0\nfence(); print(x)":   0,
		"x = look(); fence()\nif look(): return\nfence(); print(x)":  0,
		"x = look(); fence()\nif not LIST: x = 0\nfence(); print(x)": 1,
		"x = look(); fence(); choose([3, 4]); fence(); check(x < 9)": 2,
	} {
		first := mustCompile(t, mustLoad(t, withMain(body)+`
def look(): return atomic_load(f[0])
def stop(): fence()
def stop_if(stops): return fence() if stops else None
def recur(n): return recur(n - 1) if n else None
def keep(x): fence(); fence(); return x
`), "default", nil).Main.Start(host)
		one, other := feed(first, 1), feed(first, 300)
		shelved, got := other, 0
		depth, registers := one.(idler).Differences(other)
		for ; registers != 0 && one.(idler).Leaves(depth, registers); got++ {
			if one, other = feed(one, 0), feed(other, 0); one.(idler).With(depth, registers, shelved) != other {
				t.Errorf("%s: after %d operations it does not stand for the other", body, got+1)
			}
		}
		for one.Op().Kind != ops.Return && one.Op().Kind != ops.Fail {
			one = feed(one, 0)
		}
		if one.(idler).With(depth, registers, shelved) != one {
			t.Errorf("%s: it takes variables after its end", body)
		}
		if got != want {
			t.Errorf("%s: it leaves them alone at %d operations, want %d", body, got, want)
		}
	}
}
