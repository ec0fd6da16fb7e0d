//go:build browser || soak || bench

package browser_test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/specimens/specimentest"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

const web = "../../reference/web"

func buildWebOutbox(t *testing.T) {
	testenv.Program(t, "chromium")
	npm := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), testenv.Program(t, "npm"), args...)
		cmd.Dir = web
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	if _, err := os.Stat(web + "/node_modules"); err != nil {
		npm("ci")
	}
	npm("run", "build")
}

// webOutbox is the reference page against the reference server, as deadzone run sets them up.
func webOutbox(t *testing.T) suites.Target {
	target, err := withPage(config.Client{Page: web + "/dist/adapter", Browser: config.Browser{Artifacts: t.ArtifactDir()}})
	require.NoError(t, err)
	return refends.WithServer(target, testenv.Deadzone(t))
}

// passCatalog requires a pass of every client scenario, and returns how long that took from start to end.
func passCatalog(t *testing.T, target suites.Target, seed int, options suites.Options) time.Duration {
	began := time.Now()
	r := specimentest.Run(t, target, scenarios.Catalog(scenarios.Client), seed, options)
	for _, result := range r.Results {
		assert.Equal(t, report.Pass, result.Verdict, specimentest.Story(r, result))
		assert.Empty(t, result.Unobserved, result.Scenario)
		for _, note := range result.Notes {
			t.Logf("%s: %s", result.Scenario, note)
		}
	}
	return time.Since(began)
}
