package ranges

import (
	"math/rand/v2"
	"testing"
)

func TestAMapAgreesWithAnArray(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var m Map[int]
		var cells [24]int
		for step := range 8 {
			start := random.Int64N(int64(len(cells)))
			end := start + 1 + random.Int64N(int64(len(cells))-start)
			first, last := m.Carve(start, end, 0)
			if m[first].Start != start || m[last-1].End != end || len(m.Overlapping(start, end)) != last-first {
				t.Fatalf("carving [%d:%d] gives entries %d to %d of %v", start, end, first, last, m)
			}
			for i := first; i < last; i++ {
				m[i].Value += 1 << step
			}
			for ; start < end; start++ {
				cells[start] += 1 << step
			}
		}
		for i, want := range cells {
			if found := m.Overlapping(int64(i), int64(i+1)); len(found) != min(want, 1) || want > 0 && found[0].Value != want {
				t.Fatalf("cell %d is %d, and the map has %v", i, want, found)
			}
		}
	}
}

func TestATreeAgreesWithAnArray(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, widest := range []int64{1, 100, 20_000} {
		var tree Tree[int]
		cells := make([]int, 40_000)
		for step := range 60_000 {
			start, length := random.Int64N(int64(len(cells))), int64(1)
			if step%5000 == 0 || widest == 100 && step%50 == 0 {
				length += random.Int64N(widest)
			}
			end := min(start+length, int64(len(cells)))
			if step%3 == 1 && length == 1 {
				tree.Split(start)
				tree.Split(end)
				value, _ := tree.At(start)
				*value++
				cells[start]++
				continue
			}
			tree.Set(start, end, step)
			for i := start; i < end; i++ {
				cells[i] = step
			}
			if _, stop := tree.At(start); stop != end {
				t.Fatalf("[%d:%d] has been set, and its range ends at %d", start, end, stop)
			}
			if step%5000 == 0 {
				compare(t, &tree, cells)
			}
		}
		compare(t, &tree, cells)
	}
}

func compare(t *testing.T, tree *Tree[int], cells []int) {
	t.Helper()
	for i, want := range cells {
		if got, end := tree.At(int64(i)); *got != want || end <= int64(i) {
			t.Fatalf("cell %d is %d, and the tree has %d up to %d", i, want, *got, end)
		}
	}
}
