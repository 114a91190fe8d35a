package alu

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"
)

// deviceTrial is an instruction that an H100 has, with the operation that should give its results.
type deviceTrial struct {
	instruction
	op     Operation
	atomic bool
}

var atomics = []string{
	"atom global|shared add|min|max u32|s32|u64",
	"atom global|shared min|max s64",
	"atom global|shared inc|dec u32",
	"atom global|shared and|or|xor|exch b32|b64",
	"atom global|shared add f32|f64",
	"atom global|shared add noftz f16|f16x2|bf16|bf16x2",
	"cp.reduce.async.bulk.global.shared::cta.bulk_group add f32|f64",
	"cp.reduce.async.bulk.global.shared::cta.bulk_group add noftz f16|bf16",
	"cp.reduce.async.bulk.global.shared::cta.bulk_group min|max f16|bf16",
}

// needsBlackwell says whether an instruction came after the H100.
func needsBlackwell(in instruction) bool {
	parts := in.parts()
	return slices.Contains(parts, "f32x2") || among(parts[0], "min", "max") && in.sources == 3 ||
		slices.Contains(parts, "tf32") && slices.Contains(parts, "satfinite") && !slices.Contains(parts, "rna")
}

func deviceTrials() (trials []deviceTrial) {
	for _, in := range accepted() {
		if op, _ := in.lookUp(); op.Apply != nil && !needsBlackwell(in) {
			trials = append(trials, deviceTrial{instruction: in, op: op})
		}
	}
	for _, pattern := range atomics {
		for _, name := range expand(pattern) {
			parts := strings.Split(strings.Replace(name, ".noftz", "", 1), ".")
			operator, typ := parts[len(parts)-2], parts[len(parts)-1]
			if operator == "add" && parts[0] == "cp" {
				operator = "add.noftz"
			} else if operator == "add" && parts[1] == "shared" {
				operator = "add.shared"
			}
			update, _ := Atomic(operator, typ)
			t := Type{Bits: types[typ].Bits}
			op := uniform(func(a, b, _, _ uint64) uint64 { return update(a, b) }, t, 2)
			trials = append(trials, deviceTrial{instruction{name, 2}, op, true})
		}
	}
	return trials
}

// results gives what the trial's kernel should write.
func (trial deviceTrial) results(t *testing.T, all []operands) []byte {
	op, stored := trial.op, Type{Bits: registerBits(trial.op.Result)}.mask()
	out := make([]byte, 16*len(all))
	for i, x := range all {
		if op.ReadsCarry {
			x[len(op.Sources)] &= 1
		}
		r := op.Apply(x[0], x[1], x[2], x[3])
		if r != op.Result.extend(r) {
			t.Fatalf("%s of %x gives %x, which is not extended as its type says", trial.name, x, r)
		}
		binary.LittleEndian.PutUint64(out[16*i:], r&stored)
		if op.Second != nil {
			binary.LittleEndian.PutUint64(out[16*i+8:], op.Second(x[0], x[1], x[2], x[3]))
		}
	}
	return out
}

func TestResultsAreThoseOfAnH100(t *testing.T) {
	table, err := os.ReadFile("testdata/h100.txt")
	if err != nil {
		t.Fatal(err)
	}
	checksums := map[string]string{}
	for line := range strings.Lines(string(table)) {
		name, checksum, _ := strings.Cut(strings.TrimSpace(line), " ")
		checksums[name] = checksum
	}
	sets := map[string][]operands{}
	for _, trial := range deviceTrials() {
		set := operandSet(trial.instruction, trial.op)
		if sets[set] == nil {
			sets[set] = makeOperands(set)
		}
		if got := fmt.Sprintf("%08x", crc32.ChecksumIEEE(trial.results(t, sets[set]))); got != checksums[trial.name] {
			t.Errorf("the results of %s have the checksum %s, and the device's have %q", trial.name, got, checksums[trial.name])
		}
		delete(checksums, trial.name)
	}
	for name := range checksums {
		t.Errorf("%s is no longer known", name)
	}
}
