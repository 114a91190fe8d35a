package parse

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const header = ".version 9.2\n.target sm_90a, debug\n.address_size 64\n"

func mustParse(t *testing.T, text string) *Module {
	t.Helper()
	m, err := Parse("k.ptx", text)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		g, _ := json.Marshal(got)
		w, _ := json.Marshal(want)
		t.Errorf("%s:\n got %s\nwant %s", what, g, w)
	}
}

func inKernel(body string) string { return header + ".entry k {\n" + body + "\n}\n" }

func statements(t *testing.T, body string) []Statement {
	t.Helper()
	return mustParse(t, inKernel(body)).Functions[0].Body.Statements
}

func name(text string) Operand { return Operand{Kind: Name, Name: text} }

func whole(n int64) Operand { return Operand{Kind: Integer, Bits: uint64(n)} }

func group(kind OperandKind, items ...Operand) Operand { return Operand{Kind: kind, Items: items} }

func TestInstructions(t *testing.T) {
	load := Instruction{
		Guard: "%p1", Unless: true, Opcode: "ld", Modifiers: []string{"global", "L1::no_allocate", "v2", "u32"},
		Operands: []Operand{group(Vector, name("a"), name("_")), {Kind: Address, Name: "%rd1", Offset: -8}},
	}
	for text, want := range map[string]Instruction{
		"@!%p1 ld.global.L1::no_allocate.v2.u32 {a, _}, [%rd1+-8];":                    load,
		"@ ! %p1 ld .global/* ; */.L1::no_allocate .v2.u32{a,_},[ %rd1 - 2*4 ] ;;// x": load,
		"ret;": {Opcode: "ret"},
		"setp a|b, %tid.x, -c, !p;": {Opcode: "setp", Operands: []Operand{
			group(Pair, name("a"), name("b")), name("%tid.x"), {Name: "c", Negated: true}, {Name: "p", Negated: true},
		}},
		"mov table+8, [16], 0f3F80000E, 1.5, -0d3FF0000000000000, .5e+1, (1+2), -WARP_SZ;": {Opcode: "mov", Operands: []Operand{
			{Name: "table", Offset: 8}, {Kind: Address, Offset: 16}, {Kind: Single, Bits: 0x3F80000E}, {Kind: Double, Bits: math.Float64bits(1.5)},
			{Kind: Double, Bits: math.Float64bits(-1)}, {Kind: Double, Bits: math.Float64bits(5)}, whole(3), whole(-32),
		}},
		"cp.2d.shared::cluster [m, {x, 1}];": {Opcode: "cp", Modifiers: []string{"2d", "shared::cluster"}, Operands: []Operand{
			{Kind: Address, Name: "m", Items: []Operand{group(Vector, name("x"), whole(1))}},
		}},
		"call (r), f, (1), ();": {Opcode: "call", Operands: []Operand{group(List, name("r")), name("f"), group(List, whole(1)), group(List)}},
	} {
		got := statements(t, text)
		want.Line, want.Start, want.OperandsAt = 5, strings.Index(inKernel(text), text), got[0].(*Instruction).OperandsAt
		want.End = want.Start + strings.LastIndex(strings.TrimSuffix(text, ";// x"), ";") + 1
		same(t, text, got, []Statement{&want})
	}
}

// The values are those that ptxas 13.2 gives.
func TestConstantExpressions(t *testing.T) {
	for text, want := range map[string]int64{
		"1+2*3": 7, "8-2-1": 5, "1<<2+1": 8, "1|2^3&2": 1, "010": 8, "0b11": 3, "0x1E+1": 31, "-7/2": -3, "-7 % 3": 0, "7 % -3": 7,
		"-8>>1": -4, "~0>>1": math.MaxInt64, "-1U>>1": math.MaxInt64, "0xFFFFFFFFFFFFFFFF>>1": math.MaxInt64, "(-1&-1)>>1": -1,
		"(.u64)-1>>63": 1, "(.s64)~0>>63": -1, "-1<1": 1, "-1<1U": 0, "2>=3": 0, "2<=3": 1, "3>2": 1, "1!=1": 0, "1==1": 1, "!5": 0,
		"1&&0": 0, "0||2": 1, "0?1:1?2:3": 2, "(1?-1:0U)>>1": -1, "1.0+2.0*3.0-8.0/2.0==3.0": 1,
	} {
		same(t, text, statements(t, "mov "+text+";")[0].(*Instruction).Operands, []Operand{whole(want)})
	}
}

func TestVariables(t *testing.T) {
	for text, want := range map[string]Variable{
		".extern .shared .align 16 .b8 x[];":                                        {Space: Shared, Type: "b8", Align: 16, Array: true, Extern: true},
		".common .global.v4.u16 x[3][2];":                                           {Space: Global, Type: "u16", Vector: 4, Size: 48, Align: 8, Array: true},
		".global .attribute(.managed) .s16 x = -2;":                                 {Space: Global, Type: "s16", Size: 2, Align: 2, Initial: []byte{254, 255}},
		".weak .const .u8 x[][2] = {{1, 2}, {3}};":                                  {Space: Constant, Type: "u8", Size: 4, Align: 1, Array: true, Initial: []byte{1, 2, 3}},
		".const .f32 x[3] = {0f3F800000, -2.0};":                                    {Space: Constant, Type: "f32", Size: 12, Align: 4, Array: true, Initial: []byte{0, 0, 128, 63, 0, 0, 0, 192}},
		".global .b16 x = 0d3FF8000000001234;":                                      {Space: Global, Type: "b16", Size: 2, Align: 2, Initial: []byte{0x34, 0x12}},
		".global .samplerref x = {filter_mode=linear};":                             {Space: Handle, Type: "samplerref", Size: 8, Align: 8},
		".extern .global .u8 x; .visible .global .u8 x = 1; .extern .global .u8 x;": {Space: Global, Type: "u8", Size: 1, Align: 1, Initial: []byte{1}},
		".global .u64 x[] = {f, generic(y)+4};": {Space: Global, Type: "u64", Size: 16, Align: 8, Array: true, Addresses: []Relocation{
			{Size: 8, Symbol: "f"}, {Offset: 8, Size: 8, Symbol: "y", Addend: 4, Generic: true},
		}},
		".global .u8 x[4] = {7, 0XFF(y), 0xFF00(generic(y)-1), 0xFF00(1000+546)};": {
			Space: Global, Type: "u8", Size: 4, Align: 1, Array: true, Initial: []byte{7, 0, 0, 6},
			Addresses: []Relocation{{Offset: 1, Size: 1, Symbol: "y"}, {Offset: 2, Size: 1, Skip: 1, Symbol: "y", Addend: -1, Generic: true}},
		},
	} {
		want.Name, want.Line, want.Vector = "x", 4, max(want.Vector, 1)
		same(t, text, mustParse(t, header+text).Variables, []*Variable{&want})
	}
}

func TestScopesAndLabels(t *testing.T) {
	got := statements(t, `{.reg.pred p, q<2>; again: .pragma "nounroll"; {} }
		again: table: .branchtargets again, L<2>;
		proto : .callprototype (.param .b32 _) _ (.param .align 8 .b8 _[8]) .noreturn; callees: .calltargets f, g;`)
	same(t, "statements", got, []Statement{
		&Block{[]Statement{
			&Variable{Name: "p", Type: "pred", Vector: 1, Size: 1, Align: 1, Line: 5},
			&Variable{Name: "q", Type: "pred", Vector: 1, Size: 1, Align: 1, Line: 5, Count: 2},
			&Label{Name: "again", Line: 5}, &Block{},
		}},
		&Label{Name: "again", Line: 6}, &Label{Name: "table", Targets: []string{"again", "L0", "L1"}, Line: 6},
	})
}

func TestFunctions(t *testing.T) {
	m := mustParse(t, header+`.func (.param .b32 r) f (.reg .b32 declared); .func (.param .b32 s) g (.reg .b32 other);
		.weak .func (.param .b32 r) f (.reg .b32 a) { .extern .func abort() .noreturn; }
		.alias g, f;
		.visible .entry k(.param .u64 .ptr .global .align 1 p, .param .align 64 .b8 map[128])
		.maxntid 128, 2 .reqntid 64 .minnctapersm 1 .explicitcluster .reqnctapercluster 2, 1, 3 .maxclusterrank 8 .blocksareclusters {}`)
	if len(m.Functions) != 4 || m.Major != 9 || m.Minor != 2 || m.Target != "sm_90a" {
		t.Fatalf("got %+v", m)
	}
	f, g, abort := m.Functions[0], m.Functions[1], m.Functions[2]
	if f.Body == nil || f.Params[0].Name != "a" || g.Name != "g" || g.Body != f.Body || g.Results[0].Name != "r" || abort.Body != nil {
		t.Errorf("got %+v, %+v and %+v", f, g, abort)
	}
	same(t, "entry", m.Functions[3], &Function{
		Name: "k", Entry: true, Body: &Block{}, Line: 7,
		Params: []*Variable{
			{Name: "p", Space: Parameter, Type: "u64", Vector: 1, Size: 8, Align: 8, Pointer: true, Line: 7},
			{Name: "map", Space: Parameter, Type: "b8", Vector: 1, Size: 128, Align: 64, Array: true, Line: 7},
		},
		MostThreads: [3]int{128, 2, 1}, RequiredThreads: [3]int{64, 1, 1}, RequiredCluster: [3]int{2, 1, 3},
		MostBlocksInCluster: 8, ExplicitCluster: true, BlocksAreClusters: true,
	})
}

const withLines = header + `.entry k {
	.loc 1 10 2
	.loc 2 20 3, function_name $L__outer, inlined_at 1 10 2
	.loc 2 30 4, function_name $L__outer+2, inlined_at 2 20 3
	ret;
}
.entry other { ret; }
.file 1 "C:\\my \"gpu\"\\caf\303\251.cu", 1700000000, 99
.file 2 "/usr/include" "sync.cuh"
.section .debug_info { .b32 .debug_abbrev
.b64 $L__end-$L__begin }
.section .debug_str { $L__first: .b8 120,0
$L__outer: .b8 102 .b8 0,103,0 }
`

func TestLocations(t *testing.T) {
	m := mustParse(t, withLines)
	same(t, "files", m.Files, map[int]string{1: `C:\my "gpu"\café.cu`, 2: "/usr/include/sync.cuh"})
	same(t, "inlined", m.Functions[0].Body.Statements[0].(*Instruction).Source, &Location{2, 30, 4, "g", &Location{2, 20, 3, "f", &Location{1, 10, 2, "", nil}}})
	same(t, "the next function", m.Functions[1].Body.Statements[0].(*Instruction).Source, nil)
}

const (
	elfBanner = "\nFatbin elf code:\n================\narch = sm_90\n"
	ptxBanner = "\nFatbin ptx code:\n================\narch = sm_90\ncompressed\nptxasOptions =  -g \n\n"
)

func TestWhatCuobjdumpPrints(t *testing.T) {
	m := mustParse(t, "\nmember lib.a:k.o:\n"+elfBanner+ptxBanner+inKernel("ret;")+elfBanner)
	same(t, "line", m.Functions[0].Line, 17)
}

func TestFileAsWindowsSavesIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "k.ptx")
	if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(withLines, "\n", "\r\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	got, err := File(path)
	if err != nil {
		t.Fatal(err)
	}
	want := mustParse(t, withLines)
	want.Path = path
	same(t, "module", got, want)
}
