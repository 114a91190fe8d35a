package cohorts_test

import (
	"testing"

	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
)

func TestRanges(t *testing.T) {
	for want, numbers := range map[string][]int{
		"7": {7}, "0-2": {0, 1, 2}, "0,8-9,11": {0, 8, 9, 11}, "0,32,64,96": {0, 32, 64, 96}, "0,32,...,128-129": {0, 32, 64, 96, 128, 129},
	} {
		if got := cohorts.Ranges(numbers); got != want {
			t.Errorf("%v is spelt %q, want %q", numbers, got, want)
		}
	}
}
