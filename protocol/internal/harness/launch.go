package harness

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// Shape is the sizes of a launch. Each list has up to three, and is nil for what the entry requires, or else for 1.
type Shape struct {
	Blocks, Threads, Cluster []int64
	// Shared is the bytes of dynamic shared memory. With 0 it is what the compiler asked for, if anything.
	Shared int64
	// Warp is 0 unless the launch states it.
	Warp int
}

// The limits of an H100.
const (
	mostThreads       = 1024
	mostClusterBlocks = 16
	mostSharedBytes   = 227 << 10
)

var (
	largestGrid    = [3]int{1<<31 - 1, 65535, 65535}
	largestBlock   = [3]int{mostThreads, mostThreads, 64}
	largestCluster = [3]int{mostClusterBlocks, mostClusterBlocks, mostClusterBlocks}
)

// Launch checks a launch with what Parameters has returned, and returns its body.
func (k *Kernel) Launch(params string, shape Shape) (run.Launch, error) {
	l := run.Launch{Kernel: k.Kernel, Params: params, Shared: cmp.Or(shape.Shared, k.shared)}
	if err := k.size(&l, shape); err != nil {
		return l, fmt.Errorf("CUDA would refuse to launch %s: %w", k.Name, err)
	}
	return l, nil
}

// Sized returns a launch with a compiled kernel's body and sizes.
func Sized(launch protocol.Launch, body run.Launch) protocol.Launch {
	launch.Body, launch.Warp = body, 0
	launch.Blocks, launch.Threads, launch.Cluster = product(body.Grid), product(body.Block), product(body.Cluster)
	return launch
}

func product(sizes [3]int) int { return sizes[0] * sizes[1] * sizes[2] }

func spelled(sizes [3]int) string {
	if sizes[1] == 1 && sizes[2] == 1 {
		return fmt.Sprint(sizes[0])
	}
	return fmt.Sprintf("(%d, %d, %d)", sizes[0], sizes[1], sizes[2])
}

// dimensions checks the sizes of one level. required is zero unless the entry has the directive.
func dimensions(what string, given []int64, largest, required [3]int, directive string) ([3]int, error) {
	sizes := [3]int{1, 1, 1}
	switch {
	case given == nil && required != [3]int{}:
		given = []int64{int64(required[0]), int64(required[1]), int64(required[2])}
	case given != nil && (len(given) < 1 || len(given) > len(sizes)):
		return sizes, fmt.Errorf("%s has %d dimensions, and may have from 1 to 3", what, len(given))
	}
	for i, size := range given {
		if size < 1 || size > int64(largest[i]) {
			return sizes, fmt.Errorf("%s is %d in %c, where it may be from 1 to %d", what, size, "xyz"[i], largest[i])
		}
		sizes[i] = int(size)
	}
	if required != [3]int{} && sizes != required {
		return sizes, fmt.Errorf("%s is %s, and the kernel requires %s (%s)", what, spelled(sizes), spelled(required), directive)
	}
	return sizes, nil
}

func (k *Kernel) size(l *run.Launch, shape Shape) error {
	entry := k.Entry
	var badGrid, badBlock, badCluster error
	l.Grid, badGrid = dimensions("blocks", shape.Blocks, largestGrid, [3]int{}, "")
	l.Block, badBlock = dimensions("threads", shape.Threads, largestBlock, entry.RequiredThreads, ".reqntid")
	l.Cluster, badCluster = dimensions("cluster", shape.Cluster, largestCluster, entry.RequiredCluster, ".reqnctapercluster")
	if err := cmp.Or(badGrid, badBlock, badCluster); err != nil {
		return err
	}
	switch threads, cluster := product(l.Block), product(l.Cluster); {
	case threads > mostThreads:
		return fmt.Errorf("a block has %d threads, and may have %d", threads, mostThreads)
	case entry.MostThreads != [3]int{} && threads > product(entry.MostThreads):
		return fmt.Errorf("a block has %d threads, and the kernel allows %d (.maxntid, from __launch_bounds__)", threads, product(entry.MostThreads))
	case cluster > mostClusterBlocks:
		return fmt.Errorf("a cluster has %d blocks, and may have %d", cluster, mostClusterBlocks)
	case entry.MostBlocksInCluster > 0 && cluster > entry.MostBlocksInCluster:
		return fmt.Errorf("a cluster has %d blocks, and the kernel allows %d (.maxclusterrank)", cluster, entry.MostBlocksInCluster)
	case entry.ExplicitCluster && shape.Cluster == nil && entry.RequiredCluster == [3]int{}:
		return errors.New("the kernel must be given the size of its cluster (.explicitcluster)")
	case l.Shared < 0 || l.Shared > mostSharedBytes-k.StaticShared:
		return fmt.Errorf("it has %d bytes of dynamic shared memory and %d of static, and may have from 0 to %d in all", l.Shared, k.StaticShared, mostSharedBytes)
	case shape.Warp != 0 && shape.Warp != ops.DefaultWarp:
		return fmt.Errorf("a warp has %d lanes, not %d", ops.DefaultWarp, shape.Warp)
	}
	for i := range l.Grid {
		if entry.BlocksAreClusters {
			l.Grid[i] *= l.Cluster[i]
		}
		if l.Grid[i] > largestGrid[i] {
			return fmt.Errorf("its clusters come to %d blocks in %c, where there may be %d", l.Grid[i], "xyz"[i], largestGrid[i])
		}
		if l.Grid[i]%l.Cluster[i] != 0 {
			return fmt.Errorf("clusters of %s do not divide its %s blocks", spelled(l.Cluster), spelled(l.Grid))
		}
	}
	return nil
}
