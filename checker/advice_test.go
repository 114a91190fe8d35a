package checker_test

import (
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

func TestAutoSaysWhatDefeatedTheProofAndWhatToDo(t *testing.T) {
	const source = `world(pes = 6)
x = flags("x")
def main():
    for i in range(3):
        atomic_store(x.on(0), my_pe() + i)
        if atomic_load(x.on(0)) > 3:
            fence()
`
	r := check(t, source, checker.Options{MaxStates: 500})
	for _, part := range []string{"--max-states", "spec.star:6: no proof: what the thread does next depends", "To get a proof, wait for a fixed value"} {
		if r.Verdict != protocol.Unknown || !strings.Contains(r.Reason, part) {
			t.Errorf("got %s (%s), want unknown and %q", r.Verdict, r.Reason, part)
		}
	}
}
