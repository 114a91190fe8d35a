package star_test

import (
	"strings"
	"testing"

	"github.com/fencepost/fencepost/protocol"
)

func TestWhatAKernelFindsInMemory(t *testing.T) {
	const declarations = `load_by_address, exchange, read_elsewhere = [kernel("testdata/copies.ptx", name) for name in ("load_by_address", "exchange", "read_elsewhere")]
out, maps = tensor("out", 2), tensor("maps", 256, "u8", init = pack(tensor_map(ints, (2, 8), (1, 4)), tensor_map(ints[4:], (2, 4), (1, 4))))`
	for _, c := range []struct {
		launch, out string
		want        protocol.Verdict
		says        string
	}{
		{"load_by_address, (maps, out)", "[12, 0]", protocol.OK, ""},
		{"load_by_address, (maps[128:], out)", "[0, 0]", protocol.OK, ""},
		{"load_by_address, (maps[64:], out)", "[0, 0]", protocol.Unknown, "tensor_map has not made"},
		{"exchange, (out, 1), blocks = 2, cluster = 2", "[11, 10]", protocol.OK, ""},
		{"exchange, (out, 0), blocks = 2, cluster = 2", "[0, 0]", protocol.Misuse, "returned"},
		{"read_elsewhere, (out,)", "[0, 0]", protocol.Unknown, "opaque"},
	} {
		verdict, message := checkHarness(t, declarations, "launch("+c.launch+"); stream_sync(); check(read_all(out) == "+c.out+")")
		if verdict != c.want || !strings.Contains(message, c.says) {
			t.Errorf("%s: got %s (%s), want %s (%s)", c.launch, verdict, message, c.want, c.says)
		}
	}
}

func TestAWaitIsRunAheadForEachGrid(t *testing.T) {
	const declarations = `give_up, flag = kernel("testdata/copies.ptx", "give_up"), tensor("flag")`
	if verdict, message := checkHarness(t, declarations, "launch(give_up, (flag,)); launch(give_up, (flag,), blocks = 2)"); verdict != protocol.OK {
		t.Errorf("got %s: %s", verdict, message)
	}
}
