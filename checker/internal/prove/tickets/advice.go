package tickets

// Each reason says what defeated the argument, and then how such code can be stated so that it proves.
const (
	stepsDiffer = "what the thread does here depends on a ticket. A ticket may choose an index within one array, and a value that " +
		"is written to a buffer: make every other operand, and every branch and bound of a loop, the same for all tickets"
	mayFail = "the thread may fail here with another ticket"

	strangeCounter = "the result of this update is used, and is no ticket. Between two resets, let the updates that are not ordered " +
		"all add, or all subtract, or all be the same atomic_inc"
	tooManyTickets = "the counter hands out too many different values to follow. Count slots, and not bytes"
	tooMuchWork    = "the tickets have too many values to follow. Use each ticket before the next is drawn, or check smaller params"
	tangledAddress = "the address depends on more than one ticket, or on a value that is not one. Compute it from one ticket and " +
		"from what is the same in every run"
	flagsDiffer  = "what this writes to flags depends on a ticket. Send it in a buffer, and signal a fixed value"
	probedSlots  = "a collective is given a buffer whose cells are handed out by tickets. Copy them to another buffer first"
	readsGarbage = "with another ticket this may read shared memory that nothing has written. Give the array an init"
	unlisted     = "this may return too many different values to list, and Go code cannot be run for every value. Read one slot at a time"
	strangePoll  = "these loads have too many paths to follow while the thread holds a ticket. Wait before the draw, or after the ticket's last use"

	unevenFork = "only some tickets make the thread return here. That proves if one add wins, which is the first or the last, and " +
		"the threads of every other block return as soon as they learn that they have lost"
	unevenCrews = "the blocks that may win this count do not all have the same threads go on. Let any block that counts do the rest, in the same way"
	tailsDiffer = "what the winner does here depends on which block it is, or on a ticket. After the count, use block_id only in " +
		"values that are written to buffers"
	strangeTail = "the winner of a count does this, and may only access memory, fence, transfer and meet its block or warp. " +
		"Do it before the count, or in the next kernel"
	nestedTail  = "the winner of a count takes part in another. Use one counter, or a kernel for each level"
	crowdedTail = "the winner of a count meets, or uses shared memory, while other threads of its block may be running. " +
		"Let all its threads learn who has won, and let the block take part in one count"
	meetingAfterFork = "this meeting goes on without a thread that has returned, and that does not if it wins a count. " +
		"Meet first, and branch on the count afterwards"
	overtakenCount = "this may overtake the relaxed add that counted (F12). Make that add ACQ_REL, or fence after it"
	waitingTail    = "the winner of a count may wait here for a block that has no place (K2). Let every block of the kernel count"

	// ValuesInDoubt starts the reason for a Cover.Doubt.
	ValuesInDoubt = "races and hangs are ruled out, but not a failure here, which depends on who got which ticket"
	doubtAdvice   = ". Check each slot on its own, or check values at a small size and leave that out at this one"
)
