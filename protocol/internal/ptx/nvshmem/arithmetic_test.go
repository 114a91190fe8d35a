package nvshmem

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

func reduceOne(operator string, t heap.Type, operands ...int64) int64 {
	var lists [][]int64
	for _, operand := range operands {
		lists = append(lists, []int64{operand})
	}
	return reduceAll(operator, t, lists)[0]
}

func TestReductions(t *testing.T) {
	f := func(x float64) int64 { return int64(math.Float32bits(float32(x))) }
	d := func(x float64) int64 { return int64(math.Float64bits(x)) }
	const opaque = protocol.Opaque
	for _, c := range []struct {
		operator string
		t        heap.Type
		operands []int64
		want     int64
	}{
		{"sum", heap.I8, []int64{100, 100}, -56},
		{"prod", heap.U16, []int64{256, 257}, 256},
		{"max", heap.U64, []int64{-1, 1}, -1},
		{"max", heap.I64, []int64{-1, 1}, 1},
		{"min", heap.I32, []int64{3, -1, 1}, -1},
		{"and", heap.U8, []int64{6, 3}, 2},
		{"or", heap.U8, []int64{6, 3}, 7},
		{"xor", heap.U8, []int64{6, 3}, 5},
		{"sum", heap.I32, []int64{1, opaque}, opaque},
		{"sum", heap.F32, []int64{f(0.5), f(100), f(-3)}, f(97.5)},
		{"sum", heap.F32, []int64{f(1e9), f(1)}, f(1e9)},
		{"sum", heap.F32, []int64{f(1e9), f(1), f(-1e9)}, opaque},
		{"sum", heap.F32, []int64{1, 1}, opaque},
		{"sum", heap.F16, []int64{0x3c00, 0x4000, 0x4200}, 0x4600},
		{"prod", heap.BF16, []int64{0x3f80, 0x4000, 0x4040}, 0x40c0},
		{"prod", heap.F64, []int64{d(1.5), d(-2), d(5)}, d(-15)},
		{"prod", heap.F32, []int64{f(0x1p100), f(0x1p-100), f(0x1p100)}, opaque},
		{"max", heap.F32, []int64{f(math.Inf(-1)), f(-2), f(-3)}, f(-2)},
		{"min", heap.F64, []int64{d(0), d(math.Copysign(0, -1))}, opaque},
		{"min", heap.F32, []int64{f(math.NaN()), f(1)}, opaque},
	} {
		if got := reduceOne(c.operator, c.t, c.operands...); got != c.want {
			t.Errorf("the %s of %s %#x is %#x, want %#x", c.operator, c.t, c.operands, got, c.want)
		}
	}
}

func TestAKnownResultIsThatOfEveryOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, typ := range []heap.Type{heap.F16, heap.BF16, heap.F32, heap.F64} {
		f := formats[typ]
		for _, operator := range []string{"sum", "prod", "min", "max"} {
			apply, known := floatOperator(operator, typ), 0
			for range 3000 {
				v := make([]int64, 4)
				spread := 1 + random.IntN(1<<random.IntN(f.exponent+1))
				centre := []int{f.bias(), random.IntN(1 << f.exponent)}[random.IntN(2)]
				for i := range v {
					exponent := min(max(centre+random.IntN(spread)-spread/2, 0), 1<<f.exponent-1)
					v[i] = int64((random.IntN(2)<<f.exponent|exponent)<<3|random.IntN(8)) << (f.fraction - 3)
				}
				want := reduceOne(operator, typ, v...)
				if want == protocol.Opaque {
					continue
				}
				known++
				random.Shuffle(len(v), func(i, j int) { v[i], v[j] = v[j], v[i] })
				pair := apply(v[0], v[1])
				if chain, tree := apply(apply(pair, v[2]), v[3]), apply(pair, apply(v[2], v[3])); chain != want || tree != want {
					t.Fatalf("the %s of %s %#x is said to be %#x, and can be %#x or %#x", operator, typ, v, want, chain, tree)
				}
			}
			if known < 100 {
				t.Errorf("only %d results of %s on %s are known", known, operator, typ)
			}
		}
	}
}
