//go:build soak

package examples_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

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

func TestSoakExploringFindsNothingMore(t *testing.T) {
	for _, e := range loadExamples(t) {
		t.Run(e.dir, func(t *testing.T) {
			e.install(t)
			parallel := "16"
			if slices.Contains(e.Needs, "chromium") {
				parallel = "4"
			}
			output, err := e.deadzone(t, testenv.Deadzone(t), append(e.Explore.arguments(), "--parallel", parallel, "--out", t.ArtifactDir()))
			assert.NoError(t, err)
			t.Logf("deadzone printed:\n%s", output)
		})
	}
}
