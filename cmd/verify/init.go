package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencepost/fencepost/internal/atomicfile"
	"github.com/fencepost/fencepost/internal/shell"
)

var (
	//go:embed starter/flag_after_put.star
	starterSpec string
	//go:embed starter/workflow.yml
	starterWorkflow string
	//go:embed starter/gitignore
	starterIgnore string
)

func newInitCommand() *cobra.Command {
	var harness harnessFlags
	cmd := &cobra.Command{
		Use:   "init [DIR | --kernel FILE [NAME]]",
		Short: "Write a starter spec and a CI workflow, or a kernel's harness",
		Long: "Write a starter spec and a GitHub workflow under DIR (default .), and add the reports to .gitignore.\n" +
			"With --kernel, write only a harness for the kernel NAME of FILE. NAME may be left out if it has one.\nNo file is overwritten.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.ContainsFunc([]string{"kernel", "dir", "build"}, cmd.Flags().Changed) {
				return harness.run(cmd, args)
			}
			return runInit(cmd, args)
		},
	}
	harness.register(cmd)
	return cmd
}

func runInit(cmd *cobra.Command, args []string) error {
	dir := "."
	if len(args) > 0 {
		dir = args[0]
	}
	workflow := starterWorkflow
	if isRelease := regexp.MustCompile(`^v\d+\.\d+\.\d+$`).MatchString; isRelease(version()) {
		workflow = strings.Replace(workflow, "@latest", "@"+version(), 1)
	}
	for _, file := range []struct{ path, text string }{
		{"specs/flag_after_put.star", starterSpec},
		{".github/workflows/verify.yml", workflow},
	} {
		path := filepath.Join(dir, file.path)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		switch err := writeNew(path, file.text); {
		case errors.Is(err, fs.ErrExist):
			fmt.Fprintf(cmd.OutOrStdout(), "kept %s, which exists\n", shell.Printable(path))
		case err != nil:
			return err
		default:
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s\n", shell.Printable(path))
		}
	}
	ignore := filepath.Join(dir, ".gitignore")
	if added, err := ignoreReports(ignore); err != nil {
		return err
	} else if added {
		fmt.Fprintf(cmd.OutOrStdout(), "added the reports to %s\n", shell.Printable(ignore))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "next: verify %s\n", shell.Quote(filepath.Join(dir, "specs")))
	return nil
}

// ignoreReports adds the starter's lines to a .gitignore, unless their heading shows that it has been given them before.
func ignoreReports(path string) (added bool, err error) {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if heading, _, _ := strings.Cut(starterIgnore, "\n"); strings.Contains(string(text), heading) {
		return false, nil
	}
	if len(text) > 0 {
		text = append(text, '\n')
	}
	return true, atomicfile.Write(path, append(text, starterIgnore...))
}

// writeNew creates a file that must not exist, and leaves none if it cannot write the whole.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
