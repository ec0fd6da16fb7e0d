package clients_test

import (
	"maps"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/specimens/clients"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/report"
)

// build makes the specimen's program. It is launched hundreds of times, which
// costs far less without the race detector and the server that this binary has.
func build(t *testing.T) string {
	binary := filepath.Join(t.TempDir(), "specimen")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "./specimen").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return binary
}

// run runs scenarios against a specimen that is a real process, and the reference server.
func run(t *testing.T, binary string, s clients.Specimen, list []*scenarios.Scenario) []report.Result {
	client := suites.CommandClient(suites.Command{Name: s.Name, Argv: []string{binary, s.Name}})
	// Under the race detector, a whole catalog of servers at once would swamp this process.
	options := suites.Options{Parallel: 12}
	suite := suites.Open(t.Context(), refends.WithServer(suites.Target{Config: s.Config, Client: client}, ""), list, options)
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

// sideBySide is not t.Parallel, which runs only as many at once as there are cores, when these mostly wait.
func sideBySide(t *testing.T, specimens []clients.Specimen, atOnce int, test func(*testing.T, clients.Specimen)) {
	var running sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for _, s := range specimens {
		turns <- struct{}{}
		running.Go(func() {
			defer func() { <-turns }()
			t.Run(s.Name, func(t *testing.T) { test(t, s) })
		})
	}
	running.Wait()
}

func catchEveryBug(t *testing.T, binary string) {
	sideBySide(t, clients.Buggy, 16, func(t *testing.T, s clients.Specimen) {
		list, err := scenarios.Select(s.Scenario)
		require.NoError(t, err)
		result := run(t, binary, s, list)[0]
		t.Log(s.About + "\n" + story(result))
		require.Equal(t, report.Fail, result.Verdict)
		var roots []scenarios.Rule
		for _, v := range result.Violations {
			if v.Follows == "" {
				roots = append(roots, v.Rule)
			}
		}
		assert.Contains(t, roots, s.Rule)
		assert.Subset(t, append([]scenarios.Rule{s.Rule}, s.Also...), roots, "it is blamed for what it did not do")
	})
}

func passCatalog(t *testing.T, binary string) {
	var mu sync.Mutex
	passed := map[string]bool{}
	catalog := scenarios.Catalog(scenarios.Client)
	sideBySide(t, clients.Correct, 2, func(t *testing.T, s clients.Specimen) {
		for _, result := range run(t, binary, s, catalog) {
			if result.Verdict == report.Skip {
				assert.Regexp(t, `in can$|^it tests level`, result.Reason)
				continue
			}
			assert.Equal(t, report.Pass, result.Verdict, story(result))
			assert.Empty(t, result.Unobserved, result.Scenario)
			mu.Lock()
			passed[result.Scenario] = true
			mu.Unlock()
		}
	})
	assert.Len(t, passed, len(catalog), "some scenario was skipped by every correct specimen")
}

func TestEveryBugIsCaughtByItsScenario(t *testing.T) {
	t.Parallel()
	catchEveryBug(t, build(t))
}

func TestCorrectClientsPassTheCatalog(t *testing.T) { passCatalog(t, build(t)) }

func TestEveryScenarioAndRuleHasASpecimen(t *testing.T) {
	for _, scenario := range scenarios.Catalog(scenarios.Client) {
		assert.True(t, slices.ContainsFunc(clients.Buggy, func(s clients.Specimen) bool { return s.Scenario == scenario.Name }), scenario.Name)
	}
	ofServers := []scenarios.Rule{scenarios.Replay, scenarios.Bound, scenarios.Scoped, scenarios.Recovers, scenarios.Notified}
	for _, name := range scenarios.Rule("").Choices() {
		rule := scenarios.Rule(name)
		assert.True(t, slices.Contains(ofServers, rule) || slices.ContainsFunc(clients.Buggy, func(s clients.Specimen) bool { return s.Rule == rule }), rule)
	}
}

// Such a client has promised nothing when it is killed, but it cannot claim to be durable.
func TestAClientThatStaysOnlineAboveItsLevel(t *testing.T) {
	t.Parallel()
	online := clients.Correct[slices.IndexFunc(clients.Correct, func(s clients.Specimen) bool { return s.Name == "online" })]
	online.Config.Client.Level = scenarios.Durable
	want := map[string]report.Verdict{
		"kill-in-flight": report.Pass, "kill-after-commit": report.Pass, "poison-write": report.Pass,
		"loading-bay": report.Fail, "flapping-link": report.Fail, "long-outage": report.Fail,
	}
	list, err := scenarios.Select(slices.Collect(maps.Keys(want))...)
	require.NoError(t, err)
	for _, result := range run(t, build(t), online, list) {
		assert.Equal(t, want[result.Scenario], result.Verdict, story(result))
	}
}
