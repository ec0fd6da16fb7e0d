//go:build browser

package pages_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/specimens/specimentest"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/browser"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

func run(t *testing.T, specimen string, names ...string) *report.Report {
	testenv.Program(t, "chromium")
	site := httptest.NewServer(http.FileServer(http.Dir("testdata")))
	defer site.Close()
	client := config.Client{Page: site.URL + "/?" + specimen, Browser: config.Browser{Artifacts: "none"}}
	target, err := browser.WithPage(suites.Target{Config: config.Config{Client: client}}, browser.Options{})
	require.NoError(t, err)
	return specimentest.Run(t, refends.WithServer(target, ""), specimentest.Select(t, scenarios.Client, names...), 1, suites.Options{})
}

type catch struct {
	scenario string
	rules    []scenarios.Rule
}

var bugs = map[string]catch{
	"new-key-per-attempt": {"lost-ack", []scenarios.Rule{scenarios.Once, scenarios.StableKey}},
	"local-storage":       {"kill-after-accept", []scenarios.Rule{scenarios.NoLoss}},
	"screen-before-store": {"kill-after-accept", []scenarios.Rule{scenarios.NoLoss}},
	"no-lock":             {"two-instances", []scenarios.Rule{scenarios.Paced}},
}

func TestEachBugIsCaught(t *testing.T) {
	t.Parallel()
	specimentest.SideBySide(t, len(bugs), bugs, func(t *testing.T, specimen string, want catch) {
		r := run(t, specimen, want.scenario)
		result := r.Results[0]
		t.Log(specimentest.Story(r, result))
		require.Equal(t, report.Fail, result.Verdict)
		var broken []scenarios.Rule
		for _, v := range result.Violations {
			broken = append(broken, v.Rule)
		}
		assert.Subset(t, broken, want.rules)
		assert.Subset(t, want.rules, specimentest.Causes(result), "it is blamed for what it did not do")
	})
}

func TestTheCorrectPagePassesTheSameScenarios(t *testing.T) {
	t.Parallel()
	var catching []string
	for _, want := range bugs {
		catching = append(catching, want.scenario)
	}
	r := run(t, "correct", catching...)
	for _, result := range r.Results {
		assert.Equal(t, report.Pass, result.Verdict, specimentest.Story(r, result))
	}
}
