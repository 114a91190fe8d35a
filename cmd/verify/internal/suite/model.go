package suite

import (
	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

// modelUse says what a case shows about the model of linearizable. Of a spec's cases, the greatest counts.
type modelUse uint8

const (
	modelUntried modelUse = iota // there is no model, or another violation came first
	modelIdle                    // the case is ok, and the model has judged nothing
	modelUsed                    // or may be, since the case did not pass, or was only hunted
)

func useOfModel(p *protocol.Protocol, result checker.Result) modelUse {
	switch {
	case p.Object == nil:
		return modelUntried
	case result.Judged || !result.Passed || result.Hunted:
		return modelUsed
	case result.Verdict == protocol.OK:
		return modelIdle
	}
	return modelUntried
}

// idleModelErrors refuses the specs that pass for linearizable although no history of theirs has an operation.
func idleModelErrors(coverage []Coverage) []Problem {
	var problems []Problem
	for _, c := range coverage {
		if c.Model == modelIdle {
			problems = append(problems, Problem{
				File: c.File, Message: "linearizable has nothing to check: no case reaches a begin",
			})
		}
	}
	return problems
}
