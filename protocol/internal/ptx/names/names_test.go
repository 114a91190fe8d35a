package names_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// These symbols are nvcc's.
const (
	reduce    = "_ZN2ns6reduceI6__halfLi8EEEvPT_PKfm"
	pick      = "_Z4pickIL4Form2ELb1ELj8ELc97EEvv"
	many      = "_Z4manyIJPKm4FormEEvDpT_"
	negative  = "_ZN4comm6detail4fillIhLin1EEEvPi"
	anonymous = "_ZN36_GLOBAL__N__952c9cf2_4_n_cu_a9e006ec5innerEPi"
	static    = "__nv_static_25__952c9cf2_4_n_cu_a9e006ec__Z4statPi"
	hidden    = "__nv_static_25__952c9cf2_4_n_cu_a9e006ec_hidden"
)

func TestReadable(t *testing.T) {
	for symbol, want := range map[string]string{
		"one_shot": "one_shot", "_Z": "_Z", "$str$1": "$str$1", "__nv_static_99_x": "__nv_static_99_x",
		reduce: "ns::reduce<__half, 8>", pick: "pick<2, true, 8, 97>", many: "many<unsigned long const*, Form>",
		negative: "comm::detail::fill<unsigned char, -1>", anonymous: "inner", static: "stat", hidden: "hidden",
		"_ZN2ns7counterE": "ns::counter", "_ZNK1B1fEv": "B::f", "_Z2a1i$1": "a1",
		"_ZZN2ns6reduceI6__halfLi8EEEvPT_PKfmE4tile":            "tile",
		"_ZZ4statPiE5calls_0":                                   "calls",
		"_ZZ4statPiE3two_$_1":                                   "two",
		"_ZN34_INTERNAL_952c9cf2_4_n_cu_a9e006ec9atomicAddEPjj": "atomicAdd",
		"_ZN34_INTERNAL_952c9cf2_4_n_cu_a9e006ec36_GLOBAL__N__952c9cf2_4_n_cu_a9e006ec4anonE": "anon",
	} {
		if got := names.Readable(symbol); got != want {
			t.Errorf("%s is %q, want %q", symbol, got, want)
		}
	}
}

func TestParameters(t *testing.T) {
	for symbol, want := range map[string][]string{
		reduce: {"__half*", "float const*", "unsigned long"}, many: {"unsigned long const*", "Form"},
		static: {"int*"}, pick: nil, "one_shot": nil, "_ZN2ns7counterE": nil,
	} {
		if got := names.Parameters(symbol); !slices.Equal(got, want) {
			t.Errorf("%s takes %q, want %q", symbol, got, want)
		}
	}
}

func module(entries ...string) *parse.Module {
	m := &parse.Module{Path: "k.ptx", Functions: []*parse.Function{{Name: "_Z6helperv", Body: &parse.Block{}}}}
	for _, symbol := range entries {
		m.Functions = append(m.Functions, &parse.Function{Name: symbol, Entry: true, Body: &parse.Block{}})
	}
	return m
}

var kernels = module("plain", "_Z5plainPi", "_Z4fillPi", "_ZN4comm4fillEPi", "_Z4overPi", "_Z4overPfy", reduce, pick, many, negative, anonymous, static)

func TestFind(t *testing.T) {
	for symbol, spellings := range map[string][]string{
		"plain":            {"plain"},
		"_Z4fillPi":        {"fill", "::fill"},
		"_ZN4comm4fillEPi": {"comm::fill", " comm :: fill "},
		"_Z4overPi":        {"_Z4overPi"},
		reduce:             {"ns::reduce<__half, 8>", "ns::reduce<half,0x8>", "::ns::reduce< ::__half , 8UL >"},
		pick:               {"pick<2, true, 8, 97>", "pick<(Form)2, true, 8u, 'a'>", "pick<(a::Form) 2,true,(unsigned int)8,(char)97>"},
		many:               {"many<const uint64_t*, Form>", "many<const std::size_t *, Form>", "many<long unsigned int const*, Form>"},
		negative:           {"comm::detail::fill<unsigned char, -1>", "comm::detail::fill<uint8_t, (int)-1>"},
		anonymous:          {"inner", "(anonymous namespace)::inner"},
		static:             {"stat"},
	} {
		for _, name := range spellings {
			if f, err := names.Find(kernels, name); err != nil || f.Name != symbol {
				t.Errorf("%s found %v, %v; want %s", name, f, err, symbol)
			}
		}
	}
	if f, err := names.Find(module(reduce), ""); err != nil || f.Name != reduce {
		t.Errorf("no name found %v, %v", f, err)
	}
}

func TestFindSaysWhatThereIs(t *testing.T) {
	for name, want := range map[string]string{
		"":                               "k.ptx has 12 kernels, so name one:\n  plain\n",
		"over":                           "by its symbol:\n  _Z4overPi takes (int*)\n  _Z4overPfy takes (float*, unsigned long long)",
		"comm::fil":                      "(did you mean comm::fill?)",
		"reduce":                         "It has:\n  ns::reduce<__half, 8>\n",
		"ns::reduce<__half, 16>":         "has no kernel",
		"pick<2, false, 8, 97>":          "has no kernel",
		"comm::detail::fill<char, -1>":   "has no kernel",
		"comm::detail::fill<uint8_t, 1>": "has no kernel",
		"many<uint64_t* const, Form>":    "has no kernel",
		"helper":                         "only a __global__ function",
	} {
		if _, err := names.Find(kernels, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", name, err, want)
		}
	}
	if _, err := names.Find(module(), ""); err == nil || !strings.Contains(err.Error(), "has no kernel") {
		t.Errorf("a file with no kernel gave %v", err)
	}
}

func TestVariable(t *testing.T) {
	m := &parse.Module{Path: "k.ptx", Variables: []*parse.Variable{
		{Name: "_ZN2ns7counterE", Space: parse.Global}, {Name: hidden, Space: parse.Constant}, {Name: "tile", Space: parse.Shared},
		{Name: "_ZZ1avE5calls", Space: parse.Global}, {Name: "_ZZ1bvE5calls", Space: parse.Global},
	}}
	for name, want := range map[string]string{"ns::counter": "_ZN2ns7counterE", "hidden": hidden, "_ZZ1bvE5calls": "_ZZ1bvE5calls"} {
		if v, err := names.Variable(m, name); err != nil || v.Name != want {
			t.Errorf("%s found %v, %v", name, v, err)
		}
	}
	for name, want := range map[string]string{"tile": "has no variable tile", "counter": "It has:\n  ns::counter", "calls": "has 2 variables named calls"} {
		if _, err := names.Variable(m, name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", name, err, want)
		}
	}
}

func FuzzAnEntryIsFoundByItsReadableName(f *testing.F) {
	for _, symbol := range []string{reduce, pick, many, negative, anonymous, static, "_ZZ4overPiENKUliE_clEi"} {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		names.Parameters(symbol)
		name := names.Readable(symbol)
		if _, err := names.Find(module(symbol), name); err != nil && len(name) < 1<<16 {
			t.Error(err)
		}
	})
}
