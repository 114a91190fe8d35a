package vm

import (
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// outcome says how a protocol.Result becomes a value.
type outcome uint8

const (
	nothing outcome = iota
	signed
	unsigned
	signedList
	unsignedList
	truth
	threadHandle
	choice
	// dropped is that of a read-modify-write whose result the thread never reads.
	dropped
	// Each of these has a heap.Type added to it.
	oneElement  outcome = 1 << 5
	elementList outcome = 1 << 6
)

var outcomes = map[ops.Result]outcome{
	ops.Nothing: nothing, ops.Number: signed, ops.List: signedList, ops.Truth: truth, ops.Handle: threadHandle,
}

// defineOperations makes a built-in of each row of the table.
func defineOperations() {
	// These check their arguments and write the operation themselves, in place of the roles. Nil is no built-in.
	special := map[ops.Kind]func(*interpreter){
		ops.Choose: (*interpreter).choose, ops.StreamSync: (*interpreter).streamSync, ops.Launch: (*interpreter).launch, ops.Spawn: (*interpreter).spawn,
		ops.Begin: (*interpreter).begin, ops.End: (*interpreter).end, ops.Return: nil, ops.Fail: nil, ops.StreamSyncAll: nil,
	}
	for _, kind := range ops.Kinds() {
		row := kind.Row()
		if row.Compiled {
			continue
		}
		write, isSpecial := special[kind]
		if result := outcomes[row.Result]; !isSpecial {
			write = func(t *interpreter) { t.writeOperation(kind, result) }
		} else if write == nil {
			continue
		}
		var params []string
		for _, operand := range row.Operands {
			params = append(params, operand.Name)
		}
		if operationNames = append(operationNames, row.Name); row.Where == ops.LibraryOnly {
			libraryOnly = append(libraryOnly, row.Name)
		}
		// A proof learns from the read of an exchange or of a remote atomic, even if the thread does not.
		combines := row.Reads && row.Via == ops.Direct && (row.Modify == ops.Add || row.Modify == ops.Or || row.Modify == ops.Other)
		define(row.Name+"("+strings.Join(params, ", ")+")", func(t *interpreter) value.Value {
			t.needThread()
			t.refuseBesideVerbs(row)
			write(t)
			if combines && t.dropsResult() {
				t.encoder.Bytes[keyOutcome] = byte(dropped)
			}
			t.paused = true
			return value.Missing
		})
		natives[len(natives)-1].stops = isStop(row)
	}
}

var operationNames = []string{"check"}

// IsOperation reports whether a predeclared name is an operation, or check.
func IsOperation(name string) bool { return slices.Contains(operationNames, name) }
