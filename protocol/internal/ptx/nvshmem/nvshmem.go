// Package nvshmem gives a meaning to the NVSHMEM functions that compiled kernels call (X11). Each is a script that makes
// the language's operations on views of tensors, with the ordering that the spec library of the same name gives it.
package nvshmem

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// library is what the functions of one heap share.
type library struct {
	heap  *heap.Heap
	world func() protocol.World
	// workspace is nil unless some kernel calls a collective that moves data.
	workspace *workspace
}

// Externs returns the functions for the kernels of a heap. Call it once for each heap, or the collectives of two kernels
// will not meet. world is not called until threads run.
func Externs(h *heap.Heap, world func() protocol.World) run.Externs {
	l := &library{heap: h, world: world}
	return func(symbol string) *run.Function {
		f := l.find(symbol)
		if f == nil {
			return nil
		}
		if f.traits&collective != 0 && l.workspace == nil {
			l.workspace = newWorkspace(h)
		}
		if f.traits&stepless != 0 {
			return &run.Function{Compute: f.compute}
		}
		return &run.Function{Group: f.group, Start: f.start, Receptive: f.traits&receptive != 0}
	}
}

// family is the functions that differ only in their type and their group.
type family struct {
	// parameters has the manual's names for them, with spaces between.
	parameters string
	body       func(*call) int64
	traits     traits
}

type traits uint8

const (
	stepless   traits = 1 << iota // it makes no operation
	receptive                     // as in run.Function
	grouped                       // it has _warp and _block forms
	collective                    // it needs the workspace
	integers                      // it has no forms for floats
	words                         // it has no forms for single bytes
)

// function is a family at one type and for one group.
type function struct {
	*library
	family
	symbol string
	// familyName is what is left of the symbol without its prefix, type and group.
	familyName string
	names      []string
	group      lower.Group
	element    heap.Type
	// width is the bytes of one element. For the 128-bit forms it is twice the size of the type.
	width int64
}

const (
	contiguous = "dest source nelems pe"
	strided    = "dest source dst sst nelems pe"
	signalling = "dest source nelems sig_addr signal sig_op pe"
	updating   = "dest value pe"
	exchanging = "team dest source nelems"
)

var untyped = map[string]family{
	"my_pe":             {"", func(c *call) int64 { return c.pe }, stepless},
	"n_pes":             {"", func(c *call) int64 { return c.pes }, stepless},
	"ptr":               {"ptr pe", peerAddress, stepless},
	"mc_ptr":            {"team ptr", multicastAddress, stepless},
	"team_my_pe":        {"team", teamMyPE, stepless},
	"team_n_pes":        {"team", teamNPEs, stepless},
	"team_translate_pe": {"src_team src_pe dest_team", teamTranslatePE, stepless},
	"fence":             {"", ordering(ops.Fence), receptive},
	"quiet":             {"", ordering(ops.Quiet), receptive},
	"signal_op":         {"sig_addr signal sig_op pe", signalOp, 0},
	"signal_fetch":      {"sig_addr", signalFetch, 0},
	"signal_wait_until": {"sig_addr cmp cmp_value", signalWaitUntil, receptive},
	"barrier_all":       {"", barrier(ops.BarrierAll), grouped},
	"sync_all":          {"", barrier(ops.SyncAll), grouped},
	"barrier":           {"team", barrier(ops.BarrierAll), grouped},
	"sync":              {"team", barrier(ops.SyncAll), grouped},
	"team_sync":         {"team", barrier(ops.SyncAll), grouped},
}

// typed has the families whose names follow that of a type.
var typed = map[string]family{
	"p":              {updating, putOne, 0},
	"g":              {"source pe", getOne, 0},
	"put":            {contiguous, put(ops.Put), grouped},
	"put_nbi":        {contiguous, put(ops.PutNBI), grouped},
	"put_signal":     {signalling, put(ops.PutSignal), grouped},
	"put_signal_nbi": {signalling, put(ops.PutSignalNBI), grouped},
	"iput":           {strided, put(ops.Put), grouped},
	"get":            {contiguous, get(ops.Get), grouped},
	"get_nbi":        {contiguous, get(ops.GetNBI), grouped},
	"iget":           {strided, get(ops.Get), grouped},

	"atomic_fetch":        {"source pe", atomicFetch, words},
	"atomic_set":          {updating, atomic(ops.RemoteStore), words},
	"atomic_swap":         {updating, atomic(ops.RemoteSwap), words},
	"atomic_compare_swap": {"dest cond value pe", atomic(ops.RemoteCAS), words | integers},
	"atomic_inc":          {"dest pe", atomic(ops.RemoteAdd), words | integers},
	"atomic_fetch_inc":    {"dest pe", atomic(ops.RemoteFetchAdd), words | integers},
	"atomic_add":          {updating, add(ops.RemoteAdd, ops.RemoteCombine), words},
	"atomic_fetch_add":    {updating, add(ops.RemoteFetchAdd, ops.RemoteFetchCombine), words},
	"atomic_and":          {updating, combine(ops.RemoteCombine, "and"), words | integers},
	"atomic_or":           {updating, combine(ops.RemoteCombine, "or"), words | integers},
	"atomic_xor":          {updating, combine(ops.RemoteCombine, "xor"), words | integers},
	"atomic_fetch_and":    {updating, combine(ops.RemoteFetchCombine, "and"), words | integers},
	"atomic_fetch_or":     {updating, combine(ops.RemoteFetchCombine, "or"), words | integers},
	"atomic_fetch_xor":    {updating, combine(ops.RemoteFetchCombine, "xor"), words | integers},

	"wait_until":             {"ivar cmp cmp_value", waitUntil, integers | receptive},
	"wait_until_all":         {"ivars nelems status cmp cmp_value", onMany(waitUntilAll), integers},
	"wait_until_any":         {"ivars nelems status cmp cmp_value", onMany(waitUntilAny), integers},
	"wait_until_some":        {"ivars nelems indices status cmp cmp_value", onMany(waitUntilSome), integers},
	"wait_until_all_vector":  {"ivars nelems status cmp cmp_values", onMany(waitUntilAll), integers},
	"wait_until_any_vector":  {"ivars nelems status cmp cmp_values", onMany(waitUntilAny), integers},
	"wait_until_some_vector": {"ivars nelems indices status cmp cmp_values", onMany(waitUntilSome), integers},
	"test":                   {"ivar cmp cmp_value", test, integers},
	"test_all":               {"ivars nelems status cmp cmp_value", onMany(testAll), integers},
	"test_any":               {"ivars nelems status cmp cmp_value", onMany(testAny), integers},
	"test_some":              {"ivars nelems indices status cmp cmp_value", onMany(testSome), integers},
	"test_all_vector":        {"ivars nelems status cmp cmp_values", onMany(testAll), integers},
	"test_any_vector":        {"ivars nelems status cmp cmp_values", onMany(testAny), integers},
	"test_some_vector":       {"ivars nelems indices status cmp cmp_values", onMany(testSome), integers},

	"alltoall":  {exchanging, alltoall, grouped | collective},
	"fcollect":  {exchanging, fcollect, grouped | collective},
	"broadcast": {exchanging + " PE_root", broadcast, grouped | collective},
}

var typeNames = map[string]heap.Type{
	"half": heap.F16, "bfloat16": heap.BF16, "float": heap.F32, "double": heap.F64,
	"char": heap.I8, "schar": heap.I8, "short": heap.I16, "int": heap.I32, "long": heap.I64, "longlong": heap.I64,
	"uchar": heap.U8, "ushort": heap.U16, "uint": heap.U32, "ulong": heap.U64, "ulonglong": heap.U64,
	"int8": heap.I8, "int16": heap.I16, "int32": heap.I32, "int64": heap.I64, "ptrdiff": heap.I64,
	"uint8": heap.U8, "uint16": heap.U16, "uint32": heap.U32, "uint64": heap.U64, "size": heap.U64,
}

var (
	symbolParts = regexp.MustCompile(`^nvshmemx?_(\w+?)(_warp|_block)?$`)
	sizedName   = regexp.MustCompile(`^([a-z]+?)(mem|8|16|32|64|128)(_\w+)?$`)
	reducerName = regexp.MustCompile(`^(and|or|xor|min|max|sum|prod)_reduce(scatter)?$`)
	groups      = map[string]lower.Group{"": lower.Alone, "_warp": lower.Warp, "_block": lower.Block}
)

// find returns nil for a symbol that is not modelled.
func (l *library) find(symbol string) *function {
	parts := symbolParts.FindStringSubmatch(symbol)
	if parts == nil {
		return nil
	}
	name := parts[1]
	f := &function{library: l, symbol: symbol, group: groups[parts[2]], familyName: name, family: untyped[name], element: heap.U64, width: 8}
	typeName, rest, _ := strings.Cut(name, "_")
	if element, isType := typeNames[typeName]; isType {
		f.familyName, f.family, f.element, f.width = rest, typedFamily(rest), element, element.Size()
	} else if sized := sizedName.FindStringSubmatch(name); sized != nil && hasSize(sized[1], sized[2]) {
		f.familyName, f.family, f.width = sized[1]+sized[3], typed[sized[1]+sized[3]], 1
		if bits, err := strconv.ParseInt(sized[2], 10, 64); err == nil {
			f.width = bits / 8
		}
		f.element = heap.Unsigned(min(f.width, 8))
	}
	switch {
	case f.body == nil,
		f.group != lower.Alone && f.traits&grouped == 0,
		f.traits&integers != 0 && f.element.IsFloat(),
		f.traits&words != 0 && f.width == 1:
		return nil
	}
	f.names = strings.Fields(f.parameters)
	return f
}

// hasSize reports whether a family has a form for a size in bits, or for "mem".
func hasSize(stem, size string) bool {
	switch stem {
	case "put", "get":
		return true
	case "iput", "iget":
		return size != "mem"
	}
	return size == "mem" && typed[stem].traits&collective != 0
}

func typedFamily(name string) family {
	parts := reducerName.FindStringSubmatch(name)
	if parts == nil {
		return typed[name]
	}
	operator := parts[1]
	f := family{"team dest source nreduce", reduce(operator, parts[2] != ""), grouped | collective}
	if operator == "and" || operator == "or" || operator == "xor" {
		f.traits |= integers
	}
	return f
}
