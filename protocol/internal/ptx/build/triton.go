package build

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
)

//go:embed compile_triton.py
var tritonScript string

// noTriton is the script's exit status where Python has no Triton.
const noTriton = 90

// tritonSwitches would make Triton compile something else than was asked for, or nothing.
var tritonSwitches = []string{"TRITON_INTERPRET", "TRITON_DISABLE_LINE_INFO", "TRITON_OVERRIDE_ARCH", "TRITON_KERNEL_OVERRIDE", "TRITON_STORE_BINARY_ONLY", "USE_IR_LOC"}

func (j job) triton(ctx context.Context) (output, error) {
	const advice = "It needs no GPU: run `pip install triton==3.6.0`, or `conda install -c conda-forge triton=3.6`"
	python, err := exec.LookPath("python3")
	if err != nil {
		return output{}, fmt.Errorf("%s needs Python with Triton, and python3 is not on PATH. %s", j.source.Path, advice)
	}
	script, request, answer := j.scratch("compile_triton.py"), j.scratch("request.json"), j.scratch("answer.json")
	if err := errors.Join(writeScratch(script, tritonScript), writeScratch(request, string(j.source.json()))); err != nil {
		return output{}, err
	}
	printed, err := j.run(ctx, "Triton", tritonSwitches, python, "-B", script, request, answer)
	if failed, ok := errors.AsType[*compileError](err); ok && failed.exit.ExitCode() == noTriton {
		return output{}, fmt.Errorf("%s needs Triton, which %s does not have. %s", j.source.Path, python, advice)
	}
	if err != nil {
		return output{}, err
	}
	data, err := os.ReadFile(answer)
	if err != nil {
		return output{}, fmt.Errorf("%s ended Python before its kernel was compiled:\n%s", j.source.Path, printed)
	}
	var out output
	err = json.Unmarshal(data, &out)
	return out, err
}
