package record

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestIndexMatchesAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var x index
		plain, stride := map[int32]int32{}, rapid.SampledFrom([]int32{1, 8, 1 << 20}).Draw(t, "stride")
		for i, n := range rapid.SliceOf(rapid.Int32Range(-40, 40)).Draw(t, "keys") {
			key := n * stride
			if got := x.get(key); got != plain[key] {
				t.Fatalf("key %d has %d, want %d", key, got, plain[key])
			}
			plain[key] = int32(i + 1)
			x.set(key, plain[key])
		}
	})
}

func TestConflictsComeBackAsTheyWere(t *testing.T) {
	var list Conflicts
	for _, c := range []Conflict{
		{Earlier: 1, Later: 2}, {Earlier: 1, Later: 3, Copy: 7, Stored: true, Proxy: true}, {Earlier: 2, Later: 3, OrderOnly: true},
		{Earlier: 2, Later: 4, Sent: 9, Stored: true}, {Earlier: 3, Later: 5, Copy: 1 << 28}, {Earlier: 3, Later: 6, Copy: math.MaxInt32},
	} {
		if list.add(c); list.At(list.Last()) != c || !list.IsAt(list.Last(), c.Later) {
			t.Errorf("%+v has become %+v", c, list.At(list.Last()))
		}
	}
}

func TestResultsComeBackAsTheyWere(t *testing.T) {
	r := recorder{Run: &Run{}}
	numbers := []int64{0, -1, math.MaxInt32, math.MaxInt32 + 1, math.MaxInt32 + 1, math.MinInt64, math.MinInt32}
	events := make([]Event, len(numbers))
	for i, n := range numbers {
		r.noteNumber(&events[i], n)
	}
	for i, n := range numbers {
		if got := r.ResultOf(&events[i]).Value; got != n {
			t.Errorf("%d has become %d", n, got)
		}
	}
}
