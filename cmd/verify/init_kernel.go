package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fencepost/fencepost/internal/shell"
	"github.com/fencepost/fencepost/protocol/star"
)

// harnessFlags are those of `verify init --kernel`.
type harnessFlags struct {
	kernel, dir string
	build       bool
}

func (f *harnessFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kernel, "kernel", "", "write a harness for a kernel of this `FILE`: PTX, CUDA or Triton")
	cmd.Flags().StringVar(&f.dir, "dir", "specs", "with --kernel, the `FOLDER` for the harness")
	cmd.Flags().BoolVar(&f.build, "build", false, "with --kernel, compile a CUDA file to learn its exact signature")
}

func (f *harnessFlags) run(cmd *cobra.Command, args []string) error {
	if f.kernel == "" {
		return errors.New("a harness needs --kernel and the path of a file")
	}
	name := ""
	if len(args) > 0 {
		name = args[0]
	}
	path, text, err := star.DraftHarness(cmd.Context(), f.dir, f.kernel, name, f.build)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := writeNew(path, text); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is: move it, or give another --dir", path)
	} else if err != nil {
		return err
	}
	command := "verify --build"
	if strings.EqualFold(filepath.Ext(f.kernel), ".ptx") {
		command = "verify"
	}
	fmt.Fprintf(cmd.OutOrStdout(), "wrote %s\nnext: fill in each TODO, and run %s %s\n", shell.Printable(path), command, shell.Quote(path))
	return nil
}
