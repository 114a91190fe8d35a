package prove_test

import (
	"fmt"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/protocol"
)

// A reader that nothing orders may find any of 14 light adds and two heavy ones, and no other value.
func TestTheSumsOfLightAndHeavyAddsAreListedExactly(t *testing.T) {
	const spec = `
world(pes = 17)
count = flags("count")
def main():
    if my_pe() == 0:
        check(atomic_load(count) != %d)
    else:
        atomic_add(count.on(0), {1: 1000000, 2: -5000000}.get(my_pe(), %d))
`
	for _, light := range []int64{3, -3} {
		for _, heavy := range []int64{0, 1_000_000, -5_000_000, -4_000_000, 2_000_000} {
			for _, offset := range []int64{-light, 0, 1, 7 * light, 14 * light, 15 * light} {
				possible := heavy != 2_000_000 && offset%light == 0 && offset/light >= 0 && offset/light <= 14
				outcome := enginetest.Run(t, prove.Run, enginetest.Compile(t, fmt.Sprintf(spec, heavy+offset, light)), engine.Request{})
				if proved := outcome.Verdict == protocol.OK; proved == possible {
					t.Errorf("with light adds of %d, a check against %d gives %s %s", light, heavy+offset, outcome.Verdict, outcome.Reason)
				}
			}
		}
	}
}
