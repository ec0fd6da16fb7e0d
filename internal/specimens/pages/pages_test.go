//go:build browser

package pages_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/browser"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

func run(t *testing.T, specimen string, names ...string) []report.Result {
	testenv.Program(t, "chromium")
	site := httptest.NewServer(http.FileServer(http.Dir("testdata")))
	defer site.Close()
	client := config.Client{Page: site.URL + "/?" + specimen, Browser: config.Browser{Artifacts: "none"}}
	target, err := browser.WithPage(suites.Target{Config: config.Config{Client: client}}, browser.Options{})
	require.NoError(t, err)
	list, err := scenarios.Select(names...)
	require.NoError(t, err)
	suite := suites.Open(t.Context(), refends.WithServer(target, ""), list, suites.Options{})
	defer suite.Close()
	r, err := suite.RunAll(t.Context(), list, rand.Int64N(1_000_000))
	require.NoError(t, err)
	require.Empty(t, r.SetUpErrors)
	return r.Results
}

func story(result report.Result) string {
	var text strings.Builder
	report.Terminal{Out: &text}.Story(result)
	return text.String()
}

func TestSpecimens(t *testing.T) {
	// Not t.Parallel, which runs only as many at once as there are cores, when these mostly wait.
	var running sync.WaitGroup
	defer running.Wait()
	var catching []string
	for _, bug := range []struct {
		specimen, scenario string
		rules              []scenarios.Rule
	}{
		{"new-key-per-attempt", "lost-ack", []scenarios.Rule{scenarios.Once, scenarios.StableKey}},
		{"local-storage", "kill-after-accept", []scenarios.Rule{scenarios.NoLoss}},
		{"screen-before-store", "kill-after-accept", []scenarios.Rule{scenarios.NoLoss}},
		{"no-lock", "two-instances", []scenarios.Rule{scenarios.Paced}},
	} {
		catching = append(catching, bug.scenario)
		running.Go(func() {
			t.Run(bug.specimen, func(t *testing.T) {
				result := run(t, bug.specimen, bug.scenario)[0]
				t.Log(story(result))
				require.Equal(t, report.Fail, result.Verdict)
				var roots, all []scenarios.Rule
				for _, v := range result.Violations {
					if all = append(all, v.Rule); v.Follows == "" {
						roots = append(roots, v.Rule)
					}
				}
				assert.Subset(t, all, bug.rules)
				assert.Subset(t, bug.rules, roots, "it is blamed for what it did not do")
			})
		})
	}
	t.Run("correct", func(t *testing.T) {
		for _, result := range run(t, "correct", catching...) {
			assert.Equal(t, report.Pass, result.Verdict, story(result))
		}
	})
}
