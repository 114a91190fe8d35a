package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// job is one compilation. Its scratch files go in work.
type job struct {
	spec   folder
	source Source
	work   string
}

// compileError has all that a compiler printed.
type compileError struct {
	compiler, path, printed string
	exit                    *exec.ExitError
}

func (e *compileError) Error() string {
	return fmt.Sprintf("%s could not compile %s (%v):\n%s", e.compiler, e.path, e.exit, strings.TrimRight(e.printed, "\n"))
}

// run runs a program in the spec's folder, with none of the environment's variables that are named in unset.
func (j job) run(ctx context.Context, compiler string, unset []string, program string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, program, arguments...)
	command.Dir = j.spec.real
	command.Env = append(slices.DeleteFunc(command.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(unset, name)
	}), "TMPDIR="+j.work)
	// A compiler's work is done by its children, which must stop with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	printed, err := command.CombinedOutput()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", &compileError{compiler, j.source.Path, string(printed), exit}
	}
	return string(printed), err
}

func writeScratch(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) }
