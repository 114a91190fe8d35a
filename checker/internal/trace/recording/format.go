// Package recording stands in for a protocol written in Go, which the command cannot load. A Recorder notes each
// operation and transition that is asked of the code; Play makes a protocol that repeats them.
package recording

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// recorded is the JSON form. It is part of a saved trace, whose version covers it, so its names must stay, and so must
// the tags of the types that it takes from package protocol. Things refer to each other by index.
type recorded struct {
	protocol.World
	Memory named[protocol.Memory] `json:"memory,omitzero"`
	// Functions gives, for each body, the first that is the same code. Format 1 has none.
	Functions []int64 `json:"functions,omitempty"`
	Arrays    []array `json:"arrays,omitempty"`
	// Body 0 is Main, and Finish is 0 if there is none.
	Finish int     `json:"finish,omitempty"`
	Starts []start `json:"starts"`
	States []state `json:"states"`
	Object *object `json:"object,omitempty"`
	// Combiners and Tiles are shared by the states, which count them from 1.
	Combiners []*combiner  `json:"combiners,omitempty"`
	Tiles     [][][3]int64 `json:"tiles,omitempty"`
	// Kernels has the bodies that are compiled.
	Kernels map[int]*protocol.Kernel `json:"kernels,omitempty"`
}

// combiner has the calls that were made of a function: the old value, the operand and the result of each.
type combiner struct {
	Name  string     `json:"name"`
	Calls [][3]int64 `json:"calls,omitempty"`
}

type array struct {
	protocol.Array
	// Init has the values of each rank, or of all if they agree.
	Init [][]int64 `json:"init,omitempty"`
	// Spellings has the elements of a tensor that some values of its cells make up.
	Spellings map[string][]string `json:"spellings,omitempty"`
}

// start is the first state of one thread.
type start struct {
	threadID
	State int `json:"state"`
}

type threadID struct {
	Body    int  `json:"body"`
	PE      int  `json:"pe"`
	Block   int  `json:"block,omitempty"`
	Blocks  int  `json:"blocks"`
	Thread  int  `json:"thread,omitempty"`
	Threads int  `json:"threads"`
	Device  bool `json:"device,omitempty"`
	// Cluster and Warp are 0 where they are the defaults, as in the traces that have neither.
	Cluster int `json:"cluster,omitempty"`
	Warp    int `json:"warp,omitempty"`
}

func threadOf(body int, self protocol.Self) threadID {
	const usualCluster, usualWarp = 1, 32
	id := threadID{body, self.PE, self.Block, self.Blocks, self.Thread, self.Threads, self.Device, self.Cluster, self.Warp}
	if id.Cluster == usualCluster {
		id.Cluster = 0
	}
	if id.Warp == usualWarp {
		id.Warp = 0
	}
	return id
}

// state is a thread paused at an operation, with the transitions that were taken from there.
type state struct {
	Op       string                  `json:"op"`
	Order    named[protocol.Order]   `json:"order,omitzero"`
	Scope    named[protocol.Scope]   `json:"scope,omitzero"`
	Compare  named[protocol.Compare] `json:"compare,omitzero"`
	Update   named[protocol.Update]  `json:"update,omitzero"`
	Space    named[protocol.Space]   `json:"space,omitzero"`
	Context  string                  `json:"context,omitempty"`
	PE       *int32                  `json:"pe,omitempty"`
	QP       *int32                  `json:"qp,omitempty"`
	Target   *ref                    `json:"target,omitempty"`
	Source   *ref                    `json:"source,omitempty"`
	Signal   *ref                    `json:"signal,omitempty"`
	Value    int64                   `json:"value,omitempty"`
	Second   int64                   `json:"second,omitempty"`
	Values   []int64                 `json:"values,omitzero"`
	Combiner int                     `json:"combiner,omitempty"`
	Unused   bool                    `json:"unused,omitempty"`
	Tile     int                     `json:"tile,omitempty"`
	Launch   *launch                 `json:"launch,omitempty"`
	Call     *call                   `json:"call,omitempty"`
	Failure  *protocol.Failure       `json:"failure,omitempty"`

	// Touches are there only if they were asked for.
	Instruction protocol.Instruction `json:"instruction,omitzero"`
	Touches     []protocol.Touch     `json:"touches,omitempty"`

	// Stack has only the base names of files, so that the trace holds no path of the machine that made it.
	Stack []protocol.Frame `json:"stack,omitempty"`
	Next  []transition     `json:"next,omitempty"`
}

type ref struct {
	// Array is -1 for one that the protocol does not declare, and then Name is set.
	Array int    `json:"array"`
	Name  string `json:"name,omitempty"`
	Start int64  `json:"start,omitempty"`
	Len   int64  `json:"len"`
	Peer  *int32 `json:"peer,omitempty"`
	Block *int32 `json:"block,omitempty"`
	// Multicast marks the address of the copies on Team, or with no team, on the caller's node.
	Multicast bool  `json:"multicast,omitempty"`
	Team      []int `json:"team,omitzero"`
}

type launch struct {
	// Body is -1 if there is none.
	Body int `json:"body"`
	protocol.Launch
}

type call struct {
	Name  string `json:"name,omitempty"`
	Value text   `json:"value"`
}

type transition struct {
	Value  int64   `json:"value,omitempty"`
	Values []int64 `json:"values,omitempty"`
	To     int     `json:"to"`
}

type object struct {
	Init  text         `json:"init"`
	Steps []objectStep `json:"steps"`
}

type objectStep struct {
	objectCall
	Next   text   `json:"next"`
	Result text   `json:"result"`
	Error  string `json:"error,omitempty"`
}

type objectCall struct {
	State text   `json:"state"`
	Name  string `json:"name"`
	Args  text   `json:"args"`
}

// text is a protocol.Value, all of which that matters is its string.
type text string

func (t text) String() string { return string(t) }

// kindName tells apart the two kinds that a spec calls stream_sync.
func kindName(kind ops.Kind) string {
	if kind == ops.StreamSyncAll {
		return "stream_sync_all"
	}
	return kind.String()
}

// named is a constant that is saved by its name in a spec. Format 1 has its place among the names below.
type named[E ops.Constant] struct{ value E }

var format1 = map[string][]string{
	"ptx":     {"ptx", "practical", "sc"},
	"RELAXED": {"RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL", "SC"},
	"SYS":     {"SYS", "GPU", "BLOCK"},
	"EQ":      {"EQ", "NE", "GT", "GE", "LT", "LE"},
	"SET":     {"SET", "ADD"},
}

func (n named[E]) MarshalText() ([]byte, error) { return []byte(n.value.String()), nil }

func (n *named[E]) UnmarshalJSON(data []byte) error {
	name := strings.Trim(string(data), `"`)
	if number, err := strconv.ParseUint(string(data), 10, 8); err == nil && int(number) < len(format1[E(0).String()]) {
		name = format1[E(0).String()][number]
	}
	for value := range math.MaxUint8 + 1 {
		if n.value = E(value); n.value.String() == name {
			return nil
		}
	}
	return fmt.Errorf("%.40s is not a constant such as %s", data, E(0))
}

func nameOf[E ops.Constant](value E) named[E] {
	return named[E]{value}
}
