package explore

import (
	"iter"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/fakeserver"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
)

func generated(t *testing.T, cfg config.Config, subject scenarios.Subject, seed int64, n int) iter.Seq[*scenarios.Scenario] {
	target, engine := newModel(t, cfg, nil)
	g := newGenerator(target, subject, seed, engine.Skip)
	return func(yield func(*scenarios.Scenario) bool) {
		for range n {
			if s := g.next(); !assert.NotNil(t, s) || !yield(s) {
				return
			}
		}
	}
}

func TestASeedFixesTheScenarios(t *testing.T) {
	with := func(seed int64) []*scenarios.Scenario {
		return slices.Collect(generated(t, config.Config{}, scenarios.Client, seed, 30))
	}
	assert.Equal(t, with(1), with(1))
	assert.NotEqual(t, with(1), with(2))
}

func TestGeneratedScenariosSurviveAFile(t *testing.T) {
	for _, subject := range []scenarios.Subject{scenarios.Client, scenarios.Server} {
		for s := range generated(t, config.Config{}, subject, 1, 60) {
			s.Name = "saved"
			read, err := scenarios.Parse("saved.yaml", s.Marshal())
			require.NoError(t, err, "%s", s.Marshal())
			require.Equal(t, string(s.Marshal()), string(read.Marshal()))
		}
	}
}

func TestEveryTroubleIsSoonMet(t *testing.T) {
	_, progress := search(t, config.Config{}, Options{Subjects: scenarios.Subjects(false, false), Runs: 400}, func(*scenarios.Scenario, int64) scenarios.Rule { return "" })
	require.Len(t, progress.Coverage, 2)
	for _, coverage := range progress.Coverage {
		assert.Empty(t, coverage.Unmet)
		assert.Empty(t, coverage.LeftOut)
	}
	assert.Greater(t, progress.Coverage[scenarios.Client].Pairs, 800)
}

func TestEveryFaultIsInTheVocabulary(t *testing.T) {
	for _, action := range fakeserver.Action("").Choices() {
		harmless := action == string(fakeserver.DoPass) || action == string(fakeserver.DoOnlyOnce)
		assert.True(t, harmless || slices.ContainsFunc(faults, func(f fakeserver.Fault) bool { return does(f, fakeserver.Action(action)) }), action)
	}
}

// withShrinks gives each scenario, and each that one removal makes of it.
func withShrinks(all iter.Seq[*scenarios.Scenario], check func(*scenarios.Scenario)) {
	for s := range all {
		check(s)
		for _, e := range removals(s) {
			check(edited(s, e))
		}
	}
}

func TestTheHarnessKeepsItsPromises(t *testing.T) {
	withShrinks(generated(t, config.Config{}, scenarios.Client, 1, 200), func(s *scenarios.Scenario) {
		if s.Start.RotateTokens {
			t.Fatalf("a refresh revokes tokens:\n%s", s.Marshal())
		}
		delivered, toldOffline := map[string]bool{}, s.Start.Offline
		for _, step := range s.Steps {
			if f := step.Fault; f != nil {
				if f.Do == fakeserver.DoReject && delivered[f.Write] || f.Times == fakeserver.Always {
					t.Fatalf("a write that may be applied is rejected, or a fault never ends:\n%s", s.Marshal())
				}
				delivered[f.Write] = delivered[f.Write] || !slices.Contains([]fakeserver.Action{
					fakeserver.DoDropRequest, fakeserver.DoCutRequest, fakeserver.DoBlackhole, fakeserver.DoAnswer,
					fakeserver.DoInFlight, fakeserver.DoPortal, fakeserver.DoPortalRedirect,
				}, f.Action())
			}
			if step.Network != "" && toldOffline != (step.Network == scenarios.Online) {
				t.Fatalf("the signals do not pair up:\n%s", s.Marshal())
			} else if step.Network != "" {
				toldOffline = step.Network == scenarios.Offline
			}
		}
	})
}

func TestARetrySafeClientFailsAtMostTwiceInARow(t *testing.T) {
	twice := 0
	withShrinks(generated(t, config.Config{Client: config.Client{Level: scenarios.RetrySafe}}, scenarios.Client, 1, 200), func(s *scenarios.Scenario) {
		if s.Level != scenarios.RetrySafe {
			return // a shrink that the engine will skip
		}
		failures := map[string]int{}
		for _, step := range s.Steps {
			if step.Network != "" || step.Ends() != "" || step.Freeze != "" || step.ExpireTokens || s.Start.Offline {
				t.Fatalf("it needs a queue:\n%s", s.Marshal())
			}
			if f := step.Fault; f != nil {
				if failures[f.Write] += max(1, int(f.Times)); failures[f.Write] == 2 {
					twice++
				}
				require.LessOrEqual(t, failures[f.Write], 2, "%s", s.Marshal())
			}
		}
	})
	assert.Positive(t, twice)
}

func TestWritesThatMayShareABatchShareItsFailures(t *testing.T) {
	level := func(between string) scenarios.Level {
		s, err := scenarios.Parse("s.yaml", []byte(`steps: [{fault: {write: a, status: 503, times: 2}}, {write: a}, `+between+`{fault: {write: b, status: 503}}, {write: b}]`))
		require.NoError(t, err)
		return levelOf(s)
	}
	assert.Equal(t, scenarios.Durable, level(""))
	assert.Equal(t, scenarios.RetrySafe, level("{wait: {write: a, until: settled}}, "))
}
