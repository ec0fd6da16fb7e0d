package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/report"
)

func TestTheStatusLineFitsAndGivesWayToResults(t *testing.T) {
	var out strings.Builder
	p := &progress{terminal: report.Terminal{Out: &out}, live: true}
	assert.Equal(t, "  0.0 s  checking the set-up", p.status(0))

	p.expect([]*scenarios.Scenario{{Name: "a"}, {Name: "b"}, {Name: "宽\x1b[2J"}}, report.Result.Fails)
	p.done(report.Result{Scenario: "a", Verdict: report.Fail})
	assert.Regexp(t, `^\r\x1b\[KFAIL  a +0.0 s\n$`, out.String())
	assert.Equal(t, `  1.5 s  1/3 done, 1 failed, waiting for b, ?\x1b[2J`, p.status(1500*time.Millisecond))
	assert.Len(t, fit(p.status(0), 20), 20)
}
