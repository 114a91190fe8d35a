package report

import "github.com/fencepost/fencepost/protocol"

const projectURI = "https://github.com/fencepost/fencepost"

// The rules that are not violations.
const (
	ruleMissing = "missing-violation"
	ruleError   = "spec-error"
	ruleVacuous = "proves-nothing"
	ruleHunted  = "hunted"
)

// rules describes each kind of finding to someone who meets it on a pull request, and has not read the manual.
var rules = []struct{ id, short, full, help, page string }{
	{
		string(protocol.Race), "Two conflicting accesses that nothing orders",
		"Two accesses touch the same memory, at least one writes, and in some schedule nothing orders them.",
		"Follow the steps to see the schedule. Order the two accesses with a fence, a quiet, a barrier, or a release and an " +
			"acquire of a wide enough scope. `verify tune` looks for the smallest such edit.",
		"counterexamples",
	},
	{
		string(protocol.Hang), "A state from which the program can no longer finish",
		"Some schedule reaches a state in which threads wait for what no other thread or transfer will ever do.",
		"The related locations are the waits. Look for a signal that is lost or overwritten, a cycle of waits, or a block " +
			"that never becomes resident.",
		"counterexamples",
	},
	{
		string(protocol.Assertion), "A check failed",
		"In some schedule, the condition of a check in the spec is false.",
		"Follow the steps to see where each value came from. Correct the protocol, or the check if it claims too much.",
		"counterexamples",
	},
	{
		string(protocol.Misuse), "An operation broke its contract",
		"In some schedule, an operation is called in a way that its contract forbids, such as with an address out of bounds.",
		"The message says which part of the contract is broken. Correct the call's arguments, or where it is made.",
		"language",
	},
	{
		string(protocol.Linearizability), "A history has no sequential explanation",
		"No order of the operations both respects their starts and ends and agrees with the sequential model.",
		"The steps give the longest order that the model agrees with, and the operations that cannot come next. " +
			"`--html` draws the history.",
		"histories",
	},
	{
		string(protocol.Unknown), "No verdict was reached",
		"The check stopped at a limit or was interrupted, or a saved trace no longer reproduces. A violation is not ruled out.",
		"The message gives the reason. If it is a limit, raise that limit or check smaller params.",
		"limits",
	},
	{
		ruleMissing, "A case expects a violation that cannot happen",
		"The case is declared to be broken, but no schedule has the violation that it expects.",
		"If the bug has been fixed, remove the case's `expect`. Otherwise the spec no longer models the bug.",
		"language",
	},
	{
		ruleError, "A spec has an error",
		"A spec, a log, a trace or a report could not be read or run, so some checks were not made.",
		"Correct the error that the message names, and run the check again.",
		"language",
	},
	{
		ruleVacuous, "A call that no case reaches, or a case that does nothing",
		"The checks pass without exercising this code, so their verdicts say nothing about it.",
		"Add a case whose params reach it, or remove it.",
		"cli",
	},
	{
		ruleHunted, "A hunt found nothing",
		"The case passes because random runs found no violation in the time that it gives them. A violation is not ruled out.",
		"Nothing needs to be done. Keep a smaller case of the same protocol that is settled.",
		"unknown",
	},
}
