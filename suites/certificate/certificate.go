// Package certificate turns runs of the whole catalog, under several seeds,
// into a statement of the level that a client or server reached.
package certificate

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"time"

	"github.com/deadzone/deadzone/fakeserver/redact"
	"github.com/deadzone/deadzone/scenarios"
	"github.com/deadzone/deadzone/suites/config"
	"github.com/deadzone/deadzone/suites/report"
)

// Format is the version of the JSON certificate.
const Format = 1

const statement = "This certificate is self-run. Whoever presents it ran deadzone on their own machine, against their own build, " +
	"and nobody else has checked or signed it. To verify it, run it again."

// Certificate is what was tested, how, and what came of it.
type Certificate struct {
	Format    int       `json:"certificate_format"`
	Statement string    `json:"statement"`
	Issued    time.Time `json:"issued"`
	Awards    []Award   `json:"awards"`

	// Client and Server name the two ends. Only one with an award was under test.
	Client string `json:"client"`
	Server string `json:"server"`

	Version  string  `json:"version"`  // of deadzone
	Platform string  `json:"platform"` // that it ran on
	Catalog  string  `json:"catalog_digest"`
	Seeds    []int64 `json:"seeds"`
	// Config is the config file, less its credentials and comments.
	Config    string `json:"config"`
	Reproduce string `json:"reproduce"`

	NotTested []string  `json:"not_tested"`
	Scenarios []Outcome `json:"scenarios"`
}

// NoLevel is the level of an end that did not reach the lowest.
const NoLevel scenarios.Level = "none"

// Award is the level that one end reached.
type Award struct {
	Subject scenarios.Subject `json:"subject"`
	Name    string            `json:"name"`
	Level   scenarios.Level   `json:"level"`
	// Claimed is the level that the config gives, if it gives one.
	Claimed scenarios.Level `json:"claimed,omitempty"`
	// HeldBackBy lists the scenarios of the next level that did not pass, if that level was tried.
	HeldBackBy []string `json:"held_back_by,omitempty"`
}

// Outcome is what became of one scenario under every seed.
type Outcome struct {
	Scenario string            `json:"scenario"`
	About    string            `json:"about"`
	Subject  scenarios.Subject `json:"subject"`
	Level    scenarios.Level   `json:"level"`
	// Verdict is the worst of Verdicts, which are in the order of the seeds.
	Verdict  report.Verdict   `json:"verdict"`
	Verdicts []report.Verdict `json:"verdicts"`
	Why      string           `json:"why,omitempty"`
}

// Issue judges runs, each of which must be the whole catalog for the same
// subjects. Known failures count as failures. reproduce is the command that made the runs.
func Issue(runs []*report.Report, cfg config.Config, reproduce string) (*Certificate, error) {
	subjects, err := subjectsOf(runs)
	if err != nil {
		return nil, err
	}
	evidence := Evidence(runs)
	c := &Certificate{
		Format: Format, Statement: statement, Issued: evidence.Began, Client: evidence.Client, Server: evidence.Server,
		Version: evidence.Version, Platform: fmt.Sprintf("%s/%s, %s", runtime.GOOS, runtime.GOARCH, runtime.Version()),
		Catalog: digestOf(scenarios.Files), Seeds: evidence.Seeds, Reproduce: reproduce,
	}
	var secrets redact.Secrets
	if c.Config, err = publicConfig(cfg, &secrets); err != nil {
		return nil, err
	}
	secrets.Redact(&c.Reproduce)

	for i, worst := range evidence.Results {
		o := Outcome{Scenario: worst.Scenario, About: worst.About, Subject: worst.Subject, Level: worst.Level, Verdict: worst.Verdict, Why: worst.Gist()}
		for _, run := range runs {
			o.Verdicts = append(o.Verdicts, run.Results[i].Verdict)
		}
		c.Scenarios = append(c.Scenarios, o)
	}
	for _, subject := range subjects {
		a := Award{Subject: subject, Name: c.Client, Claimed: cfg.Client.Level}
		if subject == scenarios.Server {
			a.Name, a.Claimed = c.Server, cfg.Server.Level
		}
		a.Level, a.HeldBackBy = c.reach(subject, cmp.Or(a.Claimed, scenarios.Complete))
		c.Awards = append(c.Awards, a)
	}
	c.NotTested = c.notTested(runs, cfg)
	return c, nil
}

// subjectsOf refuses runs that leave part of the catalog out, since a level would then be easier to reach.
func subjectsOf(runs []*report.Report) (subjects []scenarios.Subject, _ error) {
	if len(runs) == 0 || len(runs[0].Results) == 0 {
		return nil, errors.New("a certificate needs at least one run")
	}
	for _, result := range runs[0].Results {
		subjects = append(subjects, result.Subject)
	}
	subjects = slices.Compact(subjects)
	catalog := scenarios.Catalog(subjects...)
	for _, run := range runs {
		if !slices.EqualFunc(run.Results, catalog, func(r report.Result, s *scenarios.Scenario) bool { return r.Scenario == s.Name && r.Level == s.Level }) {
			return nil, fmt.Errorf("the run with seed %d is not the whole catalog, in order", run.Seed)
		}
	}
	return subjects, nil
}

// Evidence is one report for runs of the same scenarios, with the worst result of each.
func Evidence(runs []*report.Report) *report.Report {
	severity := func(r report.Result) int {
		return slices.Index([]report.Verdict{report.Pass, report.Skip, report.Error, report.Fail}, r.Verdict)
	}
	evidence := *runs[0]
	evidence.Results, evidence.Seeds, evidence.DurationMS = slices.Clone(evidence.Results), nil, 0
	for _, run := range runs {
		evidence.Seeds = append(evidence.Seeds, run.Seed)
		evidence.DurationMS += run.DurationMS
		for i, result := range run.Results {
			if severity(result) > severity(evidence.Results[i]) {
				evidence.Results[i] = result
			}
		}
	}
	return &evidence
}

// reach climbs the levels, up to the claim, until one has a scenario that did not pass.
func (c *Certificate) reach(subject scenarios.Subject, claim scenarios.Level) (reached scenarios.Level, heldBackBy []string) {
	reached = NoLevel
	for _, level := range claim.Choices()[:claim.Rank()+1] {
		for _, o := range c.Scenarios {
			if o.Subject == subject && string(o.Level) == level && o.Verdict != report.Pass {
				heldBackBy = append(heldBackBy, o.Scenario)
			}
		}
		if len(heldBackBy) > 0 {
			break
		}
		reached = scenarios.Level(level)
	}
	return reached, heldBackBy
}

// ExitStatus is 1 if a scenario failed; 2 if one could not be judged, or an end
// fell short of its claim or of any level; and otherwise 0.
func (c *Certificate) ExitStatus() int {
	has := func(verdict report.Verdict) bool {
		return slices.ContainsFunc(c.Scenarios, func(o Outcome) bool { return o.Verdict == verdict })
	}
	switch {
	case has(report.Fail):
		return 1
	case has(report.Error) || slices.ContainsFunc(c.Awards, Award.fallsShort):
		return 2
	}
	return 0
}

func (a Award) fallsShort() bool { return a.Level == NoLevel || a.Level.Rank() < a.Claimed.Rank() }

// digestOf covers the name and content of every scenario file.
func digestOf(catalog fs.FS) string {
	sum := sha256.New()
	files, _ := fs.Glob(catalog, "*/*.yaml") // the pattern is valid, and the files are embedded
	for _, file := range files {
		data, _ := fs.ReadFile(catalog, file)
		fmt.Fprintf(sum, "%x  %s\n", sha256.Sum256(data), file)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
