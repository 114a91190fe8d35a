package alu

import (
	"encoding/binary"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var export = flag.String("export", "", "write the kernels and operands for testdata/record.py to this folder")

func TestExport(t *testing.T) {
	if *export == "" {
		t.Skip("needs -export")
	}
	files := map[string][]byte{}
	for i, trial := range deviceTrials() {
		set := operandSet(trial.instruction, trial.op)
		if files[set] == nil {
			files[set], _ = binary.Append(nil, binary.LittleEndian, makeOperands(set))
		}
		files["index"] = fmt.Appendf(files["index"], "%s\t%s\t%s\n", trial.name, set, kernel(i, trial))
	}
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(*export, name), data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// kernel gives, on one line, an entry in which each thread reads four operands, and writes a result and a second one.
func kernel(number int, trial deviceTrial) string {
	var b strings.Builder
	fmt.Fprintf(&b, ".visible .entry k%d(.param .u64 in, .param .u64 out) { .shared .align 16 .b8 cells[4096];", number)
	b.WriteString(".reg .pred q, r1, a1, b1, c1, d1; .reg .b16 r16, a16, b16, c16, d16; .reg .b32 t, s, r32, a32, b32, c32, d32;" +
		".reg .b64 i, o, r64, a64, b64, c64, d64; ld.param.u64 i, [in]; ld.param.u64 o, [out];" +
		"mov.u32 t, %ctaid.x; mov.u32 s, %tid.x; mad.lo.u32 t, t, 256, s; mad.wide.u32 i, t, 32, i; mad.wide.u32 o, t, 16, o;" +
		"mov.u32 t, cells; mad.lo.u32 s, s, 16, t;")
	for i, x := range "abcd" {
		fmt.Fprintf(&b, "ld.global.b64 %[1]c64, [i+%[2]d]; ld.global.b32 %[1]c32, [i+%[2]d]; ld.global.b16 %[1]c16, [i+%[2]d];"+
			"and.b32 t, %[1]c32, 1; setp.ne.b32 %[1]c1, t, 0;", x, 8*i)
	}
	if trial.atomic {
		b.WriteString(atomicCode(trial))
	} else {
		b.WriteString(operationCode(trial))
	}
	return b.String() + "ret; }"
}

// registerBits gives the width of the register that holds a type.
func registerBits(t Type) uint8 {
	if t.Bits == 8 {
		return 16
	}
	return t.Bits
}

func operationCode(trial deviceTrial) (code string) {
	op, width := trial.op, registerBits(trial.op.Result)
	registers := []string{fmt.Sprint("r", width)}
	for i, t := range op.Sources {
		registers = append(registers, fmt.Sprintf("%c%d", 'a'+i, registerBits(t)))
	}
	setsTwo := op.Second != nil && !op.WritesCarry
	if setsTwo {
		registers[0] += "|q"
	}
	if op.ReadsCarry {
		code += fmt.Sprintf("and.b32 t, %c32, 1; add.cc.u32 t, t, -1;", 'a'+len(op.Sources))
	}
	if trial.name == "lop3.b32" { // Its table must be a constant.
		code += "and.b32 t, d32, 255;"
		for table := range 256 {
			code += fmt.Sprintf("setp.eq.b32 q, t, %[1]d; @q lop3.b32 r32, a32, b32, c32, %[1]d;", table)
		}
	} else {
		code += trial.name + " " + strings.Join(registers, ", ") + ";"
	}
	switch {
	case op.WritesCarry:
		code += "addc.u32 t, 0, 0; st.global.b32 [o+8], t;"
	case setsTwo:
		code += "selp.b32 t, 1, 0, q; st.global.b32 [o+8], t;"
	}
	if width == 1 {
		return code + "selp.b32 t, 1, 0, r1; st.global.b32 [o], t;"
	}
	return code + fmt.Sprintf("st.global.b%[1]d [o], r%[1]d;", width)
}

// atomicCode applies an atomic with the operand b to a cell that holds a.
func atomicCode(trial deviceTrial) string {
	var code string
	switch parts := trial.parts(); {
	case parts[0] == "cp":
		code = "st.shared.v2.b64 [s], {0, 0}; st.shared.bN [s], bN; st.global.bN [o], aN; fence.proxy.async;" +
			"OP [o], [s], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
	case slices.Contains(parts, "shared"):
		code = "st.shared.bN [s], aN; OP rN, [s], bN; ld.shared.bN rN, [s]; st.global.bN [o], rN;"
	default:
		code = "st.global.bN [o], aN; OP rN, [o], bN;"
	}
	return strings.NewReplacer("OP", trial.name, "N", fmt.Sprint(trial.op.Result.Bits)).Replace(code)
}
