package explore

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/refends"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
	"github.com/deadzone/deadzone/suites/rules"
)

// model is an engine that skips as the real one does, but runs nothing: a
// function of the steps gives the verdict. So a test knows the smallest failure.
type model struct {
	*suites.Suite
	breaks func(s *scenarios.Scenario, seed int64) scenarios.Rule
}

// unjudged is what a model breaks when the run is to be an error.
const unjudged scenarios.Rule = "unjudged"

// unfired is what it breaks when some trouble is never to happen.
const unfired scenarios.Rule = "unfired"

func (m model) Run(ctx context.Context, s *scenarios.Scenario, seed int64) report.Result {
	r := report.Result{Scenario: s.Name, Subject: s.Subject, Verdict: report.Pass}
	switch rule := m.breaks(s, seed); {
	case ctx.Err() != nil:
		r.Verdict = report.Skip
	case rule == unjudged:
		r.Verdict, r.Reason = report.Error, "the adapter ended by itself"
	case rule == unfired:
		r.Verdict, r.Reason, r.Missed = report.Error, "the fault never fired", true
	case rule != "":
		r.Verdict, r.Violations = report.Fail, []report.Violation{{Violation: rules.Violation{Rule: rule, Timed: rule == scenarios.Paced}}}
	}
	return r
}

func newModel(t *testing.T, cfg config.Config, breaks func(*scenarios.Scenario, int64) scenarios.Rule) (suites.Target, model) {
	const neverRun = "deadzone"
	target := refends.WithServer(suites.Target{Config: cfg, Client: refends.Client(neverRun)}, neverRun)
	suite := suites.Open(t.Context(), target, nil, suites.Options{})
	t.Cleanup(suite.Close)
	return target, model{suite, breaks}
}

// search explores the client for 300 runs, unless options say otherwise.
func search(t *testing.T, cfg config.Config, options Options, breaks func(*scenarios.Scenario, int64) scenarios.Rule) (*report.Report, Progress) {
	target, engine := newModel(t, cfg, breaks)
	if options.Subjects == nil {
		options.Subjects = []scenarios.Subject{scenarios.Client}
	}
	if options.Runs == 0 {
		options.Runs = 300
	}
	s := New(target, options)
	return s.Run(t.Context(), engine), s.Progress()
}

// inOrder reports whether the scenario has steps with these troubles, one after another.
func inOrder(s *scenarios.Scenario, troubles ...trouble) bool {
	for _, step := range s.Steps {
		if len(troubles) > 0 && troubleOfStep(step) == troubles[0] {
			troubles = troubles[1:]
		}
	}
	return len(troubles) == 0
}

func breaking(rule scenarios.Rule, when bool) scenarios.Rule {
	if when {
		return rule
	}
	return ""
}

func findings(r *report.Report) []report.Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(r report.Result) bool { return r.Verdict == report.Pass })
}

func onlyFinding(t *testing.T, r *report.Report) report.Result {
	t.Helper()
	require.Len(t, findings(r), 1)
	return findings(r)[0]
}
