// Bench times the verify command beside SPIN or an older binary, as whole processes, and prints Markdown tables.
//
//	go run ./cmd/bench [flags] [TABLE...]
//
// Run it at the top of the checkout. With no table named it prints them all, which takes about an hour.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

func main() {
	var b bench
	flag.StringVar(&b.verify, "verify", "", "the `binary` to time (default: build ./cmd/verify)")
	flag.StringVar(&b.old, "old", "", "compare with this older `binary` in place of SPIN; the two take turns")
	flag.DurationVar(&b.limit, "limit", 40*time.Second, "time allowed for one search, ours or SPIN's")
	flag.IntVar(&b.runs, "runs", 1, "runs of each measurement; the one with the median time counts")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./cmd/bench [flags] [TABLE...]\n\nTables:")
		for _, t := range tables {
			fmt.Fprintf(os.Stderr, "  %-8s %s\n", t.name, t.title)
		}
		fmt.Fprintln(os.Stderr, "\nFlags:")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(tables, func(t table) bool { return t.name == name }) {
			return fmt.Errorf("no table is named %q; -h lists them", name)
		}
	}
	if _, err := os.Stat(spinScript); err != nil {
		return fmt.Errorf("run this at the top of the checkout: %w", err)
	}
	if b.verify == "" {
		dir, err := os.MkdirTemp("", "bench")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir) //nolint:errcheck // a temporary folder
		b.verify = filepath.Join(dir, "verify")
		if out, err := exec.Command("go", "build", "-o", b.verify, "./cmd/verify").CombinedOutput(); err != nil {
			return fmt.Errorf("building verify: %w\n%s", err, out)
		}
	}

	fmt.Printf("`%s` on %s.\n", strings.Join(append([]string{"go run ./cmd/bench"}, os.Args[1:]...), " "), hardware())
	fmt.Println("Times and peak resident memory are those of whole processes; SPIN's include compiling its verifier.")
	for _, t := range tables {
		if len(names) > 0 && !slices.Contains(names, t.name) {
			continue
		}
		fmt.Printf("\n### %s\n\n", t.title)
		if err := t.print(b); err != nil {
			return err
		}
	}
	if b.old == "" {
		return nil
	}
	return b.compared.summarize(os.Stdout)
}

func hardware() string {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // Linux only
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			processor = strings.TrimSpace(value)
			break
		}
	}
	memory, _ := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	return fmt.Sprintf("%s, %d cores, %.0f GiB, %s, %s",
		processor, runtime.GOMAXPROCS(0), float64(memory)/(1<<30), runtime.GOOS, runtime.Version())
}
