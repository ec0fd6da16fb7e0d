//go:build soak

package refends

import (
	"fmt"
	"testing"

	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/suites"
)

func TestSoakCatalog(t *testing.T) {
	for i, round := range []struct {
		runs, parallel int
		busy           bool
	}{
		{50, suites.DefaultParallel, false},
		{50, suites.DefaultParallel, true},
		{140, 64, true},
		{8, 4, true},
		{2, 1, true},
	} {
		t.Run(fmt.Sprintf("parallel=%d,busy=%t", round.parallel, round.busy), func(t *testing.T) {
			if round.busy {
				testenv.KeepCoresBusy(t)
			}
			runs, reruns := min(round.runs, testenv.Runs(round.runs)), 0
			for run := range runs {
				reruns += passes(t, int64(1000*i+run), round.parallel)
				if run%10 == 9 || run == runs-1 {
					t.Logf("after %d runs of the catalog, %d scenarios have been run again for starvation", run+1, reruns)
				}
			}
		})
	}
}
