package prove_test

import (
	"os"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/enginetest"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Seeded(m, 100)) }
