package suite

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
)

// MaxReportSize is the most bytes of a report that are read.
const MaxReportSize = 2 << 30

// Part says which part of which run a report covers, so that merging can tell when one is missing or foreign.
type Part struct {
	Shard Shard `json:"shard"`
	// Checks counts those of the whole run. Broken lists the shard's that ended in an error, and so have no entry.
	Checks int   `json:"checks"`
	Broken []int `json:"broken,omitempty"`
	// Fingerprint covers the release, the engine, the seed, the list of checks and the text of the specs and their kernels.
	// It leaves out the limits, so that one shard can be run again with more time.
	Fingerprint string     `json:"fingerprint"`
	Coverage    []Coverage `json:"coverage,omitempty"`
}

func newPart(plan Plan, options Options) *Part {
	hash, hashed := sha256.New(), map[string]bool{}
	fmt.Fprintf(hash, "%q %q %d\n", options.Release, cmp.Or(options.Check.Engine, checker.Auto), options.Check.Seed)
	for i, job := range plan.Jobs {
		if i == 0 || job.Spec != plan.Jobs[i-1].Spec {
			fmt.Fprintf(hash, "%q %q\n", job.Spec.Path(), job.Spec.Sources())
		}
		fmt.Fprintf(hash, "%q\n", job.Name())
		if options.Shard.Count > 1 { // it takes a run of the top level, and a whole run is merged with nothing
			files, _ := job.Spec.KernelFiles(job.Case.Name, job.Overrides) // the job's own shard reports its error
			for _, file := range files {
				if !hashed[file.Path] {
					hashed[file.Path] = true
					fmt.Fprintf(hash, "%q %q\n", file.Path, file.Text)
				}
			}
		}
	}
	return &Part{
		Shard:  Shard{Index: options.Shard.Index, Count: max(options.Shard.Count, 1)},
		Checks: len(plan.Jobs), Fingerprint: fmt.Sprintf("%x", hash.Sum(nil)[:16]),
	}
}

// Merge joins the JSON reports of a run's shards into the results of the whole run. Unless it has each shard once and
// whole, it returns errors and no entries. The report of a replay or of histories is returned as it is.
func Merge(paths []string) *Results {
	files, problems := findJSON(paths)
	shards := map[int]*Results{}
	fileOf := map[int]string{}
	var first *Part
	for _, file := range files {
		r, err := readShard(file)
		switch {
		case err != nil:
		case r.Part == nil && len(files) == 1 && len(problems) == 0:
			return r
		case r.Part == nil:
			err = errors.New("a report of `verify replay` or `verify history` is whole, so merge takes it only alone")
		case first != nil && r.Part.Shard.Count != first.Shard.Count:
			err = fmt.Errorf("shard %s is mismatched with shard %s of %s", r.Part.Shard, first.Shard, fileOf[first.Shard.Index])
		case first != nil && (r.Part.Fingerprint != first.Fingerprint || r.Part.Checks != first.Checks):
			err = fmt.Errorf("shard %s is mismatched with %s: their specs, kernels, paths, --case, -D, --engine, --seed or release differ",
				r.Part.Shard, fileOf[first.Shard.Index])
		case shards[r.Part.Shard.Index] != nil:
			err = fmt.Errorf("shard %s is repeated: %s holds it too", r.Part.Shard, fileOf[r.Part.Shard.Index])
		}
		if err != nil {
			problems = append(problems, NewProblem(file, err))
			continue
		}
		first = cmp.Or(first, r.Part)
		shards[r.Part.Shard.Index], fileOf[r.Part.Shard.Index] = r, file
	}
	if first != nil && len(shards) < first.Shard.Count {
		problems = append(problems, missingShards(shards, first.Shard.Count))
	}
	if len(problems) > 0 {
		return &Results{Version: Version, Errors: problems}
	}
	return join(shards, *first)
}

func missingShards(shards map[int]*Results, count int) Problem {
	var missing []string
	for index := 0; index < count && len(missing) < 20; index++ {
		if shards[index] == nil {
			missing = append(missing, Shard{Index: index, Count: count}.String())
		}
	}
	if rest := count - len(shards) - len(missing); rest > 0 {
		missing = append(missing, fmt.Sprintf("and %d more", rest))
	}
	return Problem{Message: "missing shard " + strings.Join(missing, ", ")}
}

// readShard reads a report, and makes sure that it is the whole of a shard, or of a command that has no shards.
func readShard(file string) (*Results, error) {
	text, err := textfile.Read(file, MaxReportSize)
	if err != nil {
		return nil, err
	}
	var header struct{ Version int }
	decoder := json.NewDecoder(strings.NewReader(text))
	switch err := decoder.Decode(&header); {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the report is cut short: its shard was killed, ran out of disk, or is still running")
	case err != nil:
		return nil, fmt.Errorf("not a JSON report: %w", err)
	case header.Version > Version:
		return nil, fmt.Errorf("the report has version %d, and this release of verify reads version %d", header.Version, Version)
	}

	var r Results
	switch err := json.Unmarshal([]byte(text), &r); {
	case err != nil:
		return nil, fmt.Errorf("the report is damaged: %w", err)
	case r.Version == Version && r.isUnsharded():
		return &r, r.validateUnsharded()
	case r.Version != Version || r.Part == nil || !r.Part.Shard.valid():
		return nil, errors.New("not a report that `verify --json` wrote")
	case r.Interrupted:
		return nil, fmt.Errorf("shard %s was interrupted, so its report is cut short", r.Part.Shard)
	}
	return &r, r.validate()
}

// isUnsharded reports whether the results are those of replay or history. Their entries, unlike a spec's, have no line.
func (r *Results) isUnsharded() bool {
	return r.Part == nil && len(r.Cases)+len(r.Errors) > 0 && !slices.ContainsFunc(r.Cases, func(e Entry) bool { return e.Line != 0 })
}

// validateUnsharded lets an entry pass with any verdict, as that of a fixed bug may.
func (r *Results) validateUnsharded() error {
	for i := range r.Cases {
		if e := &r.Cases[i]; !e.hasSoundVerdict() || e.Hunted {
			return e.damaged()
		}
	}
	return nil
}

func (e *Entry) hasSoundVerdict() bool {
	if e.Verdict.IsViolation() {
		return e.Counterexample != nil
	}
	return e.Counterexample == nil && (e.Verdict == protocol.OK || e.Verdict == protocol.Unknown)
}

func (e *Entry) damaged() error {
	return fmt.Errorf("the report is damaged at case %s of %s", e.Name(), e.File)
}

func (r *Results) validate() error {
	part := r.Part
	if have, want := len(r.Cases)+len(part.Broken), part.Shard.size(part.Checks); have != want {
		return fmt.Errorf("shard %s is cut short or damaged: it has %d checks, not %d", part.Shard, have, want)
	}
	if len(r.Errors) == 0 && (len(part.Broken) > 0 || part.Checks <= 0) {
		return errors.New("the report is damaged: its errors are gone")
	}
	seen := map[[2]string]bool{}
	for i := range r.Cases {
		e := &r.Cases[i]
		key := [2]string{e.File, e.Name()}
		if !e.hasSoundVerdict() || seen[key] || !e.mayPassAsItSays() {
			return e.damaged()
		}
		seen[key] = true
	}
	return nil
}

func (e *Entry) mayPassAsItSays() bool {
	if e.Hunted {
		return e.Passed && e.Verdict == protocol.Unknown && e.Hunt > 0 && e.Runs >= 0 && slices.Contains(e.Expect, protocol.OK)
	}
	return !e.Passed || slices.Contains(e.Expect, e.Verdict)
}

// join deals the shards' entries back into the order of a single run.
func join(shards map[int]*Results, part Part) *Results {
	whole := &Results{Version: Version, Part: &Part{Shard: Shard{Count: 1}, Checks: part.Checks, Fingerprint: part.Fingerprint}}
	for index := range part.Checks {
		shard := shards[index%len(shards)]
		if len(shard.Cases) == 0 || slices.Contains(shard.Part.Broken, index) {
			whole.Part.Broken = append(whole.Part.Broken, index)
			continue
		}
		whole.Cases, shard.Cases = append(whole.Cases, shard.Cases[0]), shard.Cases[1:]
	}
	var coverage []Coverage
	for _, index := range slices.Sorted(maps.Keys(shards)) {
		shard := shards[index]
		whole.Errors = append(whole.Errors, shard.Errors...)
		whole.Seconds = max(whole.Seconds, shard.Seconds)
		coverage = append(coverage, shard.Part.Coverage...)
	}
	whole.Part.Coverage = mergeCoverage(coverage)
	whole.conclude()
	return whole
}

// findJSON lists reports or traces. A file that a path names may have any extension, and is listed as often as named.
func findJSON(paths []string) (files []string, problems []Problem) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			files = append(files, path)
			continue
		}
		found, more := fileset.Find([]string{path}, ".json")
		files, problems = append(files, found...), append(problems, newProblems(more)...)
	}
	return files, problems
}
