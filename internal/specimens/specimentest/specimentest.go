// Package specimentest runs scenarios for the tests that prove verdicts, and tells what came of them.
package specimentest

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/report"
)

// Select returns the named scenarios or, with none, the subject's catalog.
func Select(t *testing.T, subject scenarios.Subject, names ...string) []*scenarios.Scenario {
	t.Helper()
	if len(names) == 0 {
		return scenarios.Catalog(subject)
	}
	list, err := scenarios.Select(names...)
	require.NoError(t, err)
	return list
}

// Run runs scenarios against a target whose set-up must be sound.
func Run(t *testing.T, target suites.Target, list []*scenarios.Scenario, seed int, options suites.Options) *report.Report {
	t.Helper()
	suite := suites.Open(t.Context(), target, list, options)
	defer suite.Close()
	r, err := suite.RunAll(t.Context(), list, int64(seed))
	require.NoError(t, err)
	require.Empty(t, r.SetUpErrors)
	return r
}

// Story tells one of a report's results as the terminal would.
func Story(r *report.Report, result report.Result) string {
	var text strings.Builder
	report.Terminal{Out: &text}.Story(result)
	return fmt.Sprintf("seed %d\n%s", r.Seed, &text)
}

// Causes lists the rules that were broken in their own right, not as a result of another.
func Causes(result report.Result) (broken []scenarios.Rule) {
	for _, v := range result.Violations {
		if v.Follows == "" && !slices.Contains(broken, v.Rule) {
			broken = append(broken, v.Rule)
		}
	}
	return broken
}

// SideBySide runs a subtest for each case. t.Parallel would run only as many at
// once as there are cores, when these mostly wait.
func SideBySide[K ~string, V any](t *testing.T, atOnce int, cases map[K]V, test func(*testing.T, K, V)) {
	var running sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for name, value := range cases {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(string(name), func(t *testing.T) { test(t, name, value) })
		})
	}
	running.Wait()
}
