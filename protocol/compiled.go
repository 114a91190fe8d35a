package protocol

// This file is what a trace asks of a front end, so that it can tell the steps of a compiled kernel in that kernel's terms.
// No verdict rests on any of it.

// Described is a Body that may be a compiled kernel's. Each of its threads is then a *cohort* of the kernel's own threads.
type Described interface {
	// Describe returns nil for any other code.
	Describe() *Kernel
}

// Kernel describes a launch of a compiled kernel. It must not be changed.
type Kernel struct {
	Name   string `json:"name"`
	Triton bool   `json:"triton,omitempty"`
	// Cohorts lists the threads of a block that each stands for, in order. One that has none is padding.
	Cohorts [][]int `json:"cohorts"`
	// Revision makes another draft keep these cohorts apart.
	Revision string `json:"-"`
	// Parting returns a revision that makes a thread a cohort by itself.
	Parting func(thread int) string `json:"-"`
	// Source returns the text of a file that the kernel's stacks name, or nothing.
	Source func(file string) string `json:"-"`
}

// Instructed is a State that may be a cohort's.
type Instructed interface {
	// Instruction returns the one that makes the operation. It is the zero Instruction in any other code.
	Instruction() Instruction
	// Touches says which thread accesses which bytes. It is nil where all the threads access all that the operation does.
	Touches() []Touch
}

// Instruction is an instruction or a call, as some threads of a cohort make it.
type Instruction struct {
	// Name is as in st.release.sys or nvshmem_int_put. It is empty for an operation that the harness itself spells.
	Name string `json:"name,omitempty"`
	Role Role   `json:"role,omitempty"`
	// Threads lists those that take part. It is nil if they all do.
	Threads []int `json:"threads,omitempty"`
	// Barrier is the number of a block's barrier, and Count the threads that it waits for, or 0 for the whole block.
	Barrier int `json:"barrier,omitempty"`
	Count   int `json:"count,omitempty"`
	// Mask has the lanes of a meeting in a warp.
	Mask uint32 `json:"mask,omitempty"`
}

// Role says what an operation is to its instruction, where the name does not.
type Role string

// The roles. Most operations have none.
const (
	InCall     Role = "in call"     // it is made by a function that the kernel only declares
	EntersCall Role = "enters call" // a warp or a block meets, before one thread makes its call (X11)
	LeavesCall Role = "leaves call" // they meet again
	Relays     Role = "relays"      // the barrier or the vote at which threads wait for what others of them poll
	Mismatched Role = "mismatched"  // the threads have met others that are at another barrier or instruction, and never go on
	Endless    Role = "endless"     // they are in a loop of local instructions that cannot end (X1)
)

// Touch is the bytes of a tensor or a variable that one thread accesses. An asynchronous copy has both reads and writes.
type Touch struct {
	Thread int   `json:"thread"`
	Start  int64 `json:"start"`
	End    int64 `json:"end"`
	Writes bool  `json:"writes,omitempty"`
}
