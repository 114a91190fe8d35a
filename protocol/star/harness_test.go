package star_test

import (
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

const harnessTop = `FILE = "testdata/kernels.ptx"
fill, scale, unpack = kernel(FILE, "fill"), kernel(FILE, "_Z5scalePffb"), kernel(FILE, "unpack")
follow, load_tile = kernel(FILE, "follow"), kernel(FILE, "load_tile")
ints, floats, plain = tensor("ints", 16, init = list(range(16))), tensor("floats", 2, "f32", init = 1.5), buffer("plain")
`

// checkHarness checks a spec with some more declarations, and a main whose statements are separated by semicolons.
func checkHarness(t *testing.T, declarations, main string) (protocol.Verdict, string) {
	t.Helper()
	spec := mustLoad(t, harnessTop+declarations+"\ndef main():\n    "+main+"\n")
	result, err := checker.Check(t.Context(), mustCompile(t, spec, "default", nil), checker.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if result.Trace != nil {
		return result.Verdict, result.Trace.Message
	}
	return result.Verdict, result.Reason
}

func TestHarnessCalls(t *testing.T) {
	const ask = `def next_value(bytes, step): return read(bytes[:4].view("i32")) * step
ask = kernel(FILE, "ask", externs = {"next_value": next_value})`
	for _, c := range []struct{ declarations, launch, got, want string }{
		{"", "fill, (ints[2:], -7), blocks = 2, threads = (2, 2)", "read_all(ints[1:11])", "[1] + [-7] * 8 + [10]"},
		{"", "fill, (ints, 0xFFFFFFFF)", `(read(ints[0]), read(ints[0].view("u32")))`, "(-1, 0xFFFFFFFF)"},
		{"", "fill, (floats, 0x40200000)", "read_all(floats)", "[2.5, 1.5]"},
		{"", "scale, (floats[1], 3, True)", "read_all(floats)", "[1.5, -4.5]"},
		{"", "scale, (floats, 0.1, False)", "read(floats[0])", "f32(1.5 * f32(0.1))"},
		{"", "unpack, (pack(i8(-1), ints[3], [i16(20), i16(300)]),)", "read(ints[3])", "319"},
		{"", "unpack, (pack(True, pack(ints[3]), pack(u16(1), u16(2))),)", "read(ints[3])", "4"},
		{`table = tensor("table", 2, "ptr", init = [None, ints[5]])`, "follow, (table,)", "read(ints[5])", "9"},
		{`table = tensor("table", 2, "ptr", init = lambda pe: ints); count = follow.symbol("launches", "u32")`, "follow, (table,)", "read(count)", "6"},
		{`world(pes = 2); own = tensor("own", 2, init = lambda pe: [pe, ANY])`, "fill, (own[1], 4)", "read_all(own)", "[my_pe(), 4]"},
		{`halves = tensor("halves", 2, "bf16")`, "fill, (halves, 0x40403F80)", "read_all(halves)", "[1.0, 3.0]"},
		{`table = tensor("table", 16, "u8", init = pack(None, ints[5]))`, "follow, (table,)", "read(ints[5])", "9"},
		{ask, "ask, (ints[6:],)", "read(ints[6])", "21"},
		{`out = tensor("out")`, "load_tile, (tensor_map(ints, (2, 8), (1, 4)), out), shared = 16", "read(out)", "12"},
		{`out = tensor("out")`, "load_tile, (tensor_map(ints, (2, 8), (1, 4), strides = (4, 1)), out), shared = 16", "read(out)", "8"},
		{`out = tensor("out", init = 1)`, "load_tile, (tensor_map(ints, (1, 8), (1, 4)), out), shared = 16", "read(out)", "0"},
	} {
		// The check is made to fail, which shows that it is reached with that value.
		main := "launch(" + c.launch + "); stream_sync(); check(" + c.got + " == " + c.want + ", 'differs'); check(False, 'agrees')"
		if verdict, message := checkHarness(t, c.declarations, main); verdict != protocol.Assertion || !strings.Contains(message, "agrees") {
			t.Errorf("%s: %s: %s", main, verdict, message)
		}
	}
}

func TestBadLaunchesNameWhatIsWrong(t *testing.T) {
	for launch, want := range map[string]string{
		"fill, (ints,)":                       "fill takes 2 arguments and is given 1: parameter 1 (value, of type int) has none",
		"fill, (ints, 1, 2)":                  "fill takes 2 arguments and is given 3",
		"fill, (ints, ints)":                  "parameter 1 (value, of type int) of fill: it is an integer of 32 bits, and is given a pointer",
		"fill, (ints, 1 << 32)":               "parameter 1 (value, of type int) of fill: it is an integer of 32 bits, and is given 4294967296",
		"fill, (ints, 1 << 70)":               "parameter 1 (value, of type int) of fill: it is an integer of 32 bits",
		"fill, (ints, 0.5)":                   "parameter 1 (value, of type int) of fill: it is an integer of 32 bits, and is given 0.5",
		"fill, (ints, 'one')":                 `parameter 1 (value, of type int) of fill must be a number`,
		"fill, ([ints], 1)":                   "parameter 0 (to, of type int*) of fill must be a number",
		"fill, (1.5, 1)":                      "parameter 0 (to, of type int*) of fill: it is a pointer, and is given 1.5",
		"fill, (plain, 1)":                    "parameter 0 (to, of type int*) of fill: plain has no address, since it is not a tensor",
		"fill, (ints.on(3), 1)":               "parameter 0 (to, of type int*) of fill: ints is on rank 3, and the ranks are 0 to 0",
		"fill, (None, 1)":                     "accesses a null pointer (X9)",
		"fill, (ints[15:], 1), threads = 2":   "ints[16], which is outside ints[0:16] (X9)",
		"fill, ints":                          "args must be a tuple or a list",
		"scale, (floats, floats, False)":      "parameter 1 (by, of type float) of scale: it is a float, and is given a pointer",
		"unpack, (7,)":                        "parameter 0 (job, of type Job) of unpack: it is a struct of 24 bytes, and is given 7",
		"unpack, (pack(ints),)":               "parameter 0 (job, of type Job) of unpack: it is a struct of 24 bytes, and is given 8 bytes",
		"unpack, (pack(1, ints),)":            "the field 1 has no type",
		"unpack, (pack(to = ints),)":          "the fields have no names",
		"fill, (ints, 1), threads = 1025":     "threads is 1025 in x, where it may be from 1 to 1024",
		"fill, (ints, 1), threads = (64, 64)": "a block has 4096 threads, and may have 1024",
		"fill, (ints, 1), threads = 'many'":   "threads must be an int or a tuple of ints",
		"fill, (ints, 1), blocks = 0":         "blocks is 0 in x",
		"fill, (ints, 1), blocks = ()":        "blocks has 0 dimensions",
		"fill, (ints, 1), blocks = [1] * 4":   "blocks has 4 dimensions",
		"fill, (ints, 1), blocks = 1 << 70":   "blocks must be an int or a tuple of ints",
		"fill, (ints, 1), cluster = 2":        "clusters of 2 do not divide its 1 blocks",
		"fill, (ints, 1), shared = 1 << 20":   "1048576 bytes of dynamic shared memory",
		"fill, (ints, 1), warp = 4":           "a warp has 32 lanes, not 4",
		"follow, (ints,), threads = 2":        "threads is 2, and the kernel requires 1 (.reqntid)",
		"main, shared = 16":                   "shared is for a compiled kernel",
	} {
		if verdict, message := checkHarness(t, "", "launch("+launch+")"); verdict != protocol.Misuse || !strings.Contains(message, want) {
			t.Errorf("launch(%s): %s: %s\nwant %s", launch, verdict, message, want)
		}
	}
}

func TestWhatDependsOnAnOpaqueValueIsUnknown(t *testing.T) {
	for _, main := range []string{"check(read(any) == 1)", "launch(fill, (ints, ANY))", "launch(follow, (pointers,))", "launch(ask, (ints,))"} {
		declarations := `any, pointers, ask = tensor("any", init = ANY), tensor("pointers", 2, "ptr", init = ANY), kernel(FILE, "ask")`
		if verdict, reason := checkHarness(t, declarations, main); verdict != protocol.Unknown || !strings.Contains(reason, "(X") {
			t.Errorf("%s: %s: %s", main, verdict, reason)
		}
	}
}

func TestBadDeclarationsOfAHarness(t *testing.T) {
	var mistakes []mistake
	for call, want := range map[string]string{
		`kernel("")`:           "the path is empty",
		`kernel(3)`:            "path must be",
		`kernel("absent.ptx")`: "cannot read absent.ptx",
		`kernel("absent.cu")`:  "cannot read the kernel's source",
		`kernel(FILE)`:         "has 6 kernels, so name one",
		`kernel(FILE, "fil")`:  "did you mean fill?",
		`kernel(FILE, "fill", define = {"A": 1})`:                    "compiled already",
		`kernel("k.cu", define = {"A": [1]})`:                        "define must be a dict from names to numbers, bools or strings",
		`kernel("k.cu", define = {"A B": 1})`:                        "cannot be a macro's name",
		`kernel("k.cu", include = "folder")`:                         "include must be a list of strings",
		`kernel("k.cu", options = [3])`:                              "options must be a list of strings",
		`kernel("k.cu", arch = "hopper")`:                            `arch is "hopper"`,
		`kernel("k.cu", warps = 2)`:                                  "signature and warps are for Triton",
		`kernel("k.py", warps = 3)`:                                  "warps is 3",
		`kernel("k.py", signature = {"x": 1})`:                       "signature must be a dict from names to strings",
		`kernel(FILE, "ask", externs = {"f": 1})`:                    "externs must be a dict from names to functions",
		`kernel(FILE, "ask", externs = {"next_value": lambda a: 0})`: "next_value is called with 2 arguments",
		`fill.symbol("launchs")`:                                     "did you mean launches?",
		`fill.symbol("launches", "u64")`:                             "bytes 0 to 4 of launches are not whole elements",
		`tensor("ints")`:                                             "there is already an array named",
		`tensor("plain")`:                                            "there is already an array named",
		`tensor("t", -1)`:                                            "t has -1 elements",
		`tensor("t", 1 << 40)`:                                       "t has 1099511627776 elements",
		`tensor("t", 1, "float32")`:                                  "dtype must be one of",
		`tensor("t", 2, init = [1])`:                                 "init of t",
		`tensor("t", 2, init = 0.5)`:                                 "init of t",
		`tensor("t", 2, init = lambda pe: "x")`:                      "init of t",
		`tensor("t", 2, "f32", init = None)`:                         "init of t",
		`tensor("t", 2, "ptr", init = plain)`:                        "plain has no address",
		`tensor("t", 1, "u8", init = pack(ints))`:                    "init of t",
		`tensor("t", 2, flags = 1)`:                                  "flags must be",
		`ints[1:].view("u64")`:                                       "bytes 4 to 64 of ints are not whole elements of type u64",
		`plain.view("u8")`:                                           "plain is not a tensor",
		`f32("x")`:                                                   "x must be a number",
		`tensor_map(1, 4, 4)`:                                        "ref must be a reference to a tensor",
		`tensor_map(plain, 4, 4)`:                                    "must be over a tensor",
		`tensor_map(ints, None, 4)`:                                  "the shape has 0 dimensions",
		`tensor_map(ints, (2, 8), 4)`:                                "the box and the strides must each have 2 numbers",
		`tensor_map(ints, 16, 3)`:                                    "a row of the box has 12 bytes",
		`tensor_map(ints[1:], 8, 4)`:                                 "starts at byte 4 of ints",
		`tensor_map(ints, 16, 4, swizzle = 16)`:                      "the swizzle must be 0, 32, 64 or 128 bytes",
		`tensor_map(ints, (2, 8), (1, 4), (8, 2))`:                   "the last stride must be 1",
		`tensor_map(ints, (2, 8), (1, 4), (6, 1))`:                   "dimension 0 has a stride of 6 elements",
	} {
		mistakes = append(mistakes, mistake{harnessTop + "x = " + call + " #!" + emptyMain, want})
	}
	checkMistakes(t, mistakes)
}
