package heap

import (
	"strings"
	"sync"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
)

var combiners sync.Map // from a name to its *protocol.Combiner

// Combiner returns the function of an atomic operator, such as "add", on a type of PTX, such as "f32". It is nil if
// there is none.
func Combiner(operator, typ string) *protocol.Combiner {
	name := operator + "." + typ
	found, known := combiners.Load(name)
	if !known {
		apply, exists := alu.Atomic(operator, typ)
		if !exists {
			return nil
		}
		found, _ = combiners.LoadOrStore(name, &protocol.Combiner{
			Name:     name,
			Apply:    func(old, operand int64) int64 { return int64(apply(uint64(old), uint64(operand))) },
			Commutes: !strings.Contains(typ, "f") && operator != "inc" && operator != "dec" && operator != "exch",
		})
	}
	combiner, _ := found.(*protocol.Combiner)
	return combiner
}

// BulkCombiner is Combiner for cp.reduce.async.bulk, whose sums keep subnormal numbers.
func BulkCombiner(operator, typ string) *protocol.Combiner {
	if operator == "add" && typ == "f32" {
		operator = "add.noftz"
	}
	return Combiner(operator, typ)
}
