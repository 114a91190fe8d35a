// Package counterexamples holds the evidence for a violation: a minimized run of the protocol, and its explanation.
// A Trace is plain data that survives encoding/json, so any report can be made from it alone.
package counterexamples

import (
	"encoding/json"
	"slices"

	"github.com/fencepost/fencepost/protocol"
)

// Trace is one run that ends in a violation.
type Trace struct {
	Origin  Origin           `json:"origin,omitzero"`
	Verdict protocol.Verdict `json:"verdict"`
	// Rule cites the semantics, where one rule is broken.
	Rule    string `json:"rule,omitempty"`
	Message string `json:"message"`
	// Explanation says why, in the order in which to read it.
	Explanation []Note `json:"explanation,omitempty"`
	// Steps are numbered from 1. The last is the violation; for a hang, the last few are the stuck agents.
	Steps []Step `json:"steps"`
	// Initial holds the first values of the memory that the steps touch.
	Initial []Cells `json:"initial,omitempty"`
	// Sources holds the text of the files that the steps name.
	Sources map[string]string `json:"sources,omitempty"`
	// HistoryView is porcupine's HTML page for a history that is not linearizable.
	HistoryView string `json:"history_view,omitempty"`
	// Recording stands in for the code of a protocol written in Go. Its form is private to Fencepost.
	Recording json.RawMessage `json:"recording,omitempty"`
	// Compiled is true if the run has compiled kernels. Their steps may each stand for several threads.
	Compiled bool `json:"compiled,omitempty"`
	// Revisions are what the check learnt about compiled kernels, and a replay needs. Their form is private too.
	Revisions []string `json:"revisions,omitempty"`
}

// Origin says what was checked, so that it can be checked again.
type Origin struct {
	// Spec is the path of a spec. A protocol written in Go has none, and goes by its name, Protocol.
	Spec     string `json:"spec,omitempty"`
	Protocol string `json:"protocol,omitempty"`
	Case     string `json:"case,omitempty"`
	// Params holds the literals that replaced the case's own params.
	Params map[string]string `json:"params,omitempty"`
	// Memory names the memory model of the run.
	Memory string `json:"memory,omitempty"`
}

// Location is a place in the user's code. It is zero for what has none.
type Location struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column,omitempty"`
	// Source is the line's text, without its indentation.
	Source string `json:"source,omitempty"`
	// In a compiled kernel, Caller is the line that this one is inlined at or called from, and has a Caller in turn. Callee
	// leads inwards in the same way, through functions that only wrap the instruction.
	Caller *Location `json:"caller,omitempty"`
	Callee *Location `json:"callee,omitempty"`
}

// Stack returns the line with its callees and its callers, innermost first.
func (l Location) Stack() []Location {
	stack := []Location{l}
	for inner := l.Callee; inner != nil; inner = inner.Callee {
		stack = append(stack, *inner)
	}
	slices.Reverse(stack)
	for outer := l.Caller; outer != nil; outer = outer.Caller {
		stack = append(stack, *outer)
	}
	return stack
}

// Note is one statement of an explanation.
type Note struct {
	Text string `json:"text"`
	// At is the code that the note is about, and Step the number of the step. Either may be zero.
	At   Location `json:"at,omitzero"`
	Step int      `json:"step,omitempty"`
	// Detail marks a note that belongs to the one before it.
	Detail bool `json:"detail,omitempty"`
}

// Step is one thing that a thread or a transfer did.
type Step struct {
	// Agent is a thread (pe0, pe0.h1, pe0.k2.b0.t1), a block (pe0.k2.b0), a transfer (pe0.x0), finish or history.
	// In a compiled kernel it may be several threads of a block (pe0.k2.b0.t0,8-15), or a transfer of each.
	Agent string `json:"agent"`
	Location
	Text string `json:"text"`
	Mark Mark   `json:"mark,omitempty"`

	Reads  []Cells `json:"reads,omitempty"`
	Writes []Cells `json:"writes,omitempty"`
	// Issues names the transfer that the step starts, and Completes says that the step is its transfer's last.
	Issues    string `json:"issues,omitempty"`
	Completes bool   `json:"completes,omitempty"`
	// IssuedAt is the number of the step that started a compiled kernel's transfers. That may have started others too.
	IssuedAt int `json:"issued_at,omitempty"`
	// Mbarrier is the one that the step uses or is stuck at, as the step leaves it.
	Mbarrier *Mbarrier `json:"mbarrier,omitempty"`

	// Postpones says that the step only guesses what an access will return, and Settles that it makes such an access (F12).
	Postpones bool `json:"postpones,omitempty"`
	Settles   bool `json:"settles,omitempty"`

	// Choice picks among the steps that the agent could take: a result of choose, how stale a value is, or a cell. Its
	// high bits say whether it postpones or settles.
	Choice int `json:"choice,omitempty"`
	// Before lists the steps since the last one shown, which a replay needs and a reader does not. Skipped counts
	// those of them that do more than make a block resident.
	Before  string `json:"before,omitempty"`
	Skipped int    `json:"skipped,omitempty"`
	// Taken lists the steps that one of a compiled kernel stands for, as Before does. A replay takes them in its place.
	Taken string `json:"taken,omitempty"`
}

// Mark is the part that a step plays in the violation.
type Mark string

// The marks. Most steps have none.
const (
	Violates  Mark = "violates"  // the step that breaks a rule
	Conflicts Mark = "conflicts" // the earlier step that it conflicts with
	Causes    Mark = "causes"    // a step that is too weak, or the stale read or store that this allowed
	Stuck     Mark = "stuck"     // the step that an agent of a hang never gets past
)

// Cells is a range of one rank's or one block's copy of an array, all with one value.
type Cells struct {
	Array string `json:"array"`
	Rank  int    `json:"rank"`
	// Block names the block (pe0.k2.b0) whose copy it is, if the array is shared.
	Block string `json:"block,omitempty"`
	Start int64  `json:"start"`
	End   int64  `json:"end"`
	// Value is empty where the cells hold too many values to list, or a violation keeps the step from them.
	Value string `json:"value,omitempty"`
	// From is the number of the step whose write is read, if that step is shown.
	From int `json:"from,omitempty"`
	// Stale marks a read of a write that is not the newest, and a write that goes behind the newest.
	Stale bool `json:"stale,omitempty"`
}

// Mbarrier is the state of one mbarrier of one block.
type Mbarrier struct {
	// Name is as a spec would spell it, such as full[1].
	Name  string `json:"name"`
	Block string `json:"block"`
	// Count is the arrivals that each phase takes, or 0 before the init. Pending is those that this phase still needs.
	Count   int64 `json:"count"`
	Phase   int64 `json:"phase"`
	Pending int64 `json:"pending"`
	// Owed is the cells that copies have yet to bring. It is below 0 if they have brought more than is expected so far.
	Owed int64 `json:"owed"`
	// Bytes is true of a compiled kernel's, which counts bytes in place of cells.
	Bytes bool `json:"bytes,omitempty"`
}

// Locations returns the notes that point at code, the violation's own first, then its cause, a race's other access or
// each stuck wait, and last the details. If no note does, it returns the last step that has a place.
func (t *Trace) Locations() []Note {
	var own, related, details []Note
	for _, note := range t.Explanation {
		switch {
		case note.At.File == "":
		case note.Step >= 1 && note.Step <= len(t.Steps) && t.Steps[note.Step-1].Mark == Violates:
			own = append(own, note)
		case note.Detail:
			details = append(details, note)
		default:
			related = append(related, note)
		}
	}
	notes := slices.Concat(own, related, details)
	for i := len(t.Steps) - 1; i >= 0 && len(notes) == 0; i-- {
		if step := t.Steps[i]; step.File != "" {
			notes = append(notes, Note{Text: step.Text, At: step.Location, Step: i + 1})
		}
	}
	return notes
}
