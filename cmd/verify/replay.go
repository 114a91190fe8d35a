package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
)

// recheckStates is the budget that checkertest.Fixed has too.
const recheckStates = 50_000

type replayFlags struct {
	reportFlags
	limits engineFlags
	fixed  bool
	build  bool
}

func newReplayCommand() *cobra.Command {
	f := replayFlags{reportFlags: reportFlags{explain: true}, limits: engineFlags{engine: engines[0]}}
	cmd := &cobra.Command{
		Use:   "replay [flags] TRACE...",
		Short: "Run saved counterexamples again",
		Long: `Run saved counterexamples (files, or folders of them) on their specs as they are now, and print each step.
The exit status is 1 if a trace no longer reproduces its violation. With --fixed, which is for a regression suite,
it is 1 if the bug is still there.`,
		Example: `  verify replay counterexamples
  verify replay --fixed regressions`,
		Args:              needsPaths,
		ValidArgsFunction: cobra.FixedCompletions([]string{"json"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.fixed, "fixed", false, "pass only if the run is gone, and a fresh check of its params does not find the bug")
	flags.Int64Var(&f.limits.maxStates, "max-states", recheckStates, "`number` of states allowed for that check; 0 is no limit")
	registerBuild(cmd, &f.build)
	f.register(cmd)
	flags.SortFlags = false
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, paths []string) error {
	if cmd.Flags().Changed("max-states") && !f.fixed {
		return errors.New("--max-states needs --fixed: a replay alone searches nothing")
	}
	check, err := f.limits.options()
	if err != nil {
		return err
	}
	out := f.open(cmd)
	out.text.EveryStep = true
	return out.finish(suite.Replay(cmd.Context(), paths, suite.ReplayOptions{
		Fixed: f.fixed, Build: f.build, Check: check, Progress: out.progress, Done: out.entry,
	}))
}
