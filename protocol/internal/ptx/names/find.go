package names

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// Find returns the entry that has this symbol or this whole C++ name. The name may be "" if there is one entry.
func Find(m *parse.Module, name string) (*parse.Function, error) {
	var entries []*parse.Function
	var symbols, others []string
	for _, f := range m.Functions {
		if f.Entry && f.Body != nil {
			entries, symbols = append(entries, f), append(symbols, f.Name)
		} else {
			others = append(others, f.Name)
		}
	}
	switch {
	case name == "" && len(entries) == 1:
		return entries[0], nil
	case name == "" && len(entries) > 1:
		return nil, fmt.Errorf("%s has %d kernels, so name one:%s", m.Path, len(entries), list(readable(symbols)))
	case len(matches(symbols, name)) == 0 && len(matches(others, name)) > 0:
		return nil, fmt.Errorf("%s is not a kernel that %s defines: only a __global__ function with a body can be launched", name, m.Path)
	case len(entries) == 0:
		return nil, fmt.Errorf("%s has no kernel: a template is compiled only where it is instantiated", m.Path)
	}
	i, err := choose(m.Path, "kernel", symbols, name)
	if err != nil {
		return nil, err
	}
	return entries[i], nil
}

// Variable returns the __device__ or __constant__ variable that has this symbol or this whole C++ name.
func Variable(m *parse.Module, name string) (*parse.Variable, error) {
	var variables []*parse.Variable
	var symbols []string
	for _, v := range m.Variables {
		// A name with a dollar first is the compiler's own, such as that of a string.
		if (v.Space == parse.Global || v.Space == parse.Constant) && (v.Name == name || !strings.HasPrefix(v.Name, "$")) {
			variables, symbols = append(variables, v), append(symbols, v.Name)
		}
	}
	if len(variables) == 0 {
		return nil, fmt.Errorf("%s has no variable %s, nor any other that is __device__ or __constant__", m.Path, name)
	}
	i, err := choose(m.Path, "variable", symbols, name)
	if err != nil {
		return nil, err
	}
	return variables[i], nil
}

// matches returns indexes of symbols.
func matches(symbols []string, name string) []int {
	if i := slices.Index(symbols, name); i >= 0 {
		return []int{i}
	}
	if len(name) > longestSymbol {
		return nil
	}
	var found []int
	want := canonical(name)
	for i, symbol := range symbols {
		if canonical(Readable(symbol)) == want {
			found = append(found, i)
		}
	}
	return found
}

func choose(path, kind string, symbols []string, name string) (int, error) {
	found := matches(symbols, name)
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) > 1 {
		var lines []string
		for _, i := range found {
			line := symbols[i]
			if kind == "kernel" {
				line += " takes (" + strings.Join(Parameters(line), ", ") + ")"
			}
			lines = append(lines, line)
		}
		return 0, fmt.Errorf("%s has %d %ss named %s, so name one by its symbol:%s", path, len(found), kind, name, list(lines))
	}
	known := readable(symbols)
	// Those that differ only in their namespace or template arguments come first.
	rank := func(other string) int {
		if stem(other) == stem(name) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(known, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	return 0, fmt.Errorf("%s has no %s %s%s. It has:%s", path, kind, name, spell.Hint(name, known), list(known))
}

func stem(name string) string {
	name, _, _ = strings.Cut(name, "<")
	name, _, _ = strings.Cut(name, "(")
	return strings.TrimSpace(name[strings.LastIndex(name, ":")+1:])
}

func readable(symbols []string) []string {
	names := make([]string, len(symbols))
	for i, symbol := range symbols {
		names[i] = Readable(symbol)
	}
	return names
}

func list(lines []string) string {
	const most = 20
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return "\n  " + strings.Join(lines, "\n  ")
}
