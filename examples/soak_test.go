//go:build soak

package examples_test

import (
	"testing"

	"github.com/deadzone/deadzone/internal/testenv"
)

func TestSoakExamples(t *testing.T) {
	for _, e := range loadExamples(t) {
		if len(e.Soak) == 0 {
			continue
		}
		t.Run(e.dir, func(t *testing.T) {
			e.Run = e.Soak
			e.install(t)
			output := e.run(t, testenv.Deadzone(t))
			if e.compare(t); t.Failed() {
				t.Logf("deadzone printed:\n%s", output)
			}
		})
	}
}
