package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/internal/memory"
	"github.com/fencepost/fencepost/internal/shell"
)

// maxWorkers is far above any machine's cores, and low enough that a slip of the finger cannot exhaust memory.
const maxWorkers = 4096

var engines = []string{
	string(checker.Auto), string(checker.Search), string(checker.Prove), string(checker.Sample), string(checker.Naive),
}

// selectionFlags are --case, -D and --build.
type selectionFlags struct {
	cases, defines []string
	build          bool
}

func registerBuild(cmd *cobra.Command, build *bool) {
	cmd.Flags().BoolVar(build, "build", false, "compile the CUDA and Triton kernels whose saved PTX is missing or stale")
}

func (f *selectionFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.cases, "case", nil, "check only the cases of this `name` or glob; may be repeated")
	cmd.Flags().StringArrayVarP(&f.defines, "define", "D", nil, "replace a param with `name=value`; n=2..8 and n=2,4,8 sweep")
	registerBuild(cmd, &f.build)
	cmd.ValidArgsFunction = cobra.FixedCompletions([]string{"star"}, cobra.ShellCompDirectiveFilterFileExt)
	complete(cmd, "case", completeFromSpecs(func(job suite.Job) []string { return []string{job.Case.Name} }, 0))
	complete(cmd, "define", completeFromSpecs(func(job suite.Job) (names []string) {
		for _, param := range job.Spec.Params() {
			names = append(names, param.Name+"=")
		}
		return names
	}, cobra.ShellCompDirectiveNoSpace))
}

// selection returns the cases that the flags select from the paths.
func (f *selectionFlags) selection(paths []string) suite.Selection {
	if len(paths) == 0 {
		paths = []string{"./specs"}
	}
	return suite.Selection{Paths: paths, Cases: f.cases, Defines: f.defines, Build: f.build}
}

func completeFromSpecs(names func(suite.Job) []string, directive cobra.ShellCompDirective) cobra.CompletionFunc {
	return func(cmd *cobra.Command, paths []string, _ string) ([]string, cobra.ShellCompDirective) {
		var all []string
		for _, job := range suite.NewPlan(cmd.Context(), new(selectionFlags).selection(paths)).Jobs {
			all = append(all, names(job)...)
		}
		all = slices.DeleteFunc(all, func(name string) bool { return shell.Printable(name) != name })
		slices.Sort(all)
		return slices.Compact(all), directive | cobra.ShellCompDirectiveNoFileComp
	}
}

func needsPaths(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("name at least one file; usage: %s", cmd.UseLine())
	}
	return nil
}

func complete(cmd *cobra.Command, flag string, completions cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, completions))
}

// engineFlags choose the engine, and set each case's limits.
type engineFlags struct {
	engine    string
	workers   int
	seed      uint64
	timeout   time.Duration
	maxStates int64
	maxMemory string
}

func (f *engineFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.engine, "engine", engines[0], "`name` of the engine: "+strings.Join(engines, ", "))
	flags.IntVar(&f.workers, "workers", 0, "`number` of cores to use (default: all)")
	flags.Uint64Var(&f.seed, "seed", 0, "`number` that seeds the sample engine")
	flags.DurationVar(&f.timeout, "timeout", 0, "time allowed for a case, such as 30s or 5m (default: no limit)")
	flags.Int64Var(&f.maxStates, "max-states", 0, "`number` of states allowed for a case (default: no limit)")
	flags.StringVar(&f.maxMemory, "max-memory", "", "`size` of memory allowed, such as 8GiB (default: 3/4 of the machine or container)")
	complete(cmd, "engine", cobra.FixedCompletions(engines, cobra.ShellCompDirectiveNoFileComp))
}

// options checks the flags and fills in their defaults. It also tells the collector of the memory limit.
func (f *engineFlags) options() (checker.Options, error) {
	options := checker.Options{
		Engine: checker.Engine(f.engine), Workers: cmp.Or(f.workers, runtime.GOMAXPROCS(0)), Seed: f.seed,
		Timeout: f.timeout, MaxStates: f.maxStates,
	}
	switch {
	case !slices.Contains(engines, f.engine):
		return options, fmt.Errorf("--engine %s: the engines are %s", f.engine, strings.Join(engines, ", "))
	case f.workers < 0 || f.workers > maxWorkers:
		return options, fmt.Errorf("--workers must be from 1 to %d, or 0 for every core", maxWorkers)
	case f.timeout < 0:
		return options, errors.New("--timeout cannot be negative")
	case f.maxStates < 0:
		return options, errors.New("--max-states cannot be negative")
	case f.maxMemory == "":
		options.MaxMemory = memory.DefaultLimit()
	default:
		size, err := humanize.ParseBytes(f.maxMemory)
		if err != nil || size == 0 || size > math.MaxInt64 {
			return options, fmt.Errorf("--max-memory %s: write a size such as 500MB or 8GiB", f.maxMemory)
		}
		options.MaxMemory = int64(size)
	}
	// Below some tens of megabytes the collector would do nothing but run.
	debug.SetMemoryLimit(max(options.MaxMemory, 32<<20))
	if os.Getenv("GOGC") == "" {
		memory.Pace()
	}
	return options, nil
}
