package generate_test

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/generate"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// An operation that no drawn spec runs is one on which the engines are never compared.
func TestDrawnSpecsRunEveryRowOfTheTable(t *testing.T) {
	specs, random := rapid.Custom(generate.Spec), rand.New(rand.NewPCG(1, 1))
	var ran [len(ops.Table)]bool
	for seed := range 4000 {
		program, err := machine.New(enginetest.Compile(t, specs.Example(seed)))
		if err != nil {
			t.Fatal(err)
		}
		for s, steps := model.New(program), 0; steps < 40; steps++ {
			if moves := s.AllMoves(nil); len(moves) > 0 {
				if m := moves[random.IntN(len(moves))]; s.Check(m) == nil {
					s.Take(m, nil)
				}
			}
		}
		for id := range int32(program.Nodes()) {
			op := &program.NodeByID(id).Op
			ran[op.Kind] = ran[op.Kind] || op.Family != ops.Failure || op.Kind == ops.Fail
		}
	}
	for _, kind := range ops.Kinds() {
		if !ran[kind] && kind.Row().Where != ops.LibraryOnly && !kind.Row().Compiled { // those have a contract of their own: see checker/probe_test.go
			t.Errorf("no spec runs %s", kind)
		}
	}
}
