package tickets

// Each reason says what defeated the argument, and then how such code can be stated so that it proves.
const (
	stepsDiffer = "what the thread does here depends on a ticket. To get a proof, let a ticket choose only an index within one array, " +
		"or a value that is written to a buffer, and no branch, bound of a loop, rank or word of flags"
	mayFail       = "with another ticket the thread may fail here"
	mayFailAdvice = ". To get a proof, leave room for every ticket that the counter hands out, and index by nothing else that was read from a slot"

	strangeCounter = "the result of this update is used, and is no ticket. To get a proof, give the counter a number to start from, " +
		"and let the updates that are not ordered all add, or all subtract, or all be the same atom.inc"
	tooManyTickets = "the counter hands out too many different values to follow. To get a proof, count slots and not bytes"
	tooMuchWork    = "the tickets have too many values to follow. To get a proof, use each ticket before the next is drawn, or check smaller params"
	tangledAddress = "the address depends on more than one ticket, or on only a part of one. To get a proof, compute it from one ticket " +
		"and from what is the same in every run"
	flagsDiffer  = "what this sends to flags depends on a ticket. To get a proof, send it to a buffer, and signal a fixed value"
	probedSlots  = "a collective is given a buffer whose cells are handed out by tickets. To get a proof, copy them to another buffer first"
	readsGarbage = "with another ticket this may read shared memory that nothing has written. To get a proof, give the array an init"
	unlisted     = "this may return too many values to list, and Go code cannot be run for every value. To get a proof, read one slot at a time"
	strangePoll  = "the thread waits or chooses here while it holds a ticket, in a way that is not followed. To get a proof, " +
		"do that before the draw, or after the ticket's last use"

	unevenFork = "only some tickets make the thread go on here. To get a proof, let just the first or the last add of a kernel win, " +
		"and have every other block return as soon as it learns that it has lost"
	unevenCrews = "not every add that may win this count makes the same threads go on. To get a proof, let any block that counts do the rest, " +
		"in the same way"
	tailsDiffer = "what the winner of a count does here depends on which block it is, or on a ticket. To get a proof, use block_id after " +
		"the count only in values that are written to buffers"
	strangeTail = "the winner of a count may only access memory, fence, transfer, and meet its block or warp. To get a proof, " +
		"do this before the count, or in the next kernel"
	nestedTail  = "the winner of a count takes part in another. To get a proof, use one counter, or a kernel for each level"
	crowdedTail = "the winner of a count meets, or uses shared memory, while other threads of its block may be running. To get a proof, " +
		"let all its threads learn who has won, and let the block take part in one count"
	meetingAfterFork = "this meeting does without a thread that has returned, and that goes on if it wins a count. To get a proof, " +
		"meet first, and branch on the count afterwards"
	overtakenCount = "this may overtake the relaxed add that counted (F12). To get a proof, make that add ACQ_REL, or fence after it"
	waitingTail    = "the winner of a count may wait here for a block that has no place (K2). To get a proof, let every block of the kernel count"

	// ValuesInDoubt starts the reason for a Cover.Doubt.
	ValuesInDoubt = "races and hangs are ruled out, and only a check of values is not: this one depends on who got which ticket"
	doubtAdvice   = ". To get a proof, check each slot on its own, or check the values at a small size and leave that out at this one"
	// mayNotFit takes the place of ValuesInDoubt where a buffer is given a value that the argument has not listed.
	mayNotFit = "races and hangs are ruled out, and only a misuse is not: this value depends on who got which ticket, and may not fit its cell. " +
		"To get a proof, write it to a tensor, whose values wrap, or write a fixed value at this size"
)
