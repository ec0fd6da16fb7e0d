package explore

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

func notes(r report.Result) string { return strings.Join(r.Notes, "\n") }

func lostAckThenKill(s *scenarios.Scenario, _ int64) scenarios.Rule {
	return breaking(scenarios.Once, inOrder(s, "drop-reply", killClient) || inOrder(s, "cut-reply", killClient))
}

func TestAFailureIsShrunkSavedAndReportedOnce(t *testing.T) {
	out := filepath.Join(t.TempDir(), "found")
	r, progress := search(t, config.Config{}, Options{Out: out}, lostAckThenKill)
	found := onlyFinding(t, r)
	assert.Equal(t, 1, r.ExitStatus())
	assert.Greater(t, progress.Failed, 5)
	assert.Contains(t, notes(found), "In place of drop-reply, it also fails with cut-reply.")

	text, err := os.ReadFile(filepath.Join(out, found.Scenario+".yaml"))
	require.NoError(t, err)
	assert.Equal(t, `# Found by deadzone explore. It reproduced in 10 of 10 runs.
name: once-after-drop-reply-kill-client
about: With drop-reply and kill-client, the client broke once.
subject: client
level: durable
steps:
  - fault: {write: a, do: drop-reply}
  - write: a
  - kill: client
`, string(text))
}

func TestTwoBugsUnderOneRuleAreToldApart(t *testing.T) {
	r, _ := search(t, config.Config{}, Options{}, func(s *scenarios.Scenario, _ int64) scenarios.Rule {
		return breaking(scenarios.Drains, inOrder(s, "408") || inOrder(s, clockJump))
	})
	var names []string
	for _, found := range findings(r) {
		names = append(names, found.Scenario)
	}
	assert.ElementsMatch(t, []string{"drains-after-408", "drains-after-clock-jump"}, names)
}

func TestASavedFileIsNeverReplaced(t *testing.T) {
	out := t.TempDir()
	mine := filepath.Join(out, "once-after-drop-reply-kill-client.yaml")
	require.NoError(t, os.WriteFile(mine, []byte("steps: [{write: mine}]"), 0o666))
	for range 2 {
		r, _ := search(t, config.Config{}, Options{Out: out}, lostAckThenKill)
		assert.Equal(t, "once-after-drop-reply-kill-client-2", onlyFinding(t, r).Scenario)
	}
	list, err := scenarios.Select(out)
	require.NoError(t, err)
	require.Len(t, list, 2)
	assert.Equal(t, "mine", list[1].Steps[0].Write.Name)
}

func TestAFailureThatCannotBeSavedIsWrittenOut(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o666))
	r, _ := search(t, config.Config{}, Options{Out: file}, lostAckThenKill)
	assert.Regexp(t, `(?s)could not be saved.*- kill: client`, notes(onlyFinding(t, r)))
}

func TestARaceSaysHowOftenItReproduced(t *testing.T) {
	r, _ := search(t, config.Config{}, Options{}, func(s *scenarios.Scenario, seed int64) scenarios.Rule {
		return breaking(scenarios.NoLoss, inOrder(s, reset) && seed%4 == 0)
	})
	found := onlyFinding(t, r)
	assert.True(t, found.Race)
	assert.Contains(t, notes(found), "to 2. It reproduced in 3 of 10 runs.")

	r, _ = search(t, config.Config{}, Options{FailFast: true, Parallel: 1, ShrinkFor: -1}, func(_ *scenarios.Scenario, seed int64) scenarios.Rule {
		return breaking(scenarios.NoLoss, seed%4 == 0)
	})
	assert.True(t, onlyFinding(t, r).Race, "even with no time to steady it")
}

func TestAWaitThatMakesAFailureCertainStays(t *testing.T) {
	r, _ := search(t, config.Config{}, Options{}, func(s *scenarios.Scenario, seed int64) scenarios.Rule {
		waits := slices.ContainsFunc(s.Steps, func(step scenarios.Step) bool { return step.Wait != nil })
		return breaking(scenarios.NoLoss, inOrder(s, reset) && (waits || seed < 8))
	})
	assert.Regexp(t, `(?s)to 3\. It reproduced in 10 of 10 runs.*- wait:`, notes(onlyFinding(t, r)))
}

func TestARaceWithARefreshIsMadeCertainByHoldingIt(t *testing.T) {
	r, _ := search(t, config.Config{}, Options{FailFast: true}, func(s *scenarios.Scenario, seed int64) scenarios.Rule {
		held := slices.ContainsFunc(s.Steps, func(step scenarios.Step) bool {
			return step.Fault != nil && step.Fault.Token && step.Fault.Do == "blackhole"
		})
		return breaking(scenarios.Drains, inOrder(s, expiry) && (held || seed < 8))
	})
	assert.Regexp(t, `(?s)10 of 10 runs.*token: true`, notes(onlyFinding(t, r)))
}

func TestAServersRaceIsGivenRounds(t *testing.T) {
	r, _ := search(t, config.Config{}, Options{Subjects: []scenarios.Subject{scenarios.Server}}, func(s *scenarios.Scenario, seed int64) scenarios.Rule {
		return breaking(scenarios.Once, slices.Contains(troublesIn(s), burst) && (seed%5 == 0 || s.Steps[0].Repeat != nil))
	})
	assert.Regexp(t, `(?s)10 of 10.*times: 10.*burst: \[\{?(write: )?a#`, notes(onlyFinding(t, r)))
}

func TestARunThatCannotBeJudgedIsShrunkToo(t *testing.T) {
	r, _ := search(t, config.Config{}, Options{}, func(s *scenarios.Scenario, _ int64) scenarios.Rule { return breaking(unjudged, inOrder(s, "portal")) })
	assert.Equal(t, "error-after-portal", onlyFinding(t, r).Scenario)
	assert.Equal(t, 2, r.ExitStatus())
}

func TestAFailureThatNeverComesAgainStandsUnlessItIsAboutTime(t *testing.T) {
	for rule, status := range map[scenarios.Rule]int{scenarios.Once: 1, scenarios.Paced: 2} {
		var failed atomic.Bool
		r, _ := search(t, config.Config{}, Options{Runs: 2}, func(*scenarios.Scenario, int64) scenarios.Rule { return breaking(rule, !failed.Swap(true)) })
		assert.Contains(t, notes(onlyFinding(t, r)), "It reproduced in 0 of 10 runs.")
		assert.Equal(t, status, r.ExitStatus(), rule)
	}
}

func TestKnownFailures(t *testing.T) {
	lostAck := func(s *scenarios.Scenario, _ int64) scenarios.Rule {
		return breaking(scenarios.Once, inOrder(s, "drop-reply"))
	}
	drainsAfter := func(kind trouble) func(*scenarios.Scenario, int64) scenarios.Rule {
		return func(s *scenarios.Scenario, _ int64) scenarios.Rule {
			return breaking(scenarios.Drains, inOrder(s, kind))
		}
	}
	for _, c := range []struct {
		name   string
		rule   scenarios.Rule
		breaks func(*scenarios.Scenario, int64) scenarios.Rule
		status int
	}{
		{"lost-ack", scenarios.Once, lostAck, 0},
		{"once-after-drop-reply-kill-client", scenarios.Once, lostAckThenKill, 0},
		{"lost-ack", scenarios.Honest, lostAck, 1},
		{"lost-ack", scenarios.Once, lostAckThenKill, 1},
		{"kill-after-commit", scenarios.Once, lostAck, 1},
		{"request-timeout", scenarios.Drains, drainsAfter("425"), 0},
		{"kill-in-flight", scenarios.Drains, drainsAfter(killClient), 1},
	} {
		r, _ := search(t, config.Config{KnownFailures: map[string]map[scenarios.Rule]string{c.name: {c.rule: "not yet"}}}, Options{Runs: 150}, c.breaks)
		assert.Equal(t, c.status == 0, onlyFinding(t, r).Known(), c.name)
		assert.Equal(t, c.status, r.ExitStatus(), c.name)
	}
}

// forgetsKeys breaks once if a write that was sent before a kill is sent again after it, by a step or by the closing retries.
func forgetsKeys(s *scenarios.Scenario, _ int64) scenarios.Rule {
	sent, forgotten, unanswered := map[string]bool{}, map[string]bool{}, false
	for _, step := range s.Steps {
		if step.Crash != "" || step.Kill == scenarios.TheServer && unanswered {
			return scenarios.Once
		} else if step.Kill == scenarios.TheServer {
			maps.Copy(forgotten, sent)
		}
		for _, send := range step.Sends() {
			if forgotten[send.Write] {
				return scenarios.Once
			}
			sent[send.Write], unanswered = true, unanswered || send.HangUp != nil
		}
	}
	return ""
}

func TestEachWayOfRetryingAfterAKillIsTheSameFailure(t *testing.T) {
	for seed := range int64(5) {
		r, _ := search(t, config.Config{}, Options{Subjects: []scenarios.Subject{scenarios.Server}, Seed: seed, Runs: 100}, forgetsKeys)
		onlyFinding(t, r)
	}
}

func TestABurstThatDoesNotMatterIsSentInTurn(t *testing.T) {
	raced := &scenarios.Scenario{Name: "raced", Subject: scenarios.Server, Steps: []scenarios.Step{{Burst: []scenarios.Send{{Write: "a", Copies: 2}, {Write: "b", KeyOf: "a"}}}}}
	target, engine := newModel(t, config.Config{}, func(s *scenarios.Scenario, _ int64) scenarios.Rule {
		return breaking(scenarios.Bound, slices.Contains(troublesIn(s), keyReuse))
	})
	s := New(target, Options{})
	s.engine = engine
	found := s.investigate(t.Context(), symptom{scenarios.Server, scenarios.Bound}, failure{scenario: raced})
	assert.Equal(t, "server-bound-after-key-reuse", found.scenario.Name)
}

func TestTheCatalogsClosingRetryDoesNotHideAKnownFailure(t *testing.T) {
	cfg := config.Config{KnownFailures: map[string]map[scenarios.Rule]string{"key-reuse": {scenarios.Bound: "not yet"}}}
	r, _ := search(t, cfg, Options{Subjects: []scenarios.Subject{scenarios.Server}, Runs: 60}, func(s *scenarios.Scenario, _ int64) scenarios.Rule {
		return breaking(scenarios.Bound, slices.Contains(troublesIn(s), keyReuse))
	})
	assert.True(t, onlyFinding(t, r).Known())
}

func TestTroublesCanBeLeftOut(t *testing.T) {
	r, progress := search(t, config.Config{}, Options{Without: []string{"drop-reply", string(longRun)}}, lostAckThenKill)
	assert.Equal(t, "once-after-cut-reply-kill-client", onlyFinding(t, r).Scenario)
	assert.ElementsMatch(t, []string{"drop-reply", "long-run"}, progress.Coverage[scenarios.Client].LeftOut[leftOutOnRequest])
}

func TestShrinkingEndsOnTime(t *testing.T) {
	r, _ := search(t, config.Config{}, Options{FailFast: true, Parallel: 1, ShrinkFor: -1}, lostAckThenKill)
	assert.Regexp(t, `(?s)to \d\d\. It reproduced in 10 of 10 runs.*ran out of time`, notes(onlyFinding(t, r)))
}

// slowSearch takes ten seconds over each run, two at a time, as a browser might.
func slowSearch(t *testing.T, shrinkFor time.Duration, breaks func(*scenarios.Scenario) bool) (found report.Result, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		var first atomic.Pointer[time.Time]
		r, _ := search(t, config.Config{}, Options{FailFast: true, Parallel: 2, ShrinkFor: shrinkFor}, func(s *scenarios.Scenario, _ int64) scenarios.Rule {
			time.Sleep(10 * time.Second)
			if breaks(s) && (first.Load() != nil || len(s.Steps) > 20) {
				first.CompareAndSwap(nil, new(time.Now()))
				return scenarios.Once
			}
			return ""
		})
		found, took = onlyFinding(t, r), time.Since(*first.Load())
	})
	return found, took
}

func TestSlowRunsAreShrunkBoldlyAndOnTime(t *testing.T) {
	const measuring = (trials/2 + 2) * 10 * time.Second
	found, took := slowSearch(t, 2*time.Minute, func(s *scenarios.Scenario) bool { return inOrder(s, "drop-request") })
	assert.Regexp(t, `from \d\d steps to 2\.`, notes(found))
	assert.LessOrEqual(t, took, 2*time.Minute+measuring)

	found, took = slowSearch(t, 2*time.Minute, func(s *scenarios.Scenario) bool { return len(s.Steps) > 20 })
	assert.Contains(t, notes(found), "ran out of time")
	assert.LessOrEqual(t, took, 2*time.Minute+measuring)
}

func TestTheSummarySaysWhyTroubleWasMissed(t *testing.T) {
	r, progress := search(t, config.Config{}, Options{Runs: 50}, func(s *scenarios.Scenario, _ int64) scenarios.Rule { return breaking(unfired, inOrder(s, killClient)) })
	assert.Zero(t, r.ExitStatus())
	assert.Contains(t, progress.Summary(), "The commonest miss: the fault never fired.")
}

func TestFailFastStopsTheSearch(t *testing.T) {
	r, progress := search(t, config.Config{}, Options{Runs: 1_000_000, FailFast: true, Parallel: 1}, lostAckThenKill)
	assert.Equal(t, 1, r.ExitStatus())
	assert.Equal(t, 1, progress.Failed)
}

func TestAnInterruptedSearchKeepsWhatItFound(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	target, engine := newModel(t, config.Config{}, func(s *scenarios.Scenario, seed int64) scenarios.Rule {
		if seed > 0 { // shrinking has begun
			interrupt()
		}
		return lostAckThenKill(s, seed)
	})
	r := New(target, Options{Subjects: []scenarios.Subject{scenarios.Client}, Out: t.TempDir()}).Run(ctx, engine)
	assert.Regexp(t, `(?s)interrupted before it was fully shrunk.*Saved as`, notes(onlyFinding(t, r)))
}
