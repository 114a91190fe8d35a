package record

import (
	"context"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

// Draft has a protocol's Drafter make one that the engines can run. Its rehearsals follow the plan, and end with ctx.
func Draft(ctx context.Context, p *protocol.Protocol, revisions []string, plan Plan) (draft *protocol.Protocol, doubt string) {
	plan.Rehearsal = true
	return p.Drafter.Draft(p, revisions, func(rehearsed *protocol.Protocol) bool {
		program, err := machine.New(rehearsed)
		if err != nil {
			return false
		}
		defer context.AfterFunc(ctx, program.Interrupt)()
		Record(ctx, program, plan)
		return ctx.Err() == nil
	})
}
