package report

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/scenarios"
)

func TestExitStatusAgreesWithEveryFormat(t *testing.T) {
	pass, skip, unjudged := result("p", Pass), result("s", Skip), result("e", Error)
	fail := func() Result { return result("f", Fail, scenarios.Once) }
	named, race, unobserved := skip, pass, pass
	named.Named, race.Race, unobserved.Unobserved = true, true, []scenarios.Rule{scenarios.Once}
	chain := func() Result {
		r := result("f", Fail, scenarios.Once, scenarios.StableKey)
		r.Violations[1].Follows = scenarios.Once
		return r
	}
	shard := func(othersRun bool, missing ...int) *Report {
		r := run()
		r.Shards, r.MissingShards = []Shard{{Index: 1, Of: 2, OthersRun: othersRun}}, missing
		return r
	}
	for name, c := range map[string]struct {
		report *Report
		want   int
	}{
		"a pass and a skip":                        {run(pass, skip), 0},
		"a failure":                                {run(pass, fail()), 1},
		"a failure outranks an error":              {run(unjudged, fail()), 1},
		"a failure that names no rule":             {run(result("f", Fail)), 1},
		"an error":                                 {run(pass, unjudged), 2},
		"a named skip":                             {run(pass, named), 2},
		"only skips":                               {run(skip), 2},
		"nothing":                                  {run(), 2},
		"an empty shard":                           {shard(true), 0},
		"an empty shard of an empty run":           {shard(false), 2},
		"a missing shard":                          {shard(true, 2), 2},
		"a known failure":                          {run(excused(fail(), scenarios.Once)), 0},
		"a known failure and its consequence":      {run(excused(chain(), scenarios.Once)), 0},
		"only the consequence is known":            {run(excused(chain(), scenarios.StableKey)), 1},
		"a known failure and a new one":            {run(excused(result("f", Fail, scenarios.Once, scenarios.Paced), scenarios.Once)), 1},
		"a known failure that passes":              {run(excused(pass, scenarios.Once)), 1},
		"one of two known failures is mended":      {run(excused(fail(), scenarios.Once, scenarios.Paced)), 1},
		"a known failure that passes in a race":    {run(excused(race, scenarios.Once)), 0},
		"a known failure that is unobserved":       {run(excused(unobserved, scenarios.Once)), 0},
		"a known failure that is skipped":          {run(pass, excused(skip, scenarios.Once)), 0},
		"a known failure that could not be judged": {run(pass, excused(unjudged, scenarios.Once)), 2},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.want, c.report.ExitStatus())

			var junit junitRun
			require.NoError(t, xml.Unmarshal([]byte(render(t, JUnit, c.report)), &junit))
			assert.Equal(t, c.want == 1, junit.Failures > 0)
			assert.Equal(t, c.want != 0, junit.Failures+junit.Errors > 0)
			assert.Len(t, junit.Suite.Cases, junit.Tests)
			assert.Equal(t, c.want != 0, strings.Contains(render(t, Annotations, c.report), "::error "))
			assert.Contains(t, render(t, HTML, c.report), fmt.Sprintf(`<header class="%s">`, []string{"pass", "fail", "error"}[c.want]))

			stored, err := Read(strings.NewReader(render(t, JSON, c.report)))
			require.NoError(t, err)
			assert.Equal(t, c.report, stored)
		})
	}
}

func TestEveryFormatTellsOfKnownAndMendedFailures(t *testing.T) {
	known := run(excused(result("lost-ack", Fail, scenarios.Once), scenarios.Once))
	mended := run(excused(result("lost-ack", Pass), scenarios.Once))
	for name, format := range formats {
		assert.Contains(t, render(t, format, known), "not mended yet", name)
		assert.Contains(t, render(t, format, known), "it broke once", name)
		assert.Regexp(t, `no longer fails here|"mended"`, render(t, format, mended), name)
	}
}

func TestEveryFormatTellsOfASetUpError(t *testing.T) {
	unjudged := result("lost-ack", Error)
	unjudged.Reason = SetUpFailed
	r := run(unjudged)
	r.SetUpErrors = []SetUpError{{Subject: scenarios.Client, Message: "the adapter never answered"}}
	for name, format := range formats {
		assert.Contains(t, render(t, format, r), "the adapter never answered", name)
	}
}

func TestEveryReportNamesBothEnds(t *testing.T) {
	for name, format := range formats {
		if name != "annotations" {
			assert.Regexp(t, `(?s)acme-sync.*acme-api`, render(t, format, run(result("clean", Pass))), name)
		}
	}
}

func TestGitHubsLimitsAreKept(t *testing.T) {
	r := run()
	for i := range 1500 {
		failure := result(fmt.Sprint("s", i), Fail, scenarios.Once)
		failure.Violations[0].Message = strings.Repeat("long ", 200)
		r.Results = append(r.Results, failure)
	}
	summary := render(t, Markdown, r)
	assert.Less(t, len(summary), 1<<20)
	assert.Contains(t, summary, "more are left out here")

	annotations := render(t, Annotations, r)
	assert.Equal(t, mostAnnotations, strings.Count(annotations, "\n"))
	assert.Contains(t, annotations, "1491 more::FAIL s9, FAIL s10")
}
