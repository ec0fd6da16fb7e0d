package explore

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

func plainFailure() failure {
	return failure{new(scenarios.Scenario), report.Result{Verdict: report.Fail}}
}

func TestNoFailureIsDroppedWhileAllMayProveKnown(t *testing.T) {
	c := &caseload{shrinking: true}
	s := &Search{cases: map[symptom]*caseload{{}: c}}
	s.target.Config.KnownFailures = map[string]map[scenarios.Rule]string{"lost-ack": {scenarios.Once: "not yet"}}
	for range mostWaiting + 1 {
		s.admit(t.Context(), symptom{}, plainFailure())
	}
	assert.Len(t, c.waiting, mostWaiting+1)

	c.findings = []*finding{{failure: plainFailure()}}
	s.admit(t.Context(), symptom{}, plainFailure())
	assert.Len(t, c.waiting, mostWaiting)
	assert.Equal(t, 2, s.unshrunk)
}

func TestAFailureThatNeverCameAgainDoesNotStandInForTheNext(t *testing.T) {
	for reproduced, goesOn := range map[int]bool{0: true, 3: false} {
		first := &finding{failure: plainFailure(), reproduced: reproduced, pattern: pattern{{reset}}}
		c := &caseload{shrinking: true, findings: []*finding{first}}
		s := &Search{halted: true, cases: map[symptom]*caseload{{}: c}}
		s.admit(t.Context(), symptom{}, plainFailure())
		_, ok := s.nextCase(t.Context(), c)
		assert.Equal(t, goesOn, ok, reproduced)
	}
}

func TestAPlainerFailureReplacesThoseThatItAccountsFor(t *testing.T) {
	c, out := new(caseload), t.TempDir()
	s := &Search{options: Options{Out: out}}
	conclude := func(steps ...scenarios.Step) {
		f := &finding{failure: plainFailure(), symptom: symptom{scenarios.Client, scenarios.Once}, reproduced: trials}
		f.scenario.Steps = append([]scenarios.Step{{Write: &scenarios.Write{Name: "a"}}}, steps...)
		f.pattern = patternOf(f.scenario)
		f.describe()
		s.conclude(c, f)
	}
	conclude(scenarios.Step{Network: scenarios.Reset}, scenarios.Step{Kill: scenarios.TheClient})
	conclude(scenarios.Step{Network: scenarios.Reset})
	assert.Len(t, s.findings, 1)
	files, _ := filepath.Glob(filepath.Join(out, "*"))
	assert.Equal(t, []string{filepath.Join(out, "once-after-reset.yaml")}, files)
}

func TestManyWritesToOneEntityAreTheSameFailureAsTwo(t *testing.T) {
	for seed := range int64(5) {
		r, _ := search(t, config.Config{}, Options{Seed: seed}, func(s *scenarios.Scenario, _ int64) scenarios.Rule {
			shares := slices.Contains(troublesIn(s), sameEntity) || slices.ContainsFunc(s.Steps, func(step scenarios.Step) bool {
				return step.Write != nil && step.Write.Entities > 0 && step.Write.Count > step.Write.Entities
			})
			return breaking(scenarios.Order, shares && inOrder(s, killClient))
		})
		assert.NotContains(t, onlyFinding(t, r).Scenario, manyWrites)
	}
}
