package clients_test

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/specimens/clients"
	"github.com/deadzone/deadzone/internal/specimens/specimentest"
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
func run(t *testing.T, binary string, s clients.Specimen, seed int, names ...string) *report.Report {
	client := suites.CommandClient(suites.Command{Name: s.Name, Argv: []string{binary, s.Name}})
	target := refends.WithServer(suites.Target{Config: s.Config, Client: client}, "")
	// Under the race detector, a whole catalog of servers at once would swamp this process.
	return specimentest.Run(t, target, specimentest.Select(t, scenarios.Client, names...), seed, suites.Options{Parallel: 12})
}

func byName(specimens []clients.Specimen) map[string]clients.Specimen {
	named := map[string]clients.Specimen{}
	for _, s := range specimens {
		named[s.Name] = s
	}
	return named
}

func catchEveryBug(t *testing.T, binary string, seed int) {
	specimentest.SideBySide(t, 16, byName(clients.Buggy), func(t *testing.T, _ string, s clients.Specimen) {
		r := run(t, binary, s, seed, s.Scenario)
		t.Log(s.About + "\n" + specimentest.Story(r, r.Results[0]))
		require.Equal(t, report.Fail, r.Results[0].Verdict)
		roots := specimentest.Causes(r.Results[0])
		assert.Contains(t, roots, s.Rule)
		assert.Subset(t, append([]scenarios.Rule{s.Rule}, s.Also...), roots, "it is blamed for what it did not do")
	})
}

func passCatalog(t *testing.T, binary string, seed int) {
	var mu sync.Mutex
	passed := map[string]bool{}
	specimentest.SideBySide(t, 2, byName(clients.Correct), func(t *testing.T, _ string, s clients.Specimen) {
		r := run(t, binary, s, seed)
		for _, result := range r.Results {
			if result.Verdict == report.Skip {
				assert.Regexp(t, `in can$|^it tests level`, result.Reason)
				continue
			}
			assert.Equal(t, report.Pass, result.Verdict, specimentest.Story(r, result))
			assert.Empty(t, result.Unobserved, result.Scenario)
			mu.Lock()
			passed[result.Scenario] = true
			mu.Unlock()
		}
	})
	assert.Len(t, passed, len(scenarios.Catalog(scenarios.Client)), "some scenario was skipped by every correct specimen")
}

func TestEveryBugIsCaughtByItsScenario(t *testing.T) {
	t.Parallel()
	catchEveryBug(t, build(t), 1)
}

func TestCorrectClientsPassTheCatalog(t *testing.T) { passCatalog(t, build(t), 1) }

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
	online := byName(clients.Correct)["online"]
	online.Config.Client.Level = scenarios.Durable
	want := map[string]report.Verdict{
		"kill-in-flight": report.Pass, "kill-after-commit": report.Pass, "poison-write": report.Pass,
		"loading-bay": report.Fail, "flapping-link": report.Fail, "long-outage": report.Fail,
	}
	r := run(t, build(t), online, 1, slices.Collect(maps.Keys(want))...)
	for _, result := range r.Results {
		assert.Equal(t, want[result.Scenario], result.Verdict, specimentest.Story(r, result))
	}
}
