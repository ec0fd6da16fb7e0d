package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/specimens/specimentest"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

// binary is the specimen, built apart from the tests because it is started
// hundreds of times, and the race detector would slow each start.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "deadzone-specimen-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "orders")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(string(output))
	}
	m.Run()
}

// specimen is deadzone.yaml, for a server with these arguments.
func specimen(t *testing.T, args ...trait) config.Config {
	cfg, err := config.Load("deadzone.yaml")
	require.NoError(t, err)
	cfg.Server.Command = "exec '" + binary + "'"
	for _, arg := range args {
		cfg.Server.Command += " " + string(arg)
	}
	return cfg
}

func targetOf(cfg config.Config) suites.Target {
	return refends.Complete(suites.Target{Config: cfg, Client: refends.Client("")}, "")
}

// run runs the named scenarios or, with none, the server catalog.
func run(t *testing.T, target suites.Target, seed int, names ...string) *report.Report {
	t.Helper()
	return specimentest.Run(t, target, specimentest.Select(t, scenarios.Server, names...), seed, suites.Options{})
}

func assertPasses(t *testing.T, r *report.Report, skipped ...string) {
	t.Helper()
	for _, result := range r.Results {
		want := report.Pass
		if slices.Contains(skipped, result.Scenario) {
			want = report.Skip
		}
		assert.Equal(t, want, result.Verdict, specimentest.Story(r, result))
	}
}

func TestEachBugIsCaught(t *testing.T) {
	t.Parallel()
	catchEachBug(t, 1)
}

func catchEachBug(t *testing.T, seed int) {
	specimentest.SideBySide(t, 8, bugs, func(t *testing.T, bug trait, want catch) {
		// Races are wide here, for a loaded machine. The soak narrows them.
		r := run(t, targetOf(specimen(t, "-window=10ms", bug)), seed, want.scenario)
		t.Log(specimentest.Story(r, r.Results[0]))
		assert.Equal(t, []scenarios.Rule{scenarios.Rule(want.rule)}, specimentest.Causes(r.Results[0]))
		assert.Equal(t, 1, r.ExitStatus())
	})
}

func TestEachScenarioCatchesABug(t *testing.T) {
	var proven []string
	for _, c := range bugs {
		proven = append(proven, c.scenario)
	}
	for _, scenario := range scenarios.Catalog(scenarios.Server) {
		assert.Contains(t, proven, scenario.Name)
	}
}

func TestCorrectServersPass(t *testing.T) {
	t.Parallel()
	type correct struct {
		traits   []trait
		describe func(*config.Server)
	}
	specimentest.SideBySide(t, 8, map[string]correct{
		"duplicates wait, and each user has a listing": {nil, func(*config.Server) {}},
		"409 for everything, and locks that expire": {[]trait{busyIs409, reuseIs409, lockExpires, marksReplays}, func(s *config.Server) {
			s.Effects = config.Effects{Command: `sed -n 's/.*"note":"\([^"]*\)".*/\1/p' "$DEADZONE_DIR/journal"`}
		}},
		"503, late effects, one listing, and keys per route": {[]trait{busyIs503, showsLate, showsAll, routeIsNew}, func(s *config.Server) {
			s.Timing.SettleMS = int(settleTime.Milliseconds())
		}},
	}, func(t *testing.T, _ string, c correct) {
		cfg := specimen(t, c.traits...)
		c.describe(&cfg.Server)
		r := run(t, targetOf(cfg), 1)
		assertPasses(t, r)
		for _, result := range r.Results {
			assert.Empty(t, result.Unobserved, result.Scenario)
		}
	})
}

func TestReplicasMayLinkByTheHostThatTheyWereAskedAs(t *testing.T) {
	t.Parallel()
	assertPasses(t, run(t, targetOf(specimen(t, linksByHost)), 1, "two-replicas"))
}

func TestOverwritingServerLeavesRulesUnobserved(t *testing.T) {
	t.Parallel()
	r := run(t, targetOf(specimen(t, showsLatest)), 1)
	assertPasses(t, r)
	for _, result := range r.Results {
		assert.Contains(t, result.Unobserved, scenarios.Once, result.Scenario)
		if result.Scenario == "distinct-keys" {
			assert.Contains(t, result.Unobserved, scenarios.NoLoss)
		}
	}
}

func TestRepliesBetrayBugsThatOverwritingHides(t *testing.T) {
	t.Parallel()
	specimentest.SideBySide(t, 8, map[trait]catch{
		reapplies:       {"replay", "replay"},
		reuseOverwrites: {"key-reuse", "bound"},
		usersShareKeys:  {"user-scope", "scoped"},
	}, func(t *testing.T, bug trait, want catch) {
		r := run(t, targetOf(specimen(t, showsLatest, bug)), 1, want.scenario)
		assert.Equal(t, []scenarios.Rule{scenarios.Rule(want.rule)}, specimentest.Causes(r.Results[0]), specimentest.Story(r, r.Results[0]))
	})
}
