package alu

import (
	"math"
	"math/big"
	"slices"
	"testing"
)

// An H100 lacks these instructions, so they are checked against math/big.
func TestBlackwellInstructionsAgreeWithExactArithmetic(t *testing.T) {
	sets := map[string][]operands{}
	for _, in := range accepted() {
		if !needsBlackwell(in) {
			continue
		}
		op, _ := in.lookUp()
		set, parts := operandSet(in, op), in.parts()
		if sets[set] == nil {
			sets[set] = makeOperands(set)
		}
		for _, x := range sets[set] {
			var want uint64
			switch parts[0] {
			case "cvt":
				want = exactTF32(parts, x[0])
			case "min", "max":
				want = exactExtreme(parts, x[:3])
			default:
				want = exactLane(parts, x[0], x[1], x[2]) | exactLane(parts, x[0]>>32, x[1]>>32, x[2]>>32)<<32
			}
			if got := op.Apply(x[0], x[1], x[2], x[3]); got != want {
				t.Fatalf("%s of %x is %x, want %x", in.name, x, got, want)
			}
		}
	}
	if len(sets) == 0 {
		t.Fatal("nothing was checked")
	}
}

func singleOperand(parts []string, bits uint64) float64 {
	x := float64(math.Float32frombits(uint32(bits)))
	if slices.Contains(parts, "ftz") && math.Abs(x) < 0x1p-126 {
		return math.Copysign(0, x)
	}
	return x
}

func bigMode(parts []string) big.RoundingMode {
	modes := map[string]big.RoundingMode{"rz": big.ToZero, "rm": big.ToNegativeInf, "rp": big.ToPositiveInf}
	return modes[parts[1]]
}

// roundExactly gives the f32 bits of x with so many significant bits, and fewer if it is subnormal.
func roundExactly(x *big.Float, precision uint, mode big.RoundingMode, flush bool) uint64 {
	rounded := func(x *big.Float) float64 {
		r, _ := new(big.Float).SetPrec(precision).SetMode(mode).Set(x).Float64()
		return r
	}
	r := rounded(x)
	switch {
	case flush && math.Abs(r) < 0x1p-126:
		r = math.Copysign(0, r)
	case x.MantExp(nil) <= -126: // Adding the least normal number lines up the digits.
		normal := math.Copysign(0x1p-126, r)
		r = math.Copysign(rounded(new(big.Float).SetPrec(600).Add(x, big.NewFloat(normal)))-normal, r)
	case math.Abs(r) > math.MaxFloat32 && !x.IsInf():
		if mode == big.ToZero || mode == big.ToNegativeInf && r > 0 || mode == big.ToPositiveInf && r < 0 {
			r = math.Copysign(math.MaxFloat32, r)
		} else {
			r = math.Inf(x.Sign())
		}
	}
	return uint64(math.Float32bits(float32(r)))
}

func exactLane(parts []string, a, b, c uint64) uint64 {
	x, y, z := singleOperand(parts, a), singleOperand(parts, b), singleOperand(parts, c)
	switch parts[0] {
	case "add":
		y, z = 1, y
	case "sub":
		y, z = 1, -y
	case "mul":
		z = math.Copysign(0, x*y)
	}
	if math.IsNaN(x*y + z) {
		return singleNaN
	}
	sum := new(big.Float).SetPrec(600).SetMode(bigMode(parts))
	sum.Add(new(big.Float).Mul(big.NewFloat(x), big.NewFloat(y)), big.NewFloat(z))
	if sum.Sign() == 0 && bigMode(parts) == big.ToNegativeInf && (math.Signbit(x*y) || math.Signbit(z)) {
		return 1 << 31
	}
	return roundExactly(sum, 24, bigMode(parts), slices.Contains(parts, "ftz"))
}

func exactTF32(parts []string, a uint64) uint64 {
	const largest = 0x1.ffcp127
	x := singleOperand(parts, a)
	if math.IsNaN(x) {
		return singleNaN &^ 0x1fff
	}
	if slices.Contains(parts, "relu") {
		x = max(x, 0)
	}
	return roundExactly(big.NewFloat(min(max(x, -largest), largest)), 11, bigMode(parts), false)
}

func exactExtreme(parts []string, sources []uint64) uint64 {
	var numbers []float64
	for _, source := range sources {
		x := singleOperand(parts, source)
		if slices.Contains(parts, "abs") {
			x = math.Abs(x)
		}
		if !math.IsNaN(x) {
			numbers = append(numbers, x)
		}
	}
	if len(numbers) == 0 || len(numbers) < len(sources) && slices.Contains(parts, "NaN") {
		return singleNaN
	}
	r := slices.Min(numbers)
	if parts[0] == "max" {
		r = slices.Max(numbers)
	}
	return roundExactly(big.NewFloat(r), 24, big.ToZero, false)
}
