package explore

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/scenarios"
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
