//go:build soak

package browser_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites"
)

func TestSoakWebOutboxPassesTheCatalog(t *testing.T) {
	buildWebOutbox(t)
	for run := range testenv.Runs(20) {
		took := passCatalog(t, webOutbox(t), run+1, suites.Options{})
		require.False(t, t.Failed(), "run %d", run+1)
		t.Logf("run %d passed in %s", run+1, took.Round(100*time.Millisecond))
	}
}
