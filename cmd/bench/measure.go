package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const spinScript = "cmd/bench/spin/run.sh"

type bench struct {
	verify, old string
	limit       time.Duration
	runs        int
	spinResults map[sized]measurement
	compared    comparison
}

// A check is one case at one size.
type check struct {
	spec string // from the top of the checkout, without .star
	name string
	size string // name=value, separated by spaces
}

func (c check) label() string {
	return fmt.Sprintf("%s `%s` %s", filepath.Base(c.spec), c.name, c.size)
}

type measurement struct {
	verdict, engine string
	states          int64
	// accesses and cells are those of the run that prove recorded.
	accesses, cellsAccessed int64
	steps                   int // of the counterexample
	seconds                 float64
	cpuSeconds              float64
	megabytes               float64
	old                     *measurement // the same check by the old binary
}

func (m measurement) finished() bool { return m.verdict != "unknown" && m.verdict != "limit" }

// ours times verify on one check, and the old binary too if there is one.
func (b *bench) ours(c check, flags ...string) (measurement, error) {
	args := append([]string{c.spec + ".star", "--case", c.name, "--json", "--no-save", "--stats", "--timeout", b.limit.String()}, flags...)
	for define := range strings.FieldsSeq(c.size) {
		args = append(args, "-D", define)
	}
	commands := [][]string{append([]string{b.verify}, args...)}
	if b.old != "" {
		commands = append(commands, append([]string{b.old}, args...))
	}
	all, err := b.medians(parseReport, commands...)
	if err != nil {
		return measurement{}, err
	}
	m := all[0]
	if b.old != "" {
		m.old = &all[1]
		b.compared.add(c.label()+" "+strings.Join(flags, " "), m)
	}
	return m, nil
}

// spin times SPIN on one model, once however many tables ask.
func (b *bench) spin(size sized) (measurement, error) {
	if m, ok := b.spinResults[size]; ok {
		return m, nil
	}
	limit := fmt.Sprintf("LIMIT_S=%d", max(int(b.limit.Seconds()), 1))
	all, err := b.medians(parseSpin, []string{"env", limit, "bash", spinScript, size.model, strconv.Itoa(size.n)})
	if err != nil {
		return measurement{}, err
	}
	if b.spinResults == nil {
		b.spinResults = map[sized]measurement{}
	}
	b.spinResults[size] = all[0]
	return all[0], nil
}

// medians runs the commands in turn, so that a change in the machine's load falls on all alike, and returns the
// median run of each. Every other round goes backwards, since the first of a round may pay for a cold cache.
func (b *bench) medians(parse parser, commands ...[]string) ([]measurement, error) {
	runs := make([][]measurement, len(commands))
	for round := range max(b.runs, 1) {
		for i := range commands {
			if round%2 == 1 {
				i = len(commands) - 1 - i
			}
			m, err := measure(parse, commands[i])
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], m)
		}
	}
	medians := make([]measurement, len(commands))
	for i, all := range runs {
		slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.seconds, b.seconds) })
		medians[i] = all[len(all)/2]
	}
	return medians, nil
}

// A parser reads the verdict and the counts from a command's output.
type parser func([]byte) (measurement, error)

func measure(parse parser, command []string) (measurement, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &stderr
	start := time.Now()
	out, err := cmd.Output()
	elapsed := time.Since(start)
	if cmd.ProcessState == nil {
		return measurement{}, err
	}
	// The exit status says nothing that the output does not.
	m, err := parse(out)
	if err != nil {
		return measurement{}, fmt.Errorf("%s: %w (%s)\n%s", cmd, err, cmd.ProcessState, &stderr)
	}
	m.seconds, m.megabytes = elapsed.Seconds(), peakMegabytes(cmd.ProcessState)
	m.cpuSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return m, nil
}

// peakMegabytes is the largest resident size of the process, or of any that it waited for.
func peakMegabytes(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak / (1 << 20)
}

func parseReport(out []byte) (measurement, error) {
	var report struct {
		Cases []struct {
			Verdict, Engine string
			States          int64
			Stats           map[string]int64
			Counterexample  struct{ Steps []struct{} }
		}
	}
	if err := json.Unmarshal(out, &report); err != nil {
		return measurement{}, err
	}
	if len(report.Cases) != 1 {
		return measurement{}, fmt.Errorf("the report has %d cases, not one", len(report.Cases))
	}
	c := report.Cases[0]
	return measurement{
		verdict: c.Verdict, engine: c.Engine, states: c.States, steps: len(c.Counterexample.Steps),
		accesses: c.Stats["prove.accesses"], cellsAccessed: c.Stats["prove.cells"],
	}, nil
}

func parseSpin(out []byte) (measurement, error) {
	var m measurement
	var model string
	var n int
	_, err := fmt.Sscanf(string(out), "model=%s N=%d verdict=%s states=%d", &model, &n, &m.verdict, &m.states)
	return m, err
}
