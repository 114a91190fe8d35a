package memory

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// Pace sets how often the collector runs, for the rest of the process. A proof keeps most of what it allocates, so a fixed
// percentage would either let garbage take several times as much, or have the collector run all the time in other work.
var Pace = sync.OnceFunc(adjustPace)

func adjustPace() {
	live := max(metric("/gc/heap/live:bytes"), 1<<20)
	debug.SetGCPercent(int(100 * slack(live, metric("/gc/heap/frees:bytes")) / live))
	runtime.AddCleanup(new(*byte), func(struct{}) { adjustPace() }, struct{}{}) // which runs after the next collection
}

// slack returns how far the heap may grow before the next collection. That is little at first, and rises with the garbage
// that has been freed so far, so that work which makes a lot of it pays for few collections.
func slack(live, freed int64) int64 {
	least, most := max(96<<20, live/4), max(768<<20, live/4)
	return min(max(least, freed/5), most, 2*live)
}
