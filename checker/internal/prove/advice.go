package prove

import (
	"strings"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// refusal says where the proof failed, why, and how such code can be stated so that it proves.
func refusal(at machine.Thread, reason string) string {
	if !strings.Contains(reason, ". ") { // a reason of two sentences has its own advice
		reason += ". " + adviceOn(reason)
	}
	return engine.At(at.Site(), "no proof: "+reason)
}

func adviceOn(reason string) string {
	for _, entry := range advice {
		if strings.Contains(reason, entry.about) {
			return entry.text
		}
	}
	return generalAdvice
}

const (
	generalAdvice = "To get a proof, state the code so that every schedule does the same operations here, in an order that barriers or flags fix"
	orderThem     = "To get a proof, order the two with a barrier, or with a releasing write that the later thread waits for and acquires"
	handBack      = "To get a proof, have the consumers of each phase arrive at a second mbarrier, and wait for that before the next phase's updates"
	boundTheLoop  = "To get a proof, give the loop a fixed number of rounds, or leave only loads in it"
	runFails      = "That run is one that the program can make, so this is likely a bug: --engine sample or smaller params may show it"
)

// advice has, for a part of each reason, what to do about it. The first that fits is given.
var advice = []struct{ about, text string }{
	{mayFail, "If it cannot, the proof has missed why: have the thread wait for the write that it expects, with an acquire that matches the writer's release"},
	{afterUpdate, "To get a proof, give each thread a fixed part by its index, or prove the code on either side of a lock with the lock left out"},
	{afterChoice, "To get a proof, make each result of the choose a case of its own, with a param"},
	{dependsOnValue, "To get a proof, wait for a fixed value and go on with that, not with the value read: take batches of a fixed size, " +
		"and handle peers in a fixed order or do no more than read and write buffers for each"},
	{tooManyValues, "To get a proof, wait for the words one after another. In a loop over many, keep no value from one lap to the next, " +
		"and test them with all, any, in, min or sum"},
	{record.TooManyCases, "To get a proof, check fewer rounds, or fix some of the choices with a param"},
	{"the wait on ", "To get a proof, make the value stay until it has been seen: wait with GE on a word that only grows, " +
		"or have the waiter acknowledge it before it is replaced"},
	{"the loop is not sure to end", boundTheLoop},
	{"it polls in a loop", "To get a proof, remove the count of tries, or whatever else changes each time round"},
	{"it is in a loop", boundTheLoop},
	{"after a million operations", "To get a proof, check fewer rounds: two more than there are slots show every reuse"},
	{"finish does not return", "To get a proof, leave no wait or endless loop in finish"},
	{"it does not settle", "To get a proof, have each waiter acknowledge a value before its word is written again"},
	{"in the one run", runFails},
	{"the one run stops", runFails},
	{"a history depends", "Only search checks histories. To prove the rest at full size, turn begin and end off with a param"},
	{record.StrangeOperation, "To get a proof, state it with other operations. Until then only search can check it"},
	{"nested too deeply", "To get a proof, spawn the threads from main"},

	{"a proxy fence is not sure", "To get a proof, put a proxy_fence just after the earlier access, or just before the copy"},
	{unorderedAccesses, orderThem + ". An SC fence alone, or another thread's send fence, is not followed"},
	{"some of its updates and not others", "To get a proof, read the cell only after a barrier that follows all of its updates"},
	{"an access to ", "To get a proof, use the same kind of access on both sides, at a scope that holds both, or order the two with a barrier"},
	{unorderedReset, "To get a proof, reset the counter between two barriers, or never reset it and wait for a total that grows"},
	{"also updated with atomic_or", "To get a proof, keep the count and the bits in separate cells"},
	{"it adds too much", "To get a proof, add smaller numbers, or declare the cell with fewer bits"},
	{"depends on the order of its updates", "To get a proof, update the cell in only one way that commutes, or do not read it"},
	{"the last value of ", "To get a proof, order the writes to it, or do not read it in finish"},
	{"is not sure to have been written", "To get a proof, have one thread set it, and pass a barrier before any load"},
	{"one of them is opaque", "To get a proof, give the data numbers, or poll a word of its own"},
	{"a kernel may need a flush", "To get a proof, set memory = \"practical\", or check the verbs code without the kernel"},

	{"which threads meet", "To get a proof, give each group of threads a barrier of its own, or have a thread wait at one use before the next can begin"},
	{"the warpgroup does not", "To get a proof, keep the same threads in the warpgroup"},
	{"join is not sure", "To get a proof, join a thread from the one that spawned it"},
	{"first launch may hold up", "To get a proof, launch each function once before the threads start, or set loading = \"eager\" if the deployment does"},
	{"use a stream", "To get a proof, give each host thread a stream of its own"},
	{record.TooManyBlocks, "To get a proof, raise sms to what the GPU has, or order the kernels with stream_wait"},
	{crowdedOut, "To get a proof, launch no more blocks than fit, or set sms to what the GPU holds, or block_order = \"index\" if you rely on that"},
	{record.StrandedDaemon, "To get a proof, let the daemon wait only by loading flags, or make it an ordinary thread that serves a known number of requests"},
	{unawaitedDaemon, "To get a proof, have another thread wait for the daemon's last write, or do not read it in finish"},

	{"it loads the flags of several ranks", "To get a proof, load each rank's word in turn"},
	{"loads flags from another block", "To get a proof, have the other block write to flags in this one's shared memory"},
	{"not sure to have started", "To get a proof, pass the cluster's barrier before any use of another block's memory"},
	{"the block may return while", "To get a proof, wait for the copy, or pass the cluster's barrier, before the block returns"},
	{"init is not sure", orderThem},
	{"before its invalidation", orderThem},
	{"which is empty", "To get a proof, leave out a copy of no cells"},
	{"before these cells are expected", "To get a proof, expect the cells in the thread that arrives, before it does"},
	{"more cells than the mbarrier expects", "To get a proof, expect just as many cells as the copies bring"},
	{"what the test returns", "To get a proof, use mbarrier_wait, or a loop that only repeats the test"},
	{" phase", handBack},
}
