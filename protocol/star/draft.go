package star

import (
	"context"

	"github.com/fencepost/fencepost/protocol/internal/ptx/draft"
)

// DraftHarness returns the text of a first harness for a kernel, and the path in dir that it is written for. The file
// is PTX, CUDA or Triton, and name may be empty if it has one kernel. With build, a CUDA file is compiled, and its PTX is
// saved under dir. Nothing else is run or written.
func DraftHarness(ctx context.Context, dir, file, name string, build bool) (path, text string, err error) {
	return draft.Harness(ctx, dir, file, name, build)
}
