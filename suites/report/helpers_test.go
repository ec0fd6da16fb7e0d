package report

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/rules"
)

func result(name string, verdict Verdict, broken ...scenarios.Rule) Result {
	r := Result{Scenario: name, Subject: scenarios.Client, Level: scenarios.RetrySafe, Verdict: verdict, Violations: []Violation{}}
	for _, rule := range broken {
		r.Violations = append(r.Violations, Violation{Violation: rules.Violation{Rule: rule, Message: "it broke " + string(rule), Remedy: "Mend it."}})
	}
	return r
}

func excused(r Result, known ...scenarios.Rule) Result {
	whys := map[scenarios.Rule]string{}
	for _, rule := range known {
		whys[rule] = "not mended yet"
	}
	r.Excuse(whys)
	return r
}

func run(results ...Result) *Report {
	return &Report{Format: Format, Version: "v1.0.0", Seed: 7, Client: "acme-sync", Server: "acme-api", Results: append([]Result{}, results...)}
}

func render(t testing.TB, format func(io.Writer, *Report) error, r *Report) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, format(&out, r))
	return out.String()
}

func plainTerminal(w io.Writer, r *Report) error {
	terminal := Terminal{Out: w}
	for _, result := range r.Results {
		terminal.Line(result)
	}
	terminal.Finish(r)
	return nil
}

var formats = map[string]func(io.Writer, *Report) error{
	"terminal": plainTerminal, "json": JSON, "junit": JUnit, "html": HTML, "markdown": Markdown, "annotations": Annotations,
}
