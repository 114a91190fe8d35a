package explain

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// lookAhead returns up to limit operations that a thread might come to if its waits ended. It is a guess: it tries the
// values that memory holds or has held, and then a few that tend to end a spin.
func lookAhead(s *model.State, start *machine.Node, limit int) []*machine.Node {
	var nodes []*machine.Node
	seen := map[*machine.Node]bool{}
	var visit func(*machine.Node)
	visit = func(node *machine.Node) {
		op := &node.Op
		if seen[node] || op.Family == ops.Exit || op.Family == ops.Failure {
			return
		}
		seen[node], nodes = true, append(nodes, node)
		if op.Launch != nil && len(nodes) < limit {
			visit(op.Launch.Node(0, 0))
		}
		if listed, isList := listResult(s, node); isList {
			if listed != nil && len(nodes) < limit {
				visit(node.NextAll(listed))
			}
			return
		}
		for _, result := range likelyResults(s, op) {
			if len(nodes) < limit {
				visit(node.Next(result))
			}
		}
	}
	visit(start)
	return nodes
}

// listResult returns the values that a read of a whole range would give, or nil if they are too many. In a warp it
// supposes that every lane gives what this one does.
func listResult(s *model.State, node *machine.Node) (values []int64, isList bool) {
	const most = 1 << 10
	op := &node.Op
	if op.Among == ops.Warp {
		members := make([]*machine.Op, node.Place().Warp)
		for lane := range members {
			if op.Lanes>>lane&1 != 0 {
				members[lane] = op
			}
		}
		return op.WarpResult(members), true
	}
	if op.Gathers {
		return []int64{int64(node.Place().Thread), op.Fill}, true
	}
	if op.Family != ops.Access || op.ByWarpgroup || op.Via != ops.Direct || op.Read.Copy == nil || op.Write.Len > 0 ||
		op.Result == ops.Number || op.Result == ops.Truth {
		return nil, false
	}
	if op.Read.Len > most {
		return nil, true
	}
	for _, stretch := range s.Contents(op.Read) {
		for range stretch.Span.Len {
			values = append(values, stretch.Value)
		}
	}
	return values, true
}

func likelyResults(s *model.State, op *machine.Op) []int64 {
	switch {
	case op.Waits && op.Cell != nil:
		for _, value := range []int64{s.Value(op.Cell, 0), op.Value, op.Cell.Wrap(op.Value + 1), op.Cell.Wrap(op.Value - 1)} {
			if op.Satisfied(value) {
				return []int64{value}
			}
		}
		return nil
	case op.ReadsWord():
		now := s.Value(op.Cell, 0)
		results := []int64{now}
		for _, write := range s.Sequence(op.Cell) {
			if write.Writer >= 0 && len(results) < 4 {
				results = append(results, write.Value)
			}
		}
		return append(results, op.Second, op.Cell.Wrap(now+1), op.Value, op.Cell.Wrap(now+2), 1)
	case op.Family == ops.Access && op.Result == ops.Number:
		return []int64{s.Contents(op.Read)[0].Value}
	case op.Result == ops.Truth:
		return []int64{1}
	}
	return []int64{0}
}
