package star_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// Each condition is tried on every pair of small ranges. It says whether some pair must be enough to decide it.
func TestAStateStandsForEveryValueOfItsRange(t *testing.T) {
	for condition, decidable := range map[string]bool{
		"a < b": true, "a <= b": true, "a > b": true, "a >= b": true, "a == b": true, "a != b": true, "not a": true, "a and not b": true,
		"0 in [a, b]": true, "a not in (b, 2)": true, "[a, b] == [1, 2]": true, "(a, 1) != (b, 1)": true, "(a > 0) == (b > 0)": true,
		"all([a, b > 0])": true, "any([a > 1, b])": true, "min(a, b) > 0": true, "max([a, b]) == 2": true, "sum([a, b, 1]) > 2": true,
		"int(a > 0) + int(bool(b)) == 2": true, "a - b > 0": true, "a * b > 1": true, "a // 2 == 0": true, "a % 2 + b > 1": true,
		"a >> 1 == 1": true, "a << 2 > b": true, "a & b < 2": true, "a | b > 1": true, "a | b < 3": true, "a + 0.5 > b": false, "a < 1.5": false,
		"len([x for x in [a, b] if x > 0]) == 2": true, "{0: a, 1: b}[1] > 0": true, "([a] + [b])[1:][0] > 0": true, "(lambda: a)() > 0": true,
		"[y for _, y in enumerate(reversed([a, b]))][0] > 0": true, "list({0: a}.values())[0] > 0": true,
		"type(a) == 'int'": false, "str([a]) == '[1]'": false, "[7, 8, 9][a] == 8": false, "a in {1: 2}": false, "len(set([a, b])) == 1": false,
		"sorted([a, b])[0] == 1": false, "6 // a > 1": false, "1 << a > 1": false, "a ^ b == 0": false, "-a > 0": false, "[[a]] == [[b]]": false,
		"abs(a) == 1": false, "len([0] * a) == 1": false, "[a, b].index(1) == 0": false, "struct(v = a) == struct(v = b)": false, "a in range(2)": false,
	} {
		source := fmt.Sprintf("word = flags('word')\ndef main():\n    a = atomic_load(word)\n    b = atomic_load(word)\n    atomic_store(word, 1 if %s else 0)\n", condition)
		spec, err := star.Load("spec.star", star.Options{Overlay: map[string]string{"spec.star": source}})
		if err != nil {
			t.Fatal(err)
		}
		p, err := spec.Compile(spec.Cases()[0].Name, nil)
		if err != nil {
			t.Fatal(err)
		}
		first, decided := p.Main.Start(protocol.Self{PEs: 1, Blocks: 1, Threads: 1}), false
		for _, a := range smallRanges() {
			for _, b := range smallRanges() {
				stored := storedWithin(first, a, b)
				decided = decided || len(stored) == 1 && a[0] < a[1] && b[0] < b[1]
				if x, y, missed := missedBy(first, a, b, stored); missed {
					t.Fatalf("%s: with a in %v and b in %v it gives %v, which leaves out a = %d and b = %d", condition, a, b, stored, x, y)
				}
			}
		}
		if decidable && !decided {
			t.Errorf("%s: no ranges decide it", condition)
		}
	}
}

func smallRanges() (ranges [][2]int64) {
	for low := int64(-2); low <= 3; low++ {
		for high := low; high <= 3; high++ {
			ranges = append(ranges, [2]int64{low, high})
		}
	}
	return ranges
}

// storedWithin returns what the thread may store after loads in two ranges, or nil if it cannot tell.
func storedWithin(first protocol.State, a, b [2]int64) (stored []int64) {
	for _, second := range first.(protocol.Ranges).NextWithin(a[0], a[1]) {
		for _, third := range second.(protocol.Ranges).NextWithin(b[0], b[1]) {
			stored = append(stored, third.Op().Value)
		}
	}
	return stored
}

func missedBy(first protocol.State, a, b [2]int64, stored []int64) (x, y int64, missed bool) {
	for x = a[0]; x <= a[1] && stored != nil; x++ {
		for y = b[0]; y <= b[1]; y++ {
			op := first.Next(protocol.Result{Value: x}).Next(protocol.Result{Value: y}).Op()
			if op.Kind != ops.AtomicStore || !slices.Contains(stored, op.Value) {
				return x, y, true
			}
		}
	}
	return 0, 0, false
}
