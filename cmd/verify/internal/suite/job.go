package suite

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/internal/shell"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// Job is one case at one point of the sweep.
type Job struct {
	Spec      *star.Spec
	Case      star.Case
	Overrides star.Params
}

// Compile returns the job's protocol.
func (j Job) Compile() (*protocol.Protocol, error) { return j.Spec.Compile(j.Case.Name, j.Overrides) }

// Name returns the case, and the params that -D set.
func (j Job) Name() string { return caseName(j.Case.Name, j.defines()) }

// Params returns the value of every param.
func (j Job) Params() star.Params {
	values := star.Params{}
	for _, param := range j.Spec.Params() {
		values[param.Name] = param.Default
	}
	maps.Copy(values, j.Case.Params)
	maps.Copy(values, j.Overrides)
	return values
}

// Entry returns the job's entry as it is before the check: its verdict is unknown.
func (j Job) Entry() Entry {
	params := map[string]json.RawMessage{}
	for name, value := range j.Params() {
		params[name], _ = value.MarshalJSON() // what JSON has no form for becomes a string
	}
	return Entry{
		File: j.Spec.Path(), Line: j.Case.Line, Case: j.Case.Name, Params: params, Defines: j.defines(),
		Expect: j.Case.Expect, Match: j.Case.Match, Verdict: protocol.Unknown,
		Hunt: j.Case.Hunt.Seconds(), Timeout: j.Case.Timeout.Seconds(),
	}
}

func (j Job) defines() map[string]string {
	defines := map[string]string{}
	for name, value := range j.Overrides {
		defines[name] = value.String()
	}
	return defines
}

// command returns the command line that checks the job alone.
func (j Job) command(options checker.Options) string {
	words := []string{"verify", quotePath(j.Spec.Path()), "--case", shell.Quote(j.Case.Name)}
	for _, name := range slices.Sorted(maps.Keys(j.Overrides)) {
		words = append(words, "-D", shell.Quote(name+"="+j.Overrides[name].String()))
	}
	if options.Engine != "" && options.Engine != checker.Auto {
		words = append(words, "--engine", string(options.Engine))
	}
	if options.Seed != 0 {
		words = append(words, "--seed", strconv.FormatUint(options.Seed, 10))
	}
	if options.MaxStates != 0 {
		words = append(words, "--max-states", strconv.FormatInt(options.MaxStates, 10))
	}
	if options.Timeout != 0 {
		words = append(words, "--timeout", options.Timeout.String())
	}
	return strings.Join(words, " ")
}

// quotePath is shell.Quote for a path, which must not look like a flag.
func quotePath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return shell.Quote(path)
}
