package memory

import "testing"

func TestSlackRisesWithGarbageAndIsBounded(t *testing.T) {
	const mb = 1 << 20
	for _, c := range []struct{ live, freed, want int64 }{
		{10 * mb, 0, 20 * mb},
		{10 * mb, 50_000 * mb, 20 * mb},
		{300 * mb, 100 * mb, 96 * mb},
		{300 * mb, 2000 * mb, 400 * mb},
		{3000 * mb, 50_000 * mb, 768 * mb},
		{20_000 * mb, 0, 5000 * mb},
	} {
		if got := slack(c.live, c.freed); got != c.want {
			t.Errorf("with %d MB live and %d freed the slack is %d, want %d", c.live/mb, c.freed/mb, got/mb, c.want/mb)
		}
	}
}
