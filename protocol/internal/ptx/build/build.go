// Package build compiles CUDA and Triton to PTX, saves it beside the spec, and knows when it is stale.
package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fencepost/fencepost/internal/atomicfile"
)

// Built is a saved PTX file that agrees with its sources.
type Built struct {
	Path string
	// Entry is the kernel's symbol.
	Entry string
	// Shared is the bytes of dynamic shared memory that a Triton kernel needs.
	Shared int
}

// savedFolder is beside the spec.
const savedFolder = "ptx"

// Load returns the saved PTX of a source. If that is missing or stale it compiles the source, or without compile it
// gives an error and runs nothing. It is safe for concurrent use.
func Load(ctx context.Context, specDir string, source Source, compile bool) (Built, error) {
	if err := source.check(); err != nil {
		return Built{}, err
	}
	spec, err := newFolder(specDir)
	if err != nil {
		return Built{}, err
	}
	source = source.portable(spec)
	name := filepath.Join(savedFolder, source.fileName())
	known, _ := targets.LoadOrStore(spec.join(name), &target{busy: make(chan struct{}, 1), spec: spec, source: source, name: name})
	t := known.(*target)
	select {
	case t.busy <- struct{}{}:
		defer func() { <-t.busy }()
	case <-ctx.Done():
		return Built{}, ctx.Err()
	}
	record, err := t.load(ctx, compile)
	if err != nil {
		return Built{}, err
	}
	return Built{Path: filepath.Join(specDir, name), Entry: record.Entry, Shared: record.Shared}, nil
}

// targets has a *target for each saved file's path.
var targets sync.Map

// target is one saved file, and what this process has learnt of it.
type target struct {
	// busy is a lock that a cancelled caller need not wait for.
	busy   chan struct{}
	spec   folder
	source Source
	// name is the saved file's path from the spec's folder.
	name string

	// record was found fresh when its files had these stamps.
	record record
	stamps []stamp
	// failure is the compiler's error for the main file with this hash, which every case of a spec will ask for.
	failure    error
	failedHash string
}

func (t *target) load(ctx context.Context, compile bool) (record, error) {
	if unchanged(t.stamps) {
		return t.record, nil
	}
	hash, _, err := hashFile(t.spec.join(t.source.Path))
	if err != nil {
		return record{}, fmt.Errorf("cannot read the kernel's source: %w", err)
	}
	t.record, t.stamps, err = t.readFresh()
	switch {
	case err == nil:
		return t.record, nil
	case !compile:
		return record{}, fmt.Errorf("%w: run `verify --build`", err)
	case hash == t.failedHash:
		return record{}, t.failure
	}
	built, err := t.compile(ctx)
	if _, ok := errors.AsType[*compileError](err); ok {
		t.failure, t.failedHash = err, hash
	}
	return built, err
}

// output is what a compiler made. Its paths are absolute, or start at the spec's folder.
type output struct {
	PTX, Compiler, Entry string
	Shared               int
	// Read has every file that went into the PTX.
	Read []string
	// Libraries hold the files that are not the user's.
	Libraries []library
}

func (t *target) compile(ctx context.Context) (record, error) {
	work, err := os.MkdirTemp("", "fencepost-build-")
	if err != nil {
		return record{}, err
	}
	defer os.RemoveAll(work) //nolint:errcheck // only scratch files
	j := job{spec: t.spec, source: t.source, work: work}
	compiler := j.cuda
	if t.source.isTriton() {
		compiler = j.triton
	}
	started := time.Now()
	out, err := compiler(ctx)
	if err != nil {
		return record{}, err
	}
	r := record{Version: recordVersion, Compiler: out.Compiler, Entry: out.Entry, Shared: out.Shared, Sources: map[string]string{}}
	for _, path := range j.usersFiles(out) {
		hash, seen, err := hashFile(t.spec.join(path))
		if err != nil {
			return record{}, err
		}
		if seen.modified.After(started) && seen.modified.Before(time.Now()) {
			return record{}, fmt.Errorf("%s changed while it was being compiled: run `verify --build` again", path)
		}
		r.Sources[path] = hash
	}
	text, err := j.portablePTX(out)
	if err != nil {
		return record{}, err
	}
	if err := atomicfile.Write(t.spec.join(t.name), r.before(text)); err != nil {
		return record{}, fmt.Errorf("cannot save the PTX of %s: %w", t.source.Path, err)
	}
	return r, nil
}
