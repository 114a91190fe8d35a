// Package star compiles specs, written in Starlark, to the state machines of package protocol.
package star

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fencepost/fencepost/internal/listing"
	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/star/internal/program"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
	"github.com/fencepost/fencepost/protocol/star/internal/vm"
)

//go:embed lib/*.star
var embedded embed.FS

var environment = sync.OnceValue(func() *program.Environment {
	libraries, err := fs.Sub(embedded, "lib")
	if err != nil {
		panic(err)
	}
	user, library := vm.Names()
	return &program.Environment{Libraries: libraries, Names: user, LibraryNames: library}
})

// Options changes how a spec is read. The zero value reads it as it is on disk.
type Options struct {
	// Overlay gives the text of Starlark and PTX files by path, in place of what is on disk. The files need not exist.
	Overlay map[string]string
	// Memory, if set, replaces the memory model that the spec asks for.
	Memory *protocol.Memory
	// Print receives what the spec prints, perhaps from several goroutines. Nil discards it.
	Print func(line string)
	// Build compiles each CUDA or Triton kernel whose saved PTX is missing or stale, which is otherwise an error.
	// Context, if set, stops the compiler.
	Build   bool
	Context context.Context
}

func (o Options) forKernels() harness.Options {
	return harness.Options{Overlay: o.Overlay, Build: o.Build, Context: o.Context}
}

// Error is a mistake in a spec. Its fields are File, Line, Column and Message. Line and Column count from 1, and are 0
// where the whole file is meant.
type Error = textfile.Error

func errorAt(at protocol.Frame, format string, args ...any) error {
	return &Error{File: at.File, Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)}
}

// Spec is a loaded file. It is safe for concurrent use.
type Spec struct {
	path    string
	options Options
	program *program.Program
	cases   []Case
	params  []Param
	// caseIndex gives positions in cases.
	caseIndex map[string]int
	// mainHint suggests, for a library, a function that was meant to be main.
	mainHint string
}

// Case is one check that a spec declares.
type Case struct {
	Name   string
	Expect []protocol.Verdict
	Match  string
	// Params holds the params that the case sets.
	Params Params
	// Line is where the spec declares the case. For the implicit case it is the line of main.
	Line int
	// Hunt and Timeout are as in checker.Options, and 0 unless the case sets them.
	Hunt, Timeout time.Duration
}

// TimeoutWithin returns the shorter of the case's timeout and a limit on every case. 0 is no limit.
func (c Case) TimeoutWithin(limit time.Duration) time.Duration {
	return min(cmp.Or(c.Timeout, limit), cmp.Or(limit, c.Timeout))
}

// Load reads a file and runs its top level with the default params. Its errors are of type *Error.
func Load(path string, options Options) (*Spec, error) {
	s, run, err := open(path, options)
	if err != nil {
		return nil, err
	}
	s.addParams(run)
	if run.Main == nil && run.WorldAt.File == "" && len(run.Cases) == 0 {
		s.mainHint = run.MainHint()
		return s, nil
	}
	if err := cmp.Or(needMain(run), s.needBegin(run)); err != nil {
		return nil, err
	}
	for _, c := range run.Cases {
		if err := s.addCase(c); err != nil {
			return nil, err
		}
	}
	if len(s.cases) == 0 {
		s.cases = []Case{{Name: "default", Expect: []protocol.Verdict{protocol.OK}, Params: Params{}, Line: run.MainAt.Line}}
	}
	s.caseIndex = map[string]int{}
	for i, c := range s.cases {
		s.caseIndex[c.Name] = i
	}
	return s, nil
}

func open(path string, options Options) (*Spec, *vm.Machine, error) {
	compiled, err := environment().Load(path, options.Overlay)
	if err != nil {
		return nil, nil, err
	}
	s := &Spec{path: path, options: options, program: compiled}
	run, err := s.run(nil)
	return s, run, err
}

func (s *Spec) run(params map[string]value.Value) (*vm.Machine, error) {
	return vm.Run(s.program, params, s.options.Print, s.options.forKernels())
}

func needMain(run *vm.Machine) error {
	if run.Main != nil {
		return nil
	}
	at := run.WorldAt
	if at.File == "" && len(run.Cases) > 0 {
		at = run.Cases[0].At
	}
	return errorAt(at, "the spec has no main%s: write def main(), which every rank runs", run.MainHint())
}

// needBegin refuses a model that has no operations to judge, since every check of it would pass.
func (s *Spec) needBegin(run *vm.Machine) error {
	if run.Object == nil || s.program.Uses("begin") {
		return nil
	}
	return errorAt(run.ObjectAt, "linearizable has nothing to check: put begin(name, ...) and end(result) round each operation")
}

func (s *Spec) addParams(run *vm.Machine) {
	known := len(s.params)
	for _, p := range run.Params {
		if !slices.ContainsFunc(s.params[:known], func(other Param) bool { return other.Name == p.Name }) {
			s.params = append(s.params, Param{p.Name, wrap(p.Default)})
		}
	}
}

func (s *Spec) paramNames() []string {
	names := make([]string, len(s.params))
	for i, p := range s.params {
		names[i] = p.Name
	}
	return names
}

func (s *Spec) hasParam(name string) bool {
	return slices.ContainsFunc(s.params, func(p Param) bool { return p.Name == name })
}

func (s *Spec) addCase(c vm.Case) error {
	added := Case{Name: c.Name, Expect: c.Expect, Match: c.Match, Params: Params{}, Line: c.Line}
	// A param of the same name comes first, so these cannot be in the signature of case.
	times := map[string]*time.Duration{"hunt": &added.Hunt, "timeout": &added.Timeout}
	for _, name := range slices.Sorted(maps.Keys(c.Params)) {
		if !s.hasParam(name) {
			// The case's other params may lead the top level to declare it.
			if run, err := s.run(c.Params); err == nil {
				s.addParams(run)
			}
		}
		switch {
		case s.hasParam(name):
			added.Params[name] = wrap(c.Params[name])
		case times[name] == nil:
			return errorAt(c.At, "case %q sets %s, which no param declares%s",
				c.Name, name, spell.Hint(name, append(s.paramNames(), "expect", "match", "hunt", "timeout")))
		default:
			var valid bool
			if *times[name], valid = duration(c.Params[name]); !valid {
				return errorAt(c.At, `case %q sets %s to %s: give a time above zero in quotes, such as "30s" or "5m", or None`,
					c.Name, name, value.Brief(c.Params[name]))
			}
		}
	}
	if added.Timeout > 0 && added.Timeout < added.Hunt {
		return errorAt(c.At, "case %q has a timeout of %s, which would cut its hunt of %s short", c.Name, added.Timeout, added.Hunt)
	}
	s.cases = append(s.cases, added)
	return nil
}

// duration reads a time that a case sets. None gives 0.
func duration(v value.Value) (d time.Duration, valid bool) {
	if v.Kind() != value.String {
		return 0, v.Kind() == value.None
	}
	d, err := time.ParseDuration(v.Text())
	return d, err == nil && d > 0
}

// Path returns the path that the spec was loaded from.
func (s *Spec) Path() string { return s.path }

// IsLibrary reports whether the file has no main, world or case. A library has no cases.
func (s *Spec) IsLibrary() bool { return len(s.cases) == 0 }

// Cases returns the cases in the order of their declaration.
func (s *Spec) Cases() []Case {
	cases := slices.Clone(s.cases)
	for i, c := range cases {
		cases[i].Expect, cases[i].Params = slices.Clone(c.Expect), maps.Clone(c.Params)
	}
	return cases
}

// Params returns the params in the order of their declaration.
func (s *Spec) Params() []Param { return slices.Clone(s.params) }

// Under returns the spec as if it had been loaded with that Options.Memory. The libraries go by the memory model too, so
// to change it in a compiled protocol is not the same.
func (s *Spec) Under(memory protocol.Memory) *Spec {
	under := *s
	under.options.Memory = &memory
	return &under
}

// Compile runs the file afresh with the named case's params, and overrides on top of those.
// Its errors are of type *Error.
func (s *Spec) Compile(caseName string, overrides Params) (*protocol.Protocol, error) {
	run, err := s.declare(caseName, overrides)
	if err != nil {
		return nil, err
	}
	compiled := run.Protocol
	compiled.Name = caseName
	run.Attach(&compiled)
	return &compiled, nil
}

// KernelFiles returns the PTX files that Compile would read, by the paths that Options.Overlay can replace.
func (s *Spec) KernelFiles(caseName string, overrides Params) ([]listing.File, error) {
	if !s.program.Uses("kernel") {
		return nil, nil
	}
	quiet := *s
	quiet.options.Print = nil
	run, err := quiet.declare(caseName, overrides)
	if err != nil {
		return nil, err
	}
	return run.KernelFiles(), nil
}

// declare runs the top level for a case.
func (s *Spec) declare(caseName string, overrides Params) (*vm.Machine, error) {
	if s.IsLibrary() {
		return nil, &Error{File: s.path, Message: "the file has no main" + s.mainHint}
	}
	at, declared := s.caseIndex[caseName]
	if !declared {
		var names []string
		for _, c := range s.cases {
			names = append(names, c.Name)
		}
		return nil, &Error{File: s.path, Message: fmt.Sprintf("there is no case %q%s", caseName, spell.Hint(caseName, names))}
	}
	run, err := s.runCase(s.cases[at], overrides)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		if !s.hasParam(name) && !run.HasParam(name) {
			return nil, &Error{File: s.path, Message: fmt.Sprintf("there is no param %q%s", name, spell.Hint(name, s.paramNames()))}
		}
	}
	if run.Main == nil {
		return nil, errorAt(protocol.Frame{File: s.path, Line: s.cases[at].Line, Column: 1},
			"the spec has no main with the params of case %q", caseName)
	}
	if err := s.needBegin(run); err != nil {
		return nil, err
	}
	if s.options.Memory != nil {
		run.World.Memory = *s.options.Memory // in the run, where the libraries look
	}
	return run, nil
}

func (s *Spec) runCase(c Case, overrides Params) (*vm.Machine, error) {
	settings := map[string]value.Value{}
	for _, params := range []Params{c.Params, overrides} {
		for name, v := range params {
			settings[name] = v.unwrap()
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(c.Params)), Value.madeByRun) {
		return vm.Run(&program.Program{Files: s.program.Files, OmitsCases: true}, settings, s.options.Print, s.options.forKernels())
	}
	run, err := s.run(settings)
	if err != nil || run.Case(c.Name) == nil {
		return run, err
	}
	// A reference or a closure that the case passes was made under the default params. Take it anew from this run.
	stale := false
	for name, fresh := range run.Case(c.Name).Params {
		if _, replaced := overrides[name]; !replaced && wrap(fresh).madeByRun() {
			settings[name], stale = fresh, true
		}
	}
	if stale {
		return s.run(settings)
	}
	return run, nil
}
