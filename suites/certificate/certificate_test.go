package certificate

import (
	"encoding/xml"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/deadzone/deadzone/internal/testinput"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
	"github.com/deadzone/deadzone/suites/rules"
)

var catalog = scenarios.Catalog()

// passingRuns is the catalog, passed under three seeds.
func passingRuns(subjects ...scenarios.Subject) (runs []*report.Report) {
	var results []report.Result
	for _, s := range catalog {
		if len(subjects) == 0 || slices.Contains(subjects, s.Subject) {
			results = append(results, report.Result{Scenario: s.Name, About: s.About, Subject: s.Subject, Level: s.Level, Verdict: report.Pass})
		}
	}
	for seed := range int64(3) {
		runs = append(runs, &report.Report{Version: "v1.0.0", Seed: 7 + seed, Client: "acme-sync", Server: "acme-api", Results: slices.Clone(results)})
	}
	return runs
}

func resultOf(run *report.Report, scenario string) *report.Result {
	return &run.Results[slices.IndexFunc(run.Results, func(r report.Result) bool { return r.Scenario == scenario })]
}

func issue(t *testing.T, runs []*report.Report, cfg config.Config) *Certificate {
	c, err := Issue(runs, cfg, "deadzone certify --seed 7")
	require.NoError(t, err)
	return c
}

func render(t *testing.T, format func(io.Writer, *Certificate) error, c *Certificate) string {
	var out strings.Builder
	require.NoError(t, format(&out, c))
	return out.String()
}

func TestOneBadSeedCostsTheLevel(t *testing.T) {
	for name, c := range map[string]struct {
		claim    scenarios.Level
		scenario string
		verdict  report.Verdict
		level    scenarios.Level
		status   int
	}{
		"all pass":                {"", "lost-ack", report.Pass, scenarios.Complete, 0},
		"no more than is claimed": {scenarios.Durable, "lost-ack", report.Pass, scenarios.Durable, 0},
		"a failure at the bottom": {"", "lost-ack", report.Fail, NoLevel, 1},
		"a failure in the middle": {"", "kill-in-flight", report.Fail, scenarios.RetrySafe, 1},
		"a failure at the top":    {"", "token-expiry", report.Fail, scenarios.Durable, 1},
		"an error":                {"", "token-expiry", report.Error, scenarios.Durable, 2},
		"a skip with no claim":    {"", "token-expiry", report.Skip, scenarios.Durable, 0},
		"a skip within the claim": {scenarios.Complete, "token-expiry", report.Skip, scenarios.Durable, 2},
		"a skip above the claim":  {scenarios.Durable, "token-expiry", report.Skip, scenarios.Durable, 0},
		"a skip at the bottom":    {"", "lost-ack", report.Skip, NoLevel, 2},
	} {
		t.Run(name, func(t *testing.T) {
			runs := passingRuns(scenarios.Client)
			resultOf(runs[1], c.scenario).Verdict = c.verdict
			got := issue(t, runs, config.Config{Client: config.Client{Level: c.claim}})
			require.Len(t, got.Awards, 1)
			assert.Equal(t, c.level, got.Awards[0].Level)
			assert.Equal(t, c.status, got.ExitStatus())
			assert.Equal(t, []int64{7, 8, 9}, got.Seeds)
			assert.Contains(t, render(t, Badge, got), ">client: "+strings.Replace(string(c.level), "none", "not certified", 1)+"<")
			assert.Contains(t, render(t, HTML, got), "<h1>"+got.Awards[0].Title())
		})
	}
}

func TestEachEndHasItsOwnLevelAndAKnownFailureIsAFailure(t *testing.T) {
	runs := passingRuns()
	*resultOf(runs[2], "restart-replay") = report.Result{
		Scenario: "restart-replay", Subject: scenarios.Server, Level: scenarios.Durable, Verdict: report.Fail,
		Violations: []report.Violation{{Violation: rules.Violation{Rule: scenarios.Once}, Known: true}},
	}
	assert.Equal(t, []Award{
		{Subject: scenarios.Client, Name: "acme-sync", Level: scenarios.Complete},
		{Subject: scenarios.Server, Name: "acme-api", Level: scenarios.RetrySafe, HeldBackBy: []string{"restart-replay"}},
	}, issue(t, runs, config.Config{}).Awards)
}

func TestPartOfTheCatalogEarnsNothing(t *testing.T) {
	runs := passingRuns(scenarios.Client)
	runs[1].Results = runs[1].Results[1:]
	_, err := Issue(runs, config.Config{}, "")
	assert.ErrorContains(t, err, "seed 8 is not the whole catalog")
	_, err = Issue(nil, config.Config{}, "")
	assert.Error(t, err)
}

func TestItSaysWhatWasNotTested(t *testing.T) {
	runs := passingRuns(scenarios.Client)
	resultOf(runs[2], "lost-ack").Unobserved = []scenarios.Rule{scenarios.Once}
	skipped := resultOf(runs[0], "loading-bay")
	skipped.Verdict, skipped.Reason = report.Skip, "it needs a setting"
	c := issue(t, runs, config.Config{Client: config.Client{Level: scenarios.Durable}})
	for _, text := range []string{render(t, JSON, c), render(t, HTML, c)} {
		for _, want := range []string{
			"self-run", "Power loss", "rule once, which this set-up left unobserved in lost-ack", "loading-bay: it needs a setting",
			"levels above durable", "ran against: acme-api", "deadzone certify --seed 7", "sha256:", "v1.0.0",
		} {
			assert.Contains(t, text, want)
		}
	}
}

func TestTheDigestCoversNamesAndContents(t *testing.T) {
	digest := func(name, content string) string { return digestOf(fstest.MapFS{name: {Data: []byte(content)}}) }
	assert.NotEqual(t, digest("client/a.yaml", "x"), digest("client/a.yaml", "y"))
	assert.NotEqual(t, digest("client/a.yaml", "x"), digest("client/b.yaml", "x"))
}

func TestAHostileNameStaysText(t *testing.T) {
	runs := passingRuns(scenarios.Client)
	runs[0].Client = "</title><script>evil()</script>]]>&\x1b[2J\x00\uffff\xff\n::error::evil"
	c := issue(t, runs, config.Config{})
	assert.NotRegexp(t, "<script|\x1b", render(t, HTML, c))
	assert.NotRegexp(t, "\x1b|\n::", c.Summary())

	var svg struct {
		Title  string   `xml:"title"`
		Script []string `xml:"script"`
	}
	require.NoError(t, xml.Unmarshal([]byte(render(t, Badge, c)), &svg))
	assert.Contains(t, svg.Title, "<script>evil()</script>")
	assert.Empty(t, svg.Script)
}

func load(t *testing.T, text string) config.Config {
	cfg, err := config.Load(testinput.File(t, "deadzone.yaml", text))
	require.NoError(t, err)
	return cfg
}

func TestTheConfigLosesItsCredentialsAndNothingElse(t *testing.T) {
	const text = `# the admin's is SECRET0
key: none
auth: {token_path: /oauth/token, token_reply: '{"access_token":"{{token}}"}'}
server:
  command: DB_PASSWORD=SECRET1 node server.js postgres://app:SECRET2@localhost/app SECRET-three
  timing: {lock_ms: 0}
  write:
    path: /orders?api_key=SECRET4
    headers: {Content-Type: application/json, X-Api-Key: SECRET5}
    body: |
      {"note": "{{tracer}}",
       "password": "SECRET6"}
  effects: {command: "curl -H 'Cookie: sid=SECRET7' localhost"}
  users:
    - &ana {X-Who: SECRET-three}
    - {Authorization: Bearer SECRET8, X-Pin: "9876"}
  rotated: *ana
`
	cfg := load(t, text)
	c, err := Issue(passingRuns(scenarios.Server), cfg, "deadzone certify --client 'node a.js SECRET8'")
	require.NoError(t, err)
	c.Catalog = ""
	assert.NotRegexp(t, "SECRET|9876", render(t, JSON, c)+render(t, HTML, c))

	public := load(t, c.Config)
	assert.True(t, public.Key.None)
	assert.Equal(t, cfg.Auth, public.Auth)
	assert.Equal(t, cfg.Server.Timing, public.Server.Timing)
	assert.Equal(t, strings.Replace(cfg.Server.Write.Body, "SECRET6", "[redacted]", 1), public.Server.Write.Body)
	assert.Equal(t, config.Headers{"Content-Type": "application/json", "X-Api-Key": "[redacted]"}, public.Server.Write.Headers)
}

func TestTheConfigIsRecordedAlikeHoweverItWasSaved(t *testing.T) {
	const text = "server:\n  url: http://127.0.0.1:1\n  write: {path: /orders, body: '{{tracer}}'}\n  effects: {get: /orders}\n  users:\n    - X-Who: SECRET-one\n"
	want, err := PublicConfig(load(t, text))
	require.NoError(t, err)
	require.Contains(t, want, "[redacted]")
	const asJSON = `{"server": {"url": "http://127.0.0.1:1", "write": {"path": "/orders", "body": "{{tracer}}"}, /* SECRET-two */
		"effects": {"get": "/orders"}, "users": [{"X-Who": "SECRET-one"}]}}`
	for _, saved := range []string{testinput.PowerShell(t, text), asJSON, "\ufeff" + text, "\ufeff# SECRET-two\n" + text, strings.ReplaceAll(text, "\n", "\r\n")} {
		got, err := PublicConfig(load(t, saved))
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
