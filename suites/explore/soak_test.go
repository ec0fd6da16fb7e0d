//go:build soak

package explore

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/internal/specimens/clients"
	"github.com/deadzone/deadzone/internal/specimens/specimentest"
	"github.com/deadzone/deadzone/internal/testenv"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/report"
)

func searchProcesses(t *testing.T, target suites.Target, options Options) (*report.Report, Progress) {
	options.Seed = rand.Int64N(1_000_000)
	s := New(target, options)
	suite := suites.Open(t.Context(), target, s.Samples(), suites.Options{BriefPasses: true})
	defer suite.Close()
	return s.Run(t.Context(), suite), s.Progress()
}

func told(r *report.Report) string {
	var text strings.Builder
	report.Terminal{Out: &text}.Finish(r)
	return text.String()
}

func TestSoakTheReferenceSurvivesRealProcesses(t *testing.T) {
	binary := testenv.Deadzone(t)
	r, progress := searchProcesses(t, refends.WithServer(suites.Target{Client: refends.Client(binary)}, binary),
		Options{Subjects: scenarios.Subjects(false, false), Runs: testenv.Runs(2000)})
	t.Log(progress.Summary(), told(r))
	assert.Zero(t, r.ExitStatus())
}

func buildSpecimen(t *testing.T) string {
	dir := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", dir, "../../internal/specimens/clients/specimen").CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(dir, "specimen")
}

func specimenTarget(t *testing.T, program string, s clients.Specimen) suites.Target {
	client := suites.CommandClient(suites.Command{Name: s.Name, Argv: []string{program, s.Name}})
	return refends.WithServer(suites.Target{Config: s.Config, Client: client}, testenv.Deadzone(t))
}

// hunt gives each specimen a minute, as a real process, and returns those that were not found.
func hunt(t *testing.T, program string, atOnce int, specimens []clients.Specimen) (missed []string) {
	byName := map[string]clients.Specimen{}
	for _, s := range specimens {
		byName[s.Name] = s
	}
	var mu sync.Mutex
	// Each search has its share of the machine, and so less than a user's would.
	specimentest.SideBySide(t, atOnce, byName, func(t *testing.T, name string, s clients.Specimen) {
		out := t.TempDir()
		r, progress := searchProcesses(t, specimenTarget(t, program, s),
			Options{Subjects: []scenarios.Subject{scenarios.Client}, For: time.Minute, FailFast: true, Out: out, Parallel: suites.DefaultParallel / atOnce})
		// A failure that never came again may have been the machine's.
		i := slices.IndexFunc(r.Results, func(r report.Result) bool { return r.Fails() && !strings.Contains(notes(r), " in 0 of ") })
		if i < 0 {
			mu.Lock()
			defer mu.Unlock()
			missed = append(missed, name)
			t.Logf("NOT FOUND in %d runs%s", progress.Runs(), told(r))
			return
		}
		saved, err := scenarios.Load(filepath.Join(out, r.Results[i].Scenario+".yaml"))
		require.NoError(t, err)
		t.Logf("FOUND in %d runs, with seed %d: %s\n%s", progress.Runs(), r.Seed, r.Results[i].Notes, saved.Marshal())
		assertIsTheBugsFault(t, saved)
	})
	return missed
}

// assertIsTheBugsFault runs the saved scenario against the reference, so that a false alarm cannot count as a find.
func assertIsTheBugsFault(t *testing.T, saved *scenarios.Scenario) {
	binary := testenv.Deadzone(t)
	suite := suites.Open(t.Context(), refends.WithServer(suites.Target{Client: refends.Client(binary)}, binary), []*scenarios.Scenario{saved}, suites.Options{})
	defer suite.Close()
	result := suite.Run(t.Context(), saved, 1)
	assert.True(t, result.Verdict == report.Pass || result.Missed, result.Gist())
	if result.Missed {
		t.Log("the reference misses some of its trouble:", result.Reason)
	}
}

func TestSoakClientBugsAreFound(t *testing.T) {
	specimens := slices.DeleteFunc(slices.Clone(clients.Buggy), func(s clients.Specimen) bool { return s.Volume })
	missed := hunt(t, buildSpecimen(t), 3, specimens)
	t.Logf("found %d of %d; not found: %v", len(specimens)-len(missed), len(specimens), missed)
	assert.LessOrEqual(t, 10*len(missed), len(specimens))
}

func TestSoakDeepBugsPassTheCatalogAndAreFound(t *testing.T) {
	program := buildSpecimen(t)
	catalog := scenarios.Catalog(scenarios.Client)
	for _, s := range clients.Deep {
		suite := suites.Open(t.Context(), specimenTarget(t, program, s), catalog, suites.Options{})
		r, err := suite.RunAll(t.Context(), catalog, 1)
		suite.Close()
		require.NoError(t, err)
		assert.Zero(t, r.ExitStatus(), told(r))
	}
	assert.Empty(t, hunt(t, program, 1, clients.Deep))
}
