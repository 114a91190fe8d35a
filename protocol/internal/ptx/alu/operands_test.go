package alu

import (
	"math"
	"math/rand/v2"
	"strings"
)

// The device's checksums depend on every operand made here. A change to this file needs a new table.

// operands are the four sources of one trial.
type operands [4]uint64

// operandSet names the operands that an instruction is tried on, by the types of its sources, as in "f32 f32 u32".
func operandSet(in instruction, op Operation) string {
	var written string
	for _, part := range in.parts() {
		if _, ok := TypeOf(part); ok {
			written = part
		}
	}
	names := []string{"u32", "u32", "u32", "u32"}
	for i, t := range op.Sources {
		switch {
		case t.Kind == Float:
			names[i] = map[uint8]string{32: "f32", 64: "f64"}[t.Bits]
		case t.Bits == types[written].Bits && strings.Contains(written, "f") && !strings.HasPrefix(in.name, "slct"):
			names[i] = written
		case t.Bits <= 16:
			names[i] = "u16"
		case t.Bits == 64:
			names[i] = "u64"
		}
	}
	if strings.HasPrefix(in.name, "set") {
		return "few " + names[0] + " " + names[1] + " u32 u32"
	}
	return "many " + strings.Join(names, " ")
}

// makeOperands gives every pair of edges, and then random operands. The bits above each type are noise.
func makeOperands(set string) []operands {
	words := strings.Fields(set)
	trials, names := make([]operands, map[string]int{"few": 2048, "many": 8192}[words[0]]), words[1:]
	random := rand.New(rand.NewPCG(1, 2))
	var edges [4][]uint64
	for i, name := range names {
		edges[i] = edgesOf(name)
	}
	for i := range trials {
		x := &trials[i]
		for j, name := range names {
			x[j] = randomOperand(random, name, edges[j])
		}
		if i < len(edges[0])*len(edges[1]) {
			x[0], x[1] = edges[0][i%len(edges[0])], edges[1][i/len(edges[0])]
		} else if n, lanes := floatType(names[0]); lanes == 1 && names[1] == names[0] {
			relate(random, n, x)
		}
		for j, name := range names {
			if _, lanes := floatType(name); lanes == 2 && x[j]>>(types[name].Bits/2) == 0 {
				x[j] |= randomOperand(random, name, edges[j]) << (types[name].Bits / 2)
			}
			x[j] = x[j]&types[name].mask() | random.Uint64()<<types[name].Bits
		}
	}
	return trials
}

func edgesOf(name string) []uint64 {
	n, _ := floatType(name)
	if n == nil {
		top := types[name].mask()
		return []uint64{
			0, 1, 2, 3, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 127, 128, 255, 256, 257, 0x7fff, 0x8000, 0xffff, 0x10000,
			0x7fffff, 0x800000, 1<<24 + 1, 1<<31 - 1, 1 << 31, 1<<32 - 1, 1 << 32, 1<<53 + 1,
			top >> 1, top>>1 + 1, top>>1 + 2, top - 128, top - 31, top - 2, top - 1, top,
		}
	}
	normal := uint64(1) << n.fraction
	var edges []uint64
	if n == f64 { // These round to the least normal f32, but only the last would do so at full precision.
		edges = []uint64{math.Float64bits(0x1.fffffep-127), math.Float64bits(0x1.fffffe8p-127), math.Float64bits(0x1.ffffffp-127)}
	}
	for _, m := range []uint64{
		0, 1, 3, normal >> 1, normal - 1, normal, normal + 1, 2*normal - 1,
		n.one() - normal, n.one() - 2, n.one() - 1, n.one(), n.one() + 1, n.one() + normal>>1, n.one() + normal,
		n.largest - normal, n.largest, n.infinity(), n.infinity() + 5, n.infinity() + normal>>1 + normal>>3, n.nan(),
	} {
		edges = append(edges, m, m|n.sign)
	}
	return edges
}

func randomOperand(random *rand.Rand, name string, edges []uint64) uint64 {
	n, _ := floatType(name)
	x, kind := random.Uint64(), random.IntN(8)
	// A run of zeros or ones, give or take one, makes ties and long carries.
	if run := ones(random.Uint64N(uint64(types[name].Bits))); random.IntN(2) == 0 {
		x = x&^run + random.Uint64N(3) - 1
	}
	switch {
	case kind < 2:
		return edges[random.IntN(len(edges))]
	case kind < 4:
		return x
	case n == nil && kind < 6:
		return random.Uint64N(80) - 10
	case n == nil:
		return uint64(int64(x) >> random.IntN(64))
	}
	// These exponents are where some format or integer type begins or ends.
	exponents := []int{-1074, -1022, -149, -133, -126, -24, -14, -9, -6, 0, 0, 2, 7, 8, 15, 23, 31, 52, 63, 127}
	exponent := min(max(exponents[random.IntN(len(exponents))]+random.IntN(4)-2+n.bias, 0), 2*n.bias)
	if kind == 7 { // Just below a power of two, rounding can change the exponent.
		x |= ones(uint64(n.fraction)) &^ ones(random.Uint64N(uint64(n.fraction)))
	}
	return x&(n.sign|ones(uint64(n.fraction))) | uint64(exponent)<<n.fraction
}

// relate changes some trials so that a sum cancels, or a product or a quotient is near the least normal number.
func relate(random *rand.Rand, n *format, x *operands) {
	a, b, normal := n.value(x[0]), n.value(x[1]), n.value(1<<n.fraction)
	near := func(v float64) uint64 {
		off := random.Uint64N(3) - 1
		if math.IsNaN(v) { // Hosts differ in the NaNs that they make.
			return 0
		}
		return n.round(v, nearestEven) + off
	}
	switch random.IntN(10) {
	case 0:
		x[1] = near(-a)
	case 1:
		x[2] = near(-a * b)
	case 2:
		x[1], x[2] = near(normal/a), 0
	case 3:
		x[0] = near(normal * b)
	}
}
