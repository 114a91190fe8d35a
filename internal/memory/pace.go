package memory

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// The garbage that may gather before a collection is twice the live heap, but no more than smallSlack. Once that would have
// the collector run too often, it is a share of the heap that has pointers, by which the cost of a collection goes.
const (
	smallSlack     = 128 << 20
	percentOfScans = 50
)

// Pace sets how often the collector runs, for the rest of the process. A proof keeps most of what it allocates early on, and
// with a fixed percentage the garbage of its later passes would take several times as much.
var Pace = sync.OnceFunc(adjustPace)

func adjustPace() {
	live := max(metric("/gc/heap/live:bytes"), 1)
	slack := max(min(2*live, smallSlack), metric("/gc/scan/heap:bytes")/100*percentOfScans)
	debug.SetGCPercent(int(max(1, min(200, 100*slack/live))))
	runtime.AddCleanup(new(*byte), func(struct{}) { adjustPace() }, struct{}{}) // which runs after the next collection
}
