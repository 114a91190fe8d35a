package ops

// Kind names an operation. No file holds its number.
type Kind uint8

const (
	Return Kind = iota
	Fail
	Choose

	Read
	ReadAll
	Holds
	Write
	Copy
	ProbeRead
	ProbeWrite

	AtomicLoad
	AtomicStore
	AtomicAdd
	AtomicSwap
	AtomicMax
	AtomicOr
	AtomicAnd
	AtomicMin
	AtomicXor
	AtomicCAS
	MemoryFence

	Put
	PutNBI
	PutSignal
	PutSignalNBI
	Signal
	Get
	GetNBI
	RDMARead
	RemoteStore
	RemoteAdd
	RemoteLoad
	RemoteFetchAdd
	RemoteSwap
	RemoteCAS
	Fence
	Quiet
	WaitUntil
	SignalWaitUntil
	Test
	SignalFetch

	SyncAll
	BarrierAll
	BlockSync
	NamedSync
	NamedArrive
	GridSync

	Launch
	StreamSync
	StreamSyncAll
	StreamWait
	Spawn
	Join
	LaunchDependents
	DependencySync

	Begin
	End

	MbarrierInit
	MbarrierInitFence
	MbarrierArrive
	MbarrierExpect
	MbarrierWait
	MbarrierTest
	ClusterArrive
	ClusterWait
	ClusterSync

	BulkCopy
	BulkAdd
	BulkCommit
	BulkWait
	AsyncCopy
	AsyncCommit
	AsyncWait
	MMAHolds
	FenceProxy

	MultimemStore
	MultimemAdd
	MultimemSum

	WarpSync
	WarpShuffle
	WarpBallot

	AtomicCombine
	RemoteCombine
	RemoteFetchCombine
	WarpGather
	BlockGather
	NamedGather
	ReadOnly
	Fetch
	TileCopy
	TileAdd
	AsyncTileCopy
	MMARead
	MMAMeet
	MbarrierArriveForParity
	MbarrierDrop
	MbarrierInvalidate
)

// Table has a row for each kind.
var Table = [256]Row{
	Return: row("return", Traits{Family: Exit}).at(AlsoFinish),
	Fail:   row("fail", Traits{Family: Failure}).at(AlsoFinish),
	Choose: row("choose", Traits{Family: Choice, Result: Number}, Operand{"choices", First}),

	Read:    row("read", Traits{Family: Access, Result: Number}, cell).at(AlsoFinish),
	ReadAll: row("read_all", Traits{Family: Access, Result: List}, ref).at(AlsoFinish),
	Holds:   row("holds", Traits{Family: Access, Result: Truth}, ref, value).at(AlsoFinish),
	Write:   row("write", Traits{Family: Access, Writes: true}, ref, Operand{"value", Filling}),
	Copy:    row("copy", Traits{Family: Access, Writes: true}, dest, source),
	// A probe is a race if that access to another rank's copy would be. It leaves no record, so the library must see to
	// it that each conflicting access surely comes before it, surely comes after it, or races with a real access.
	ProbeRead:  row("probe_read", Traits{Family: Access, Probe: true}, ref, pe).at(LibraryOnly),
	ProbeWrite: row("probe_write", Traits{Family: Access, Probe: true, Writes: true}, ref, pe).at(LibraryOnly),

	AtomicLoad:  row("atomic_load", Traits{Family: Word, Reads: true, Result: Number}, cell).ordered("RELAXED", "ACQUIRE").at(AlsoFinish),
	AtomicStore: row("atomic_store", Traits{Family: Word, Modify: Set}, cell, value).ordered("RELAXED", "RELEASE"),
	AtomicAdd:   update("atomic_add", Add, cell, value),
	AtomicSwap:  update("atomic_swap", Set, cell, value),
	AtomicMax:   combine("atomic_max", Other, larger).commuting(),
	AtomicOr:    combine("atomic_or", Or, func(old, operand int64, _ order) int64 { return old | operand }),
	AtomicAnd:   combine("atomic_and", Other, func(old, operand int64, _ order) int64 { return old & operand }).commuting(),
	AtomicMin:   combine("atomic_min", Other, smaller).commuting(),
	AtomicXor:   combine("atomic_xor", Other, func(old, operand int64, _ order) int64 { return old ^ operand }).commuting(),
	AtomicCAS:   update("atomic_cas", CompareAndSet, cell, expected, value),
	MemoryFence: row("memory_fence", Traits{Family: Ordering}).ordered("ACQUIRE", "RELEASE", "ACQ_REL", "SC"),

	Put:            posted("put", Traits{}, dest, data),
	PutNBI:         posted("put_nbi", Traits{Late: true}, dest, data),
	PutSignal:      posted("put_signal", Traits{Signals: true}, dest, data, signal, signalValue, signalUpdate),
	PutSignalNBI:   posted("put_signal_nbi", Traits{Signals: true, Late: true}, dest, data, signal, signalValue, signalUpdate),
	Signal:         posted("signal_op", Traits{Signals: true}, signal, signalValue, signalUpdate),
	Get:            row("get", Traits{Family: Access, Via: Blocking, Gets: true}, dest, source, pe, qp, ctx),
	GetNBI:         posted("get_nbi", Traits{Gets: true, Late: true}, dest, source),
	RDMARead:       row("rdma_read", Traits{Family: Access, Via: Blocking, Gets: true, Unflushed: true}, dest, source, pe, qp).at(LibraryOnly),
	RemoteStore:    posted("remote_store", Traits{Modify: Set}, cell, value),
	RemoteAdd:      posted("remote_add", Traits{Modify: Add, Reads: true}, cell, value),
	RemoteLoad:     fetching("remote_load", Traits{Library: true}, cell),
	RemoteFetchAdd: fetching("remote_fetch_add", Traits{Modify: Add}, cell, value),
	RemoteSwap:     fetching("remote_swap", Traits{Modify: Set}, cell, value),
	RemoteCAS:      fetching("remote_cas", Traits{Modify: CompareAndSet}, cell, expected, value),
	Fence:          row("fence", Traits{Family: Ordering, Marks: true}, qp, ctx),
	Quiet:          row("quiet", Traits{Family: Ordering, Completes: true}, Operand{"pe?", Rank}, qp, ctx),

	WaitUntil:       looking("wait_until", Traits{Result: Number, Waits: true, Pairs: WithOtherWrites}, cell, comparison, value),
	SignalWaitUntil: looking("signal_wait_until", Traits{Result: Number, Waits: true, Pairs: WithSignals}, cell, comparison, value),
	Test:            looking("test", Traits{Result: Truth}, cell, comparison, value),
	SignalFetch:     looking("signal_fetch", Traits{Result: Number}, cell),

	SyncAll:     row("sync_all", Traits{Family: Meeting, Among: Team, Waits: true}, team),
	BarrierAll:  row("barrier_all", Traits{Family: Meeting, Among: Team, Waits: true, Completes: true}, team),
	BlockSync:   row("block_sync", Traits{Family: Meeting, Among: WholeBlock, Waits: true}).at(DeviceOnly),
	NamedSync:   row("named_sync", Traits{Family: Meeting, Among: SomeOfBlock, Waits: true}, id, count).at(DeviceOnly),
	NamedArrive: row("named_arrive", Traits{Family: Meeting, Among: SomeOfBlock}, id, count).at(DeviceOnly),
	GridSync:    row("grid_sync", Traits{Family: Meeting, Among: WholeGrid, Waits: true}).at(DeviceOnly),

	Launch: row("launch", Traits{Family: Task, Duty: StartsKernel},
		Operand{"fn, args?, blocks?, threads?, stream?, cooperative?, early?, cluster?, warp?, shared?", Code}).at(HostOnly),
	StreamSync:       row("stream_sync", Traits{Family: Task, Duty: AwaitsStream}, Operand{"stream?", First}).at(HostOnly),
	StreamSyncAll:    row("stream_sync", Traits{Family: Task, Duty: AwaitsStream, AllStreams: true}).at(HostOnly),
	StreamWait:       row("stream_wait", Traits{Family: Task, Duty: OrdersStreams}, Operand{"stream", First}, Operand{"other", Second}).at(HostOnly),
	Spawn:            row("spawn", Traits{Family: Task, Duty: StartsThread, Result: Handle}, Operand{"fn, args?, daemon?", Code}).at(HostOnly),
	Join:             row("join", Traits{Family: Task, Duty: AwaitsThread}, Operand{"handle", Thread}).at(HostOnly),
	LaunchDependents: row("launch_dependents", Traits{Family: Task, Duty: TriggersNext}).at(DeviceOnly),
	DependencySync:   row("dependency_sync", Traits{Family: Task, Duty: AwaitsPrevious}).at(DeviceOnly),

	Begin: row("begin", Traits{Family: History}, Operand{"...", Call}),
	End:   row("end", Traits{Family: History}, Operand{"result?", Call}),

	MbarrierInit:      onDevice("mbarrier_init", Traits{Family: Mbarrier, Act: Initializes}, bar, Operand{"count", Count}),
	MbarrierInitFence: onDevice("mbarrier_init_fence", Traits{Family: Mbarrier, Act: PublishesInits}),
	MbarrierArrive: onDevice("mbarrier_arrive", Traits{Family: Mbarrier, Act: Arrives}, bar, Operand{"count?", Count}, Operand{"tx?", Second}).
		narrow("RELAXED", "RELEASE"),
	MbarrierExpect: onDevice("mbarrier_expect_tx", Traits{Family: Mbarrier, Act: Expects}, bar, Operand{"tx", Second}),
	MbarrierWait:   onDevice("mbarrier_wait", Traits{Family: Mbarrier, Act: Watches, Waits: true}, bar, parity).narrow("RELAXED", "ACQUIRE"),
	MbarrierTest:   onDevice("mbarrier_test", Traits{Family: Mbarrier, Act: Watches, Result: Truth}, bar, parity).narrow("RELAXED", "ACQUIRE"),

	ClusterArrive: onDevice("cluster_arrive", Traits{Family: ClusterBarrier, Act: Arrives}, Operand{"release?", Releasing}),
	ClusterWait:   onDevice("cluster_wait", Traits{Family: ClusterBarrier, Act: Watches, Waits: true}),
	ClusterSync:   onDevice("cluster_sync", Traits{Family: ClusterBarrier, Act: ArrivesAndWatches, Waits: true}),

	BulkCopy:    onDevice("bulk_copy", Traits{Family: Copying, Act: Issues, Groups: BulkGroups, Asynchronous: true}, dest, source, Operand{"bar?", PaidBar}),
	BulkAdd:     onDevice("bulk_add", Traits{Family: Copying, Act: Issues, Groups: BulkGroups, Asynchronous: true, Reduces: true}, dest, source),
	BulkCommit:  onDevice("bulk_commit", Traits{Family: Copying, Act: Commits, Groups: BulkGroups}),
	BulkWait:    onDevice("bulk_wait", Traits{Family: Copying, Act: Drains, Groups: BulkGroups}, pending, Operand{"read?", Switch}),
	AsyncCopy:   onDevice("async_copy", Traits{Family: Copying, Act: Issues, Groups: AsyncGroups}, dest, source),
	AsyncCommit: onDevice("async_commit", Traits{Family: Copying, Act: Commits, Groups: AsyncGroups}),
	AsyncWait:   onDevice("async_wait", Traits{Family: Copying, Act: Drains, Groups: AsyncGroups}, pending),
	MMAHolds:    onDevice("mma_holds", Traits{Family: Access, Result: Truth, Asynchronous: true}, ref, value),
	FenceProxy:  onDevice("proxy_fence", Traits{Family: ProxyFence}, Operand{"space?", Space}),

	MultimemStore: onDevice("multimem_store", Traits{Family: Word, Multicast: true, Modify: Set}, ref, Operand{"value", Filling}).ordered("RELAXED", "RELEASE"),
	MultimemAdd:   onDevice("multimem_add", Traits{Family: Word, Multicast: true, Modify: Add, Reads: true}, cell, value).ordered("RELAXED", "RELEASE"),
	MultimemSum:   onDevice("multimem_sum", Traits{Family: Word, Multicast: true, Reads: true, Result: Number}, cell).ordered("RELAXED", "ACQUIRE"),

	WarpSync:    inWarp("warp_sync", Nothing),
	WarpShuffle: inWarp("warp_shuffle", Number, Operand{"value", First}, Operand{"lane", Second}),
	WarpBallot:  inWarp("warp_ballot", List, Operand{"condition", Condition}),

	AtomicCombine: row("atomic_combine", Traits{Family: Word, Reads: true, Modify: Other, Combines: true, Result: Number}, cell, value).
		ordered("RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL").compiled(),
	RemoteCombine:      posted("remote_combine", Traits{Modify: Other, Combines: true, Reads: true}, cell, value).compiled(),
	RemoteFetchCombine: fetching("remote_fetch_combine", Traits{Modify: Other, Combines: true}, cell, value).compiled(),

	WarpGather:  gathering("warp_gather", Warp, Operand{"value", First}, Operand{"lanes?", Lanes}),
	BlockGather: gathering("block_gather", WholeBlock, Operand{"value", Second}),
	NamedGather: gathering("named_gather", SomeOfBlock, id, count, Operand{"value", Filling}),

	ReadOnly: onDevice("read_only", Traits{Family: Access, Result: List, Invariant: true}, ref).compiled(),
	Fetch:    row("fetch", Traits{Family: Access, Via: Blocking, Gets: true, Result: List}, source, pe, qp, ctx).compiled(),

	TileCopy:      tiled("tile_copy", Traits{Groups: BulkGroups, Asynchronous: true}, Operand{"bytes", First}, Operand{"bar?", PaidBar}),
	TileAdd:       tiled("tile_add", Traits{Groups: BulkGroups, Asynchronous: true, Reduces: true}),
	AsyncTileCopy: tiled("async_tile_copy", Traits{Groups: AsyncGroups}, Operand{"bytes", First}, Operand{"bar?", PaidBar}),

	MMARead: onDevice("mma_read", Traits{Family: Access, Asynchronous: true, ByWarpgroup: true}, ref).compiled(),
	MMAMeet: onDevice("mma_meet", Traits{Family: Meeting, Among: Warpgroup, Waits: true}, id, count).compiled(),

	MbarrierArriveForParity: onDevice("mbarrier_arrive_for_parity", Traits{Family: Mbarrier, Act: Arrives, Result: Number},
		bar, Operand{"count?", Count}, Operand{"tx?", Second}).narrow("RELAXED", "RELEASE").compiled(),
	MbarrierDrop: onDevice("mbarrier_arrive_drop", Traits{Family: Mbarrier, Act: Arrives, Result: Number, Drops: true},
		bar, Operand{"count?", Count}, Operand{"tx?", Second}).narrow("RELAXED", "RELEASE").compiled(),
	MbarrierInvalidate: onDevice("mbarrier_invalidate", Traits{Family: Mbarrier, Act: Invalidates}, bar).compiled(),
}

var (
	cell, ref, dest = Operand{"cell", Target}, Operand{"ref", Target}, Operand{"dest", Target}
	source, data    = Operand{"source", Origin}, Operand{"source", Data}
	value, expected = Operand{"value", CellValue}, Operand{"expected", Expected}
	pe, qp, team    = Operand{"pe", Rank}, Operand{"qp?", QueuePair}, Operand{"team?", Ranks}
	id, count       = Operand{"id", First}, Operand{"count", Second}
	bar, parity     = Operand{"bar", Target}, Operand{"parity", First}
	ctx, pending    = Operand{"ctx?", Context}, Operand{"pending?", First}
	comparison      = Operand{"cmp", Comparison}

	signal, signalValue, signalUpdate = Operand{"signal", SignalCell}, Operand{"value", SignalValue}, Operand{"op", Update}
)

func row(name string, traits Traits, operands ...Operand) Row {
	return Row{Name: name, Traits: traits, Operands: operands}
}

func (r Row) at(where Where) Row {
	r.Where = where
	return r
}

func (r Row) commuting() Row {
	r.Commutes = true
	return r
}

func (r Row) compiled() Row {
	r.Compiled = true
	return r
}

func (r Row) ordered(orders ...string) Row {
	r.Orders, r.Operands = orders, append(r.Operands, Operand{"order?", Order}, Operand{"scope?", Scope})
	return r
}

func (r Row) narrow(orders ...string) Row {
	r.Narrow = true
	return r.ordered(orders...)
}

func onDevice(name string, traits Traits, operands ...Operand) Row {
	return row(name, traits, operands...).at(DeviceOnly)
}

func inWarp(name string, result Result, operands ...Operand) Row {
	return onDevice(name, Traits{Family: Meeting, Among: Warp, Waits: true, Result: result}, append(operands, Operand{"lanes?", Lanes})...)
}

func gathering(name string, among Group, operands ...Operand) Row {
	return onDevice(name, Traits{Family: Meeting, Among: among, Waits: true, Gathers: true, Result: List}, operands...).compiled()
}

func tiled(name string, traits Traits, operands ...Operand) Row {
	traits.Family, traits.Act, traits.Tiled = Copying, Issues, true
	return onDevice(name, traits, append([]Operand{dest, source}, operands...)...).compiled()
}

// update is a thread's read-modify-write.
func update(name string, modify Modify, operands ...Operand) Row {
	return row(name, Traits{Family: Word, Reads: true, Modify: modify, Result: Number}, operands...).
		ordered("RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL")
}

type order = func(a, b int64) bool

func combine(name string, modify Modify, with func(old, operand int64, less order) int64) Row {
	r := update(name, modify, cell, value)
	r.Combine = with
	return r
}

func larger(old, operand int64, less order) int64 {
	if less(old, operand) {
		return operand
	}
	return old
}

func smaller(old, operand int64, less order) int64 {
	if less(operand, old) {
		return operand
	}
	return old
}

// posted is a one-sided call that does not wait.
func posted(name string, traits Traits, operands ...Operand) Row {
	traits.Family, traits.Via = Async, Posted
	return row(name, traits, append(operands, pe, qp, ctx)...)
}

// fetching is a blocking atomic on another rank.
func fetching(name string, traits Traits, operands ...Operand) Row {
	traits.Family, traits.Via, traits.Reads, traits.Result = Word, Blocking, true, Number
	return row(name, traits, append(operands, pe, qp, ctx)...)
}

// looking is a library's load of the caller's own word.
func looking(name string, traits Traits, operands ...Operand) Row {
	traits.Family, traits.Reads, traits.Library = Word, true, true
	return row(name, traits, operands...)
}
